"""The keywords that several functions share, and how they reach the native module."""

from __future__ import annotations

import difflib
import functools
import inspect
import json
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, TypedDict, TypeVar, cast

from . import _native
from ._errors import SettingError

File = str | os.PathLike[str]
#: A file, a list of files, an awkward array of events, a dict of such columns, or a NumPy array of images.
Events = Any
#: `ak` for an awkward array, or `np` for a dict of NumPy arrays.
Library = Literal["ak", "np"]
Function = TypeVar("Function", bound=Callable[..., Any])

#: Starts caloscope on a batch farm.
PROGRAM = [sys.executable, "-m", "caloscope"]


class Common(TypedDict, total=False):
    threads: int | None
    force: bool


class Reading(Common, total=False):
    """How events are read. Each means what the command line's option of its name does."""

    detector: File | None
    tree: str | None
    collection: str | Sequence[str] | None
    columns: str | Sequence[str] | Mapping[str, str] | None
    units: str | Sequence[str] | Mapping[str, str] | None
    axes: str | Sequence[str] | None
    point_cloud: str | Sequence[str] | None
    cell_id: str | None
    first_index: int | str | Mapping[str, int] | None
    coordinates: str | Mapping[str, str] | None
    count_hits: bool
    skip_bad_events: bool
    calibration: File | None
    correct_saturation: bool
    where: str | Sequence[str] | None
    class_names: str | Mapping[Any, str] | None
    branches: str | Sequence[str] | None
    class_: Mapping[str, Events] | str | Sequence[str] | None
    truth: File | None
    truth_tree: str | None
    labels: File | None
    labels_tree: str | None
    reading: File | None


class Farm(Common, total=False):
    """How jobs go to a batch farm. Each means what the command line's option of its name does."""

    on: Literal["slurm", "htcondor"] | None
    wait: bool
    partition: str | None
    account: str | None
    cpus: int | None
    memory: str | None
    time: str | None
    gpus: int | None
    max_jobs: int | None


def takes(shared: Any) -> Callable[[Function], Function]:
    """Lists the keys of a function's `**` in its signature, for `help` and completion, and refuses any other."""
    extra = []
    for name, hint in shared.__annotations__.items():
        annotation = getattr(hint, "__forward_arg__", hint)
        default = False if annotation == "bool" else None
        extra.append(inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation))

    def decorate(function: Function) -> Function:
        signature = inspect.signature(function)
        signature = signature.replace(parameters=[*list(signature.parameters.values())[:-1], *extra])
        names = [name for name, own in signature.parameters.items() if own.kind != own.POSITIONAL_ONLY]

        @functools.wraps(function)
        def checked(*arguments: Any, **keywords: Any) -> Any:
            for unknown in keywords.keys() - names:
                advice = "".join(f" Did you mean {name!r}?" for name in difflib.get_close_matches(unknown, names, 1))
                raise TypeError(f"{function.__qualname__}() takes no keyword {unknown!r}.{advice}")
            return function(*arguments, **keywords)

        checked.__signature__ = signature  # type: ignore[attr-defined]
        return cast(Function, checked)

    return decorate


def is_file(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def listed(value: Any) -> list[Any]:
    """None, one value or several, as a list."""
    return [] if value is None else list(value) if isinstance(value, list | tuple) else [value]


def joined(value: Any) -> str:
    """A list or a dict as the command line would have it, such as `GeV,cm` or `x=200mm,angle=10deg`."""
    parts = [f"{key}={part}" for key, part in value.items()] if isinstance(value, Mapping) else listed(value)
    return ",".join(map(str, parts))


def names(value: Any) -> list[str]:
    """A list, or a text with commas, as a list."""
    return [] if value is None else joined(value).split(",")


def to_json(value: Any) -> str:
    def plain(number: Any) -> Any:
        if not hasattr(number, "tolist"):
            raise TypeError(f"{number!r} is neither a number nor a text")
        return number.tolist()

    return json.dumps(value, default=plain, allow_nan=False)


def _pairs(keyword: str, value: Any, texts: list[str]) -> list[tuple[str, Any]]:
    if isinstance(value, Mapping):
        return list(value.items())
    if not all("=" in text for text in texts):
        raise SettingError(f"`{keyword}` takes a dict, or names and values with = between them", keyword)
    return [(name.strip(), part.strip()) for name, _, part in (text.partition("=") for text in texts)]


def file_or_table(events: Events, name: str) -> Any:
    if is_file(events):
        return events
    # Imported late, so that the command line starts at once.
    from ._tables import to_table

    return to_table(events, name)


def _inputs(events: Events, name: str) -> list[Any]:
    parts = listed(events)
    return [file_or_table(part, f"{name} {place}" if len(parts) > 1 else name) for place, part in enumerate(parts, 1)]


def source(events: Events, keywords: Mapping[str, Any], own: File | Mapping[str, Any] | None = None) -> _native.Source:
    """`own` is a reading file or further keywords for these events alone, which take precedence."""
    given = {name: value for name, value in keywords.items() if value is not None}
    if isinstance(own, Mapping):
        for unknown in own.keys() - Reading.__annotations__.keys():
            raise TypeError(f"{unknown!r} is no keyword for reading events")
        cuts = [*listed(given.get("where")), *listed(own.get("where"))]
        return source(events, {**given, **own, "where": cuts})
    inputs: list[tuple[Any, str | None]] = [(part, None) for part in _inputs(events, "array")]
    for label, sample in _pairs("class_", given.get("class_"), listed(given.get("class_"))):
        inputs += [(part, str(label)) for part in _inputs(sample, f"{label} array")]
    texts = ("detector", "tree", "units", "axes", "point_cloud", "cell_id", "first_index", "coordinates")
    layout: dict[str, Any] = {
        name: joined(given[name])
        for name in (*texts, "calibration", "class_names", "truth_tree", "labels_tree")
        if name in given
    }
    flags = ("count_hits", "skip_bad_events", "correct_saturation")
    layout |= {name: bool(given[name]) for name in flags if name in given}
    layout["where"] = listed(given.get("where"))
    layout["branches"] = names(given["branches"]) if "branches" in given else None
    layout["collections"] = listed(given.get("collection"))
    layout["columns"] = dict(_pairs("columns", given.get("columns"), names(given.get("columns"))))
    files = [given.get(name) for name in ("reading", "truth", "labels")] + [own]
    return _native.Source(inputs, to_json(layout), files, given.get("threads"), bool(given.get("force")))


def farm(keywords: Mapping[str, Any]) -> dict[str, Any] | None:
    """`None` if the jobs are to run here."""
    own = Farm.__annotations__.keys() - Common.__annotations__.keys()
    given = {name: value for name, value in keywords.items() if name in own and value is not None}
    if not given.get("wait"):
        given.pop("wait", None)
    if given and "on" not in given:
        name = min(given)
        raise SettingError(f'`{name}` is for a batch farm. Add on="slurm" or on="htcondor"', name)
    defaults = dict.fromkeys(own) | {"wait": False, "cpus": 1, "memory": "3GB", "program": PROGRAM}
    return defaults | given if given else None


def arrays(call: Callable[[], Any], library: Library) -> Any:
    """The table that a native call gives, as arrays of this library."""
    from ._tables import from_buffers

    if library not in ("ak", "np"):
        raise SettingError(f'`library` is {library!r}. Give "ak" for awkward or "np" for NumPy', "library")
    return from_buffers(call(), library)
