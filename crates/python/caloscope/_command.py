"""Runs a command with keywords as its options, and with arrays as files."""

import json
import logging
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from . import _native

File = str | os.PathLike[str]
#: A file, a list of files, an awkward array of events, a dict of such columns, or a NumPy array of images.
Events = Any

PROGRAM = [sys.executable, "-m", "caloscope"]


class Command:
    def __init__(self, name: str, folder: Path) -> None:
        self.name, self.folder = name, folder

    def files(self, events: Events) -> list[str]:
        if isinstance(events, str | os.PathLike):
            return [os.fspath(events)]
        if isinstance(events, Sequence) and all(isinstance(part, str | os.PathLike) for part in events):
            return [os.fspath(part) for part in events]
        # Imported late, so that the command line starts at once.
        import awkward as ak
        import numpy as np
        import pyarrow.parquet as pq

        if isinstance(events, ak.Record):
            events = ak.Array(events.layout.array[events.layout.at :][:1], attrs=events.attrs)
        if isinstance(events, ak.Array) and not events.fields and events.ndim > 1:
            events = ak.to_numpy(events)
        if isinstance(events, np.ndarray) and events.dtype.names is None:
            np.save(self.folder / "array.npy", events)
            return [str(self.folder / "array.npy")]
        columns = (
            events if isinstance(events, Mapping) else dict(zip(ak.fields(events), ak.unzip(events), strict=False))
        )
        if not columns:
            raise TypeError("events must be files, NumPy images, or an array with fields such as x, y, z and energy")
        table = ak.Array(
            {name: ak.from_iter(c) if getattr(c, "dtype", None) == np.object_ else c for name, c in columns.items()}
        )
        table = ak.to_arrow_table(table, extensionarray=False).replace_schema_metadata(
            header(getattr(events, "attrs", {}))
        )
        pq.write_table(table, self.folder / "array.parquet", compression=None)
        return [str(self.folder / "array.parquet")]

    def run(self, events: Events, output: File, options: Mapping[str, Any]) -> dict[str, Any]:
        if "output" in options:
            raise TypeError("this function returns its result, and takes no `output`")
        files = [] if events is None else ["--", *self.files(events)]
        words = [word for name, value in {**options, "output": output}.items() for word in option(name, value)]
        try:
            answer = _native.call([self.name, *words, *files], PROGRAM, logging.getLogger("caloscope").info)
        except ValueError as error:
            raise ValueError(str(error).replace(f"{self.folder}{os.sep}", "")) from None
        result: dict[str, Any] = json.loads(answer)
        return result

    def table(self, events: Events, options: Mapping[str, Any]) -> Any:
        import awkward as ak
        import pyarrow.parquet as pq

        self.run(events, self.folder / "result.parquet", options)
        table = ak.from_parquet(self.folder / "result.parquet")
        metadata = pq.read_metadata(self.folder / "result.parquet").metadata or {}
        attrs = header({key.decode(): value.decode() for key, value in metadata.items()})
        # Only a column with a gap needs a type that allows them.
        return ak.Array({name: whole(table[name]) for name in table.fields}, attrs=attrs)


def header(entries: Mapping[str, Any]) -> dict[str, str]:
    """A file's detector travels in an array's `attrs`. Its origin does not, since arrays can be joined."""
    return {key: value for key, value in entries.items() if key in ("caloscope.version", "caloscope.detector")}


def whole(column: Any) -> Any:
    import awkward as ak

    return column if ak.any(ak.is_none(column)) else ak.drop_none(column)


def option(name: str, value: Any) -> list[str]:
    flag = "--" + name.rstrip("_").replace("_", "-")
    if value is None or isinstance(value, bool):
        return [flag] if value else []
    if isinstance(value, Mapping):
        pairs = [f"{key}={part}" for key, part in value.items()]
        return option(name, pairs if flag == "--class" else ",".join(pairs))
    if flag in ("--axes", "--units") and not isinstance(value, str):
        return option(name, ",".join(value))
    if isinstance(value, list | tuple):
        return [word for part in value for word in option(name, part)]
    return [f"{flag}={value}"]


@contextmanager
def command(name: str) -> Iterator[Command]:
    with TemporaryDirectory(prefix="caloscope-") as folder:
        yield Command(name, Path(folder))
