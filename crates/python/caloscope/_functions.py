"""A function for each command."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping, Sequence
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from . import _native
from ._errors import SettingError
from ._keywords import (
    Events,
    Farm,
    File,
    Library,
    Reading,
    arrays,
    farm,
    file_or_table,
    is_file,
    joined,
    listed,
    names,
    source,
    takes,
    to_json,
)
from ._model import Model, cut, identified, model_file, opened
from ._network import Network
from ._results import Picture, Report

if TYPE_CHECKING:
    from typing_extensions import Unpack


def _figures(summary: tuple[str, str]) -> dict[str, Any]:
    figures: dict[str, Any] = json.loads(summary[0])
    return figures


def _report(summary: tuple[str, str], page: str) -> Report:
    figures = _figures(summary)
    figures.pop("report", None)
    return Report(figures, page, summary[1])


@takes(Reading)
def read(events: Events = None, *, library: Library = "ak", **reading: Unpack[Reading]) -> Any:
    """Each event's `event`, lists `x`, `y`, `z` and `energy` in mm and MeV, any truth, and its own branches."""
    return arrays(lambda: _native.read(source(events, reading)), library)


@takes(Reading)
def inspect(events: Events = None, **reading: Unpack[Reading]) -> Report:
    """Says what files or arrays hold, and what caloscope takes from them."""
    report = _report(_native.inspect(source(events, reading)), "")
    if report.figures["warning"]:
        report.figures["warning"] = _native.with_keywords(report.figures["warning"])
    return report


@takes(Reading)
def calibrate(
    events: Events,
    output: File,
    *,
    report: File | None = None,
    min_tracks: int = 50,
    label: str | None = None,
    **reading: Unpack[Reading],
) -> Report:
    """Writes each channel's MIP and pedestal, from muons and noise triggers, as a table for the keyword `calibration`.

    With `report`, it writes the report's files into that folder.
    """
    return _report(*_native.calibrate(source(events, reading), output, report, min_tracks, label))


@takes(Farm)
def simulate(
    detector: File,
    events: int,
    output: File,
    *,
    particle: str | Sequence[str] | None = None,
    energy: str | Sequence[str] | None = None,
    beam: str | Mapping[str, str | bool] | None = None,
    multiplicity: int | str | Sequence[int] | None = None,
    seed: int = 1,
    reserved: bool = False,
    fast: bool = False,
    true_calibration: File | None = None,
    **jobs: Unpack[Farm],
) -> dict[str, Any]:
    """Writes so many events of each `particle` at each `energy` to a file, and says what it wrote.

    >>> simulate("ahcal", 100, "showers.parquet", particle=["e-", "pi-"], energy="5GeV")  # doctest: +SKIP
    """
    options = {
        "detector": str(detector),
        "particles": names(particle),
        "energies": names(energy),
        "beam": joined(beam) or None,
        "multiplicity": None if multiplicity is None else joined(multiplicity),
        "events": events,
        "seed": seed,
        "reserved": reserved,
        "fast": fast,
        "true_calibration": true_calibration,
    }
    return _figures(_native.simulate(source(None, jobs), output, options, farm(jobs)))


@takes(Reading)
def variables(events: Events = None, *, library: Library = "ak", **reading: Unpack[Reading]) -> Any:
    """Each event's twelve shower variables, and its total energy."""
    return arrays(lambda: _native.variables(source(events, reading)), library)


