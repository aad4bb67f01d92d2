"""A model that is opened once, and called on events in memory."""

from __future__ import annotations

from itertools import zip_longest
from typing import TYPE_CHECKING, Any

from . import _native
from ._errors import SettingError
from ._keywords import Events, File, Library, Reading, arrays, source, takes

if TYPE_CHECKING:
    from numpy.typing import ArrayLike
    from typing_extensions import Unpack


class Model:
    """A model file, or a built-in model by its name, such as `compact`, `energy` or `heatmap`.

    Several threads may call it at once. Its events get the checks that a file's get. A `detector` with the same cells,
    such as `bgo-timed`, gives a finder its timing for events that name none.
    """

    def __init__(self, path: File, *, device: str = "cpu", detector: File | None = None) -> None:
        self._adopt(_native.Model(path, device, source(None, {"detector": detector})), path)

    @classmethod
    def classical(cls, method: str, detector: File) -> Model:
        """A cluster finder that needs no training, such as `island` or `radius,seed=10MeV,radius=50mm`."""
        model = cls.__new__(cls)
        model._adopt(_native.Model.classical(method, source(None, {"detector": detector})), None)
        return model

    def _adopt(self, native: _native.Model, path: File | None) -> None:
        self._native = native
        #: What it was opened from; `None` for a classical method.
        self.path = path
        #: Its architecture, such as `resnet`.
        self.name = native.name
        #: The method that runs it: `identify`, `measure` or `cluster`.
        self.task = native.task
        self.detector = native.detector
        self.parameters = native.parameters
        #: The names of the numbers that it gives, such as `p_pion` or `energy`.
        self.columns = tuple(native.columns)

    def __repr__(self) -> str:
        return f"<caloscope.Model {self.name}, to {self.task} in {self.detector}>"

    @takes(Reading)
    def identify(
        self,
        events: Events = None,
        *,
        keep: str | None = None,
        efficiency: str | None = None,
        flag: bool = False,
        library: Library = "ak",
        **reading: Unpack[Reading],
    ) -> Any:
        """Each event's `class`, `p_<class>` and `out_of_range`, in order. An event without hits is `empty`.

        With a class to `keep` and its `efficiency`, such as `"99%"`, it gives the events that pass instead.
        With `flag` too, it gives the scores of all, and `pass`.
        """
        return identified(self._native, source(events, reading), cut(keep, efficiency), flag, library)

    @takes(Reading)
    def measure(self, events: Events = None, *, library: Library = "ak", **reading: Unpack[Reading]) -> Any:
        """Each event's `energy` and `energy_error` in MeV, and `out_of_range`. Without hits, the energy is 0."""
        return arrays(lambda: self._native.measure(source(events, reading)), library)

    @takes(Reading)
    def cluster(
        self, events: Events = None, *, crystals: bool = False, library: Library = "ak", **reading: Unpack[Reading]
    ) -> Any:
        """An entry for each cluster: `event`, `x`, `y`, `energy`, and what else the finder gives.

        With `crystals`, an entry for each crystal of each cluster, with its `share`.
        """
        find = self._native.cluster_crystals if crystals else self._native.cluster
        return arrays(lambda: find(source(events, reading)), library)

    def identify_event(
        self, x: ArrayLike, y: ArrayLike, z: ArrayLike, energy: ArrayLike, *, time: ArrayLike | None = None
    ) -> dict[str, Any]:
        """One event's `class`, `p_<class>` and `out_of_range`, from its hits in mm, MeV and ns. It suits a loop."""
        name, probabilities, out_of_range = self._native.identify_event(_hits(x, y, z, energy, time))
        flag = {} if out_of_range is None else {"out_of_range": out_of_range}
        return {"class": name, **dict(zip_longest(self.columns, probabilities)), **flag}

    def measure_event(
        self, x: ArrayLike, y: ArrayLike, z: ArrayLike, energy: ArrayLike, *, time: ArrayLike | None = None
    ) -> dict[str, Any]:
        """One event's `energy`, `energy_error` and `out_of_range`, from its hits in mm, MeV and ns."""
        return dict(zip(self.columns, self._native.measure_event(_hits(x, y, z, energy, time)), strict=True))

    def cluster_event(
        self,
        x: ArrayLike,
        y: ArrayLike,
        energy: ArrayLike,
        *,
        z: ArrayLike | None = None,
        time: ArrayLike | None = None,
    ) -> dict[str, Any]:
        """One event's clusters as NumPy arrays, from its hits in mm, MeV and ns, the most energetic first.

        A wall of crystals at z = 0 needs no `z`.
        """
        import numpy as np

        hits = _hits(x, y, np.zeros(np.shape(x)) if z is None else z, energy, time)
        numbers, out_of_range = self._native.cluster_event(hits)
        has_times = time is not None and (np.size(x) == 0 or not np.isnan(time).all())
        quantities = [name for name in self.columns if name != "out_of_range" and (name != "time" or has_times)]
        rows = np.array(numbers, np.float32).reshape(-1, len(quantities))
        flags = {} if out_of_range is None else {self.columns[-1]: np.full(len(rows), out_of_range, np.int64)}
        return dict(zip(quantities, rows.T, strict=True)) | flags


def _hits(x: ArrayLike, y: ArrayLike, z: ArrayLike, energy: ArrayLike, time: ArrayLike | None) -> bytes:
    import numpy as np

    quantities = [x, y, z, energy, np.full(np.shape(x), np.nan) if time is None else time]
    columns = [np.asarray(quantity, np.float32) for quantity in quantities]
    if any(column.ndim != 1 or len(column) != columns[0].size for column in columns):
        raise ValueError("an event's positions, energies and times must be flat arrays of one length")
    return np.array(columns).T.tobytes()


def cut(keep: str | None, efficiency: str | None) -> tuple[str, float] | None:
    """The class to keep and its efficiency in percent, if there is a cut."""
    if keep is None and efficiency is None:
        return None
    if keep is None:
        raise SettingError('`efficiency` needs a class to keep, such as keep="pion"', "keep")
    number, sign, rest = str(efficiency).partition("%")
    if not sign or rest.strip() or not number.strip().replace(".", "", 1).isdecimal():
        raise SettingError('`keep` needs a share with a percent sign, such as efficiency="99%"', "efficiency")
    return keep, float(number)


def identified(
    model: _native.Model, events: _native.Source, cut: tuple[str, float] | None, flag: bool, library: Library
) -> Any:
    if cut is not None:
        return arrays(lambda: (model.flag if flag else model.keep)(events, *cut), library)
    if flag:
        raise SettingError('`flag` needs a class to keep, such as keep="pion"', "keep")
    return arrays(lambda: model.identify(events), library)


def opened(model: Model | File | None, task: str, events: _native.Source, device: str | None) -> _native.Model:
    """Without a model, the task's built-in one for the events' detector."""
    if isinstance(model, Model):
        if device is not None:
            raise SettingError("a Model is on its device already. Give `device` when you open it", "device")
        return model._native
    if model is None:
        return _native.Model.built_in(task, events, device or "cpu")
    return _native.Model(model, device or "cpu")


def model_file(model: Model | File) -> File:
    if not isinstance(model, Model):
        return model
    if model.path is None:
        raise SettingError(f"{model.name} is a classical method, and this takes a model with a file", "model")
    return model.path
