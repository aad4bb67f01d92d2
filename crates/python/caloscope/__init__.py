"""Turns a calorimeter's cell energies into physics.

Each function runs the command of its name. Its keywords are that command's options, as `caloscope help COMMAND` lists
them: `units="GeV,cm"`, `columns={"x": "posX"}`, `force=True`, and `class_` and `from_` with an underscore.

`events` are a file, a list of files, an awkward array or a dict of columns as uproot gives them, or a NumPy array of
images. Energies are in MeV and lengths in mm. Bad input raises `ValueError`, and a failure of the system `OSError`.
Other threads run during a call, Ctrl-C stops it, and its notes go to the logger `caloscope`.
"""

from pathlib import Path
from typing import Any

from ._command import Events, File, command
from ._native import __version__
from ._results import Picture, Report

__all__ = [
    "Picture",
    "Report",
    "__version__",
    "cluster",
    "display",
    "evaluate",
    "identify",
    "read",
    "simulate",
    "train",
    "variables",
]


def read(events: Events, **options: Any) -> Any:
    """An awkward array with an entry an event: `event`, lists `x`, `y`, `z` and `energy`, and any truth."""
    with command("convert") as convert:
        return convert.table(events, options)


def simulate(detector: File, events: int, output: File, **options: Any) -> dict[str, Any]:
    """Writes so many events of each `particle` at each `energy` to a file, and says what it wrote.

    >>> simulate("ahcal", 100, "showers.parquet", particle=["e-", "pi-"], energy="5GeV")  # doctest: +SKIP
    """
    with command("simulate") as simulation:
        return simulation.run(None, output, {"detector": detector, "events": events, **options})


def variables(events: Events, **options: Any) -> Any:
    """An awkward array with each event's twelve shower variables."""
    with command("variables") as measuring:
        return measuring.table(events, options)


def train(events: Events | None, model: str, output: File, **options: Any) -> dict[str, Any]:
    """Trains the model of this name into a .safetensors file, and returns its history.

    With `None` as events and a `detector`, a cluster finder trains on freshly mixed events.
    """
    with command("train") as training:
        return training.run(events, output, {"model": model, **options})


def identify(events: Events, model: File | None = None, **options: Any) -> Any:
    """An awkward array with each event's `class` and `p_<class>`, in order. The default model is the built-in one."""
    with command("identify") as identifying:
        return identifying.table(events, {"model": model, **options})


def cluster(events: Events, model: File | None = None, method: str | None = None, **options: Any) -> Any:
    """An awkward array with an entry a cluster: `event`, `x`, `y`, `energy`, and what else the finder gives."""
    with command("cluster") as clustering:
        return clustering.table(events, {"model": model, "method": method, **options})


def evaluate(
    events: Events, model: File | list[File] | None = None, output: File | None = None, **options: Any
) -> Report:
    """Judges models on events whose truth is known. With `output`, the report's files stay in that folder."""
    with command("evaluate") as evaluation:
        figures = evaluation.run(events, output or evaluation.folder / "report", {"model": model, **options})
        return Report(figures, Path(figures.pop("report")).read_text(encoding="utf-8"))


def display(events: Events, event: int | None = None, **options: Any) -> Picture:
    """Draws the event with this number, or else the first."""
    with command("display") as drawing:
        drawn = drawing.run(events, drawing.folder / "event.svg", {"event": event, **options})
        return Picture(drawn["title"], Path(drawn["path"]).read_text(encoding="utf-8"))