@takes(Reading)
def train(
    sample: Events = None,
    /,
    model: File | Network | None = None,
    output: File | None = None,
    *,
    events: int | Events = None,
    from_: Model | File | None = None,
    task: Literal["identify", "measure", "cluster"] | None = None,
    beam_energy: str | Sequence[str] | None = None,
    working_points_only: bool = False,
    mistag: str | None = None,
    split: str = "8:1:1",
    seed: int = 1,
    reserved: bool = False,
    hits: int | None = None,
    neighbours: int | None = None,
    width: int | None = None,
    depth: int | None = None,
    no_shortcuts: bool = False,
    upsample: int | None = None,
    variables: str | Sequence[str] | None = None,
    recipe: Literal["default", "published"] | None = None,
    epochs: int | None = None,
    batch: int | None = None,
    rate: float | None = None,
    optimiser: Literal["sgd", "adamw"] | None = None,
    schedule: Literal["constant", "cosine", "one-cycle"] | None = None,
    precision: Literal["f32", "bf16"] | None = None,
    vary: bool = False,
    mirror: bool = False,
    device: str = "cpu",
    **reading: Unpack[Reading],
) -> dict[str, Any]:
    """Trains a model into a .safetensors file, and returns its history.

    `model` is an architecture's name, a `Network` or its .json file. `from_` fine-tunes a trained model instead.
    With `None` as the sample and a `detector`, a cluster finder trains on so many freshly mixed `events` an epoch.
    A sample may also be given as `events`, as to the other functions.
    """
    if output is None:
        raise TypeError("train() needs an `output`, which ends in .safetensors")
    if sample is None and not isinstance(events, Integral):
        sample, events = events, None
    if rate is not None and not math.isfinite(float(rate)):
        raise SettingError("`rate` must be a number above zero, such as 1e-3", "rate")
    settings = {
        "recipe": recipe,
        "events": events,
        "task": task,
        "beam_energy": names(beam_energy) or None,
        "working_points_only": working_points_only or None,
        "mistag": mistag,
        "hits": hits,
        "neighbours": neighbours,
        "width": width,
        "depth": depth,
        "shortcuts": False if no_shortcuts else None,
        "upsample": upsample,
        "variables": names(variables) or None,
        "epochs": epochs,
        "batch": batch,
        "rate": rate,
        "optimiser": optimiser,
        "schedule": schedule,
        "precision": precision,
        "vary": vary or None,
        "mirror": mirror or None,
    }
    options = {
        "model": model.name if isinstance(model, Network) else None if model is None else str(model),
        "network": model.json if isinstance(model, Network) else None,
        "start": None if from_ is None else model_file(from_),
        "recipe": to_json({name: value for name, value in settings.items() if value is not None}),
        "split": split,
        "seed": seed,
        "reserved": reserved,
        "device": device,
    }
    return _figures(_native.train(source(sample, reading), output, options))


@takes(Reading)
def identify(
    events: Events = None,
    model: Model | File | None = None,
    *,
    keep: str | None = None,
    efficiency: str | None = None,
    flag: bool = False,
    library: Library = "ak",
    device: str | None = None,
    **reading: Unpack[Reading],
) -> Any:
    """As `Model.identify`. The default model is the built-in one."""
    showers = source(events, reading)
    return identified(opened(model, "identify", showers, device), showers, cut(keep, efficiency), flag, library)


@takes(Reading)
def composition(
    events: Events = None, model: Model | File | None = None, *, device: str | None = None, **reading: Unpack[Reading]
) -> dict[str, Any]:
    """What `identify --json` prints: each class's share of the beam as `composition`, and `composition_fit`."""
    showers = source(events, reading)
    figures = _figures(opened(model, "identify", showers, device).composition(showers))
    del figures["output"]
    return figures


@takes(Reading)
def measure(
    events: Events = None,
    model: Model | File | None = None,
    *,
    library: Library = "ak",
    device: str | None = None,
    **reading: Unpack[Reading],
) -> Any:
    """As `Model.measure`. The default is the detector's built-in model."""
    showers = source(events, reading)
    meter = opened(model, "measure", showers, device)
    return arrays(lambda: meter.measure(showers), library)


@takes(Reading)
def cluster(
    events: Events = None,
    model: Model | File | None = None,
    method: str | None = None,
    *,
    crystals: bool = False,
    library: Library = "ak",
    device: str | None = None,
    **reading: Unpack[Reading],
) -> Any:
    """As `Model.cluster`, with a model or a classical `method`. The default is a finder that suits the detector."""
    if model is not None and method is not None:
        raise SettingError("give a `model` or a `method`, and not both", "method")
    hits = source(events, reading)
    finder = _native.Model.classical(method, hits) if method else opened(model, "cluster", hits, device)
    return arrays(lambda: finder.cluster_crystals(hits) if crystals else finder.cluster(hits), library)


def _is_table(value: Any) -> bool:
    has_fields = getattr(value, "fields", None) or getattr(getattr(value, "dtype", None), "names", None)
    return is_file(value) or isinstance(value, Mapping) or bool(has_fields) or hasattr(value, "columns")


