"""Describes arrays to the native module as columns, and makes arrays of the columns that it returns."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import awkward as ak
import numpy as np

#: A file's detector travels in an array's `attrs`. Its origin does not, since arrays can be joined.
HEADER_KEYS = ("caloscope.version", "caloscope.detector")
#: Stands for a row's count where the row is unknown.
UNKNOWN = -1


class Column:
    """With `counts`, the values of all rows lie end to end. Without, each entry of `values` is a row."""

    def __init__(self, name: str, values: Any, counts: Any = None, is_list: bool = False) -> None:
        if values.dtype == np.longdouble:
            values = values.astype(np.float64)
        self.name = name
        self.values = values
        self.type_code = "object" if values.dtype.hasobject else values.dtype.str
        self.shape = values.shape
        self.counts = None if counts is None else np.asarray(counts, "<i8").tobytes()
        self.is_list = is_list


@dataclass(frozen=True)
class Table:
    #: Stands for it in messages.
    name: str
    columns: list[Column]
    header: dict[str, str]


def to_table(events: Any, name: str) -> Table:
    attrs = getattr(events, "attrs", {})
    header = {key: attrs[key] for key in HEADER_KEYS if key in attrs}
    if isinstance(events, ak.Record):
        events = ak.Array(events.layout.array[events.layout.at : events.layout.at + 1])
    if isinstance(events, ak.Array) and events.fields:
        columns = list(_awkward_columns("", events.layout))
    elif isinstance(events, Mapping) or hasattr(events, "iloc"):
        columns = [column for key, values in events.items() for column in _columns(str(key), values)]
    elif isinstance(events, np.ndarray) and events.dtype.names:
        columns = list(_columns("", events))
    elif hasattr(events, "__array__") and events.ndim > 1:
        return Table(name, [Column("array", np.asarray(events))], header)
    else:
        columns = []
    if not columns:
        raise TypeError(f"{name}: give files, NumPy images, or an array or a dict with columns such as x and energy")
    return Table(name, _narrow_arrays_as_lists(columns), header)


def _narrow_arrays_as_lists(columns: list[Column]) -> list[Column]:
    """A file's column of width one is a value for each row. Where no column is wider, these are events of one hit."""
    if any(len(column.shape) > 1 and column.shape[1:] not in ((0,), (1,)) for column in columns):
        return columns
    return [
        Column(column.name, column.values.ravel(), np.full(*column.shape), True) if len(column.shape) == 2 else column
        for column in columns
    ]


def _member(record: str, field: str) -> str:
    return f"{record}.{field}" if record else field


def _unreadable(name: str, rows: int) -> Column:
    """The reader refuses such a column only if it needs it."""
    return Column(name, np.empty(rows, object))


def _columns(name: str, values: Any) -> Iterator[Column]:
    if isinstance(values, ak.Array):
        yield from _awkward_columns(name, values.layout)
        return
    if not isinstance(values, list | tuple | np.ma.MaskedArray):
        values = np.asarray(values)
        if values.dtype.names:
            yield from (part for field in values.dtype.names for part in _columns(_member(name, field), values[field]))
            return
        if values.ndim == 0 or values.dtype.kind not in "OT":
            yield Column(name, values)
            return
    # uproot gives a branch of vectors as an array of arrays, which NumPy joins much faster than awkward.
    if len(values) and all(isinstance(row, np.ndarray) and row.ndim == 1 for row in values):
        yield Column(name, np.concatenate(list(values)), [len(row) for row in values], is_list=True)
        return
    try:
        layout = ak.to_layout(values) if isinstance(values, np.ma.MaskedArray) else ak.from_iter(values).layout
    except (TypeError, ValueError):
        yield _unreadable(name, len(values))
    else:
        yield from _awkward_columns(name, layout)


def _awkward_columns(name: str, layout: Any) -> Iterator[Column]:
    for field in layout.fields:
        yield from _awkward_columns(_member(name, field), layout[field])
    if not layout.fields:
        try:
            yield _awkward_column(name, layout)
        except (TypeError, ValueError):
            yield _unreadable(name, len(layout))


def _awkward_column(name: str, layout: Any) -> Column:
    is_known = np.asarray(layout.mask_as_bool(valid_when=True)) if layout.is_option else np.ones(len(layout), bool)
    if layout.is_option or layout.is_indexed:
        layout = layout.project()
    is_whole = is_known.all()
    counts = np.full(len(is_known), UNKNOWN)
    depth = layout.purelist_depth
    if is_whole and (depth != 2 or layout.purelist_isregular):
        return Column(name, _to_numpy(layout))
    if depth == 1:
        counts[is_known] = 1
        return Column(name, _to_numpy(layout), counts)
    lists = (layout.to_RegularArray() if layout.is_numpy else layout).to_ListOffsetArray64(True)
    offsets = np.asarray(lists.offsets.data)
    counts[is_known] = np.diff(offsets)
    return Column(name, _to_numpy(lists.content[: offsets[-1]]), counts, is_list=True)


def _to_numpy(layout: Any) -> Any:
    """A gap within a list becomes NaN, and is then judged as a file's NaN is."""
    values = np.asarray(layout.data) if layout.is_numpy else ak.to_numpy(layout)
    if np.ma.is_masked(values):
        return np.ma.filled(values.astype(np.float64), np.nan)
    return np.asarray(values)


def from_buffers(buffers: Any, library: str) -> Any:
    """An awkward array, or with the library `np` a dict of NumPy arrays."""
    columns, entries = buffers
    to_column = _numpy_result if library == "np" else _awkward_result
    results = {}
    for name, type_code, is_list, values, counts in columns:
        values = np.frombuffer(values, np.uint8 if type_code == "text" else type_code)
        results[name] = to_column(values, np.frombuffer(counts, "<i8"), is_list)
    if library == "np":
        return results
    attrs = {key: text for key, text in entries if key in HEADER_KEYS}
    return ak.Array(ak.contents.RecordArray(list(results.values()), list(results)), attrs=attrs)


def _offsets(counts: Any) -> Any:
    return np.concatenate([[0], np.cumsum(np.maximum(counts, 0))])


def _awkward_result(values: Any, counts: Any, is_list: bool) -> Any:
    is_known = counts != UNKNOWN
    is_text = values.dtype == np.uint8
    content = ak.contents.NumpyArray(values, parameters={"__array__": "char"} if is_text else None)
    if is_list or is_text:
        offsets = ak.index.Index64(_offsets(counts[is_known]))
        content = ak.contents.ListOffsetArray(offsets, content, parameters={"__array__": "string"} if is_text else None)
    # Only a column with a gap needs a type that allows them.
    if is_known.all():
        return content
    return ak.contents.IndexedOptionArray(ak.index.Index64(np.where(is_known, np.cumsum(is_known) - 1, -1)), content)


def _numpy_result(values: Any, counts: Any, is_list: bool) -> Any:
    """Lists are an array of arrays, as uproot gives them. A gap is NaN among numbers, and else None."""
    is_known = counts != UNKNOWN
    is_text = values.dtype == np.uint8
    if not (is_list or is_text):
        if is_known.all():
            return values
        filled = np.full(len(counts), np.nan, np.result_type(values, np.float32))
        filled[is_known] = values
        return filled
    offsets = _offsets(counts).tolist()
    rows = np.full(len(counts), None, object)
    for row in np.flatnonzero(is_known).tolist():
        part = values[offsets[row] : offsets[row + 1]]
        rows[row] = part.tobytes().decode() if is_text else part
    return rows