def _other_results(results: Any) -> list[tuple[str | None, Any]]:
    """A dict of tables names them. A file has its own name, and other tables get numbers."""
    if isinstance(results, Mapping) and all(map(_is_table, results.values())):
        named = [(str(name), table) for name, table in results.items()]
        return [(name, file_or_table(table, name)) for name, table in named]
    tables = listed(results)
    numbered = [(f"results {at}" if len(tables) > 1 else "results", table) for at, table in enumerate(tables, 1)]
    return [(None if is_file(table) else name, file_or_table(table, name)) for name, table in numbered]


@takes(Reading)
def evaluate(
    events: Events = None,
    model: Model | File | Sequence[Model | File] | None = None,
    output: File | None = None,
    *,
    method: str | Sequence[str] | None = None,
    results: Any = None,
    task: Literal["identify", "measure", "cluster"] | None = None,
    beam_energy: str | Sequence[str] | None = None,
    signal: str | None = None,
    label: str | None = None,
    device: str = "cpu",
    **reading: Unpack[Reading],
) -> Report:
    """Judges models on events whose truth is known. With `output`, it writes the report's files into that folder.

    `results` are another tool's, with the columns that caloscope gives: a file, an array or a dict of
    columns; or several, as a list or as a dict from their names.
    """
    judging = {"task": task, "beam_energy": names(beam_energy) or None, "signal": signal}
    options = {
        "models": [model_file(own) for own in listed(model)],
        "methods": listed(method),
        "results": _other_results(results),
        "judging": to_json({name: value for name, value in judging.items() if value is not None}),
        "label": label,
        "device": device,
    }
    return _report(*_native.evaluate(source(events, reading), output, options))


@takes(Reading)
def compare(
    first: Events,
    second: Events,
    output: File | None = None,
    *,
    model: str | Sequence[str] | None = None,
    epochs: int | None = None,
    reading_a: File | Reading | None = None,
    reading_b: File | Reading | None = None,
    keep: str | None = None,
    efficiency: str | None = None,
    classifier: Model | File | None = None,
    label: str | None = None,
    device: str = "cpu",
    **reading: Unpack[Reading],
) -> Report:
    """Holds the showers of a second file or array against a first. `model` names networks to tell them apart.

    `reading_a` and `reading_b` are a reading file or a dict of keywords for one of them alone. With a class to `keep`
    and its `efficiency`, only the events that pass count.
    """
    options = {
        "models": listed(model),
        "epochs": epochs,
        "device": device,
        "label": label,
        "cut": cut(keep, efficiency),
        "classifier": None if classifier is None else model_file(classifier),
    }
    samples = source(first, reading, reading_a), source(second, reading, reading_b)
    return _report(*_native.compare(*samples, output, options))


@takes(Reading)
def display(
    events: Events = None,
    event: int | None = None,
    *,
    model: Model | File | None = None,
    method: str | None = None,
    output: File | None = None,
    label: str | None = None,
    **reading: Unpack[Reading],
) -> Picture:
    """Draws the event with this number, or else the first, with what a `model` or a classical `method` makes of it.

    `output` may be an .svg, .png or .pdf file.
    """
    path = None if model is None else model_file(model)
    summary, svg = _native.display(source(events, reading), output, event, path, method, label)
    return Picture(_figures(summary)["title"], svg)


@takes(Reading)
def export(model: Model | File, output: File, *, check: Events = None, **reading: Unpack[Reading]) -> dict[str, Any]:
    """Writes a network as .onnx, or boosted trees as XGBoost's .json, and says how to call it.

    The first eight events of `check` go to a file beside it, with their expected outputs.
    """
    return _figures(_native.export(source(check, reading), output, model_file(model)))


@takes(Farm)
def study(
    study: File,
    output: File,
    *,
    dry_run: bool = False,
    prepare: bool = False,
    label: str | None = None,
    device: str = "cpu",
    **jobs: Unpack[Farm],
) -> Report:
    """Runs what a study's .toml file or a built-in study asks for and is not yet done, in the folder `output`."""
    options = {"study": str(study), "dry_run": dry_run, "prepare": prepare, "label": label, "device": device}
    summary = _native.study(source(None, jobs), output, options, farm(jobs))
    page = _figures(summary)["report"]
    return _report(summary, Path(page).read_text(encoding="utf-8") if page else "")
