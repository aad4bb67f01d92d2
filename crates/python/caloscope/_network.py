"""Networks of your own, written as a chain of calls. They train like a built-in architecture."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

from . import _native
from ._keywords import File, to_json

Feature = Literal["value", "share", "layer", "row", "column", "radius", "inclined_radius", "slope", "total", "time"]
Reduce = Literal["sum", "mean", "max"]
Scope = Literal["value", "channel"]

#: No network of such a size is valid, and larger numbers could overflow before the builder says so.
MAX_SIZE = 2**28


@dataclass(frozen=True)
class Window:
    """The pixels that a convolution or a pooling sees at once, along rows and columns."""

    size: tuple[int, int]
    stride: int = 1
    padding: tuple[int, int] = (0, 0)

    @classmethod
    def square(cls, size: int, stride: int = 1, padding: int = 0) -> Window:
        return cls((size, size), stride, (padding, padding))


@dataclass(frozen=True)
class Network:
    """All of a network but its last layer, which training adds for the events' classes or for clusters."""

    name: str
    json: str = field(repr=False)

    def save(self, path: File) -> None:
        """Writes the .json file that `train` and a study's file take as a `model`."""
        Path(path).write_text(self.json, encoding="utf-8")


class Builder:
    """Starts networks for a detector: a built-in one, a .toml file, or `points`. A wrong shape is refused at once."""

    def __init__(self, detector: File) -> None:
        self._native = _native.Builder(str(detector))
        self._numbers = itertools.count()
        self._most_points = 0
        #: The detector's layers, rows and columns. The last two are 0 where its cells make no image.
        self.volume = tuple(self._native.volume)

    def image(self) -> Value:
        """The cells' energies in MeV as a map, with the layers as channels."""
        return Value(self, "image", [])

    def coordinates(self) -> Value:
        """A map of each pixel's row and column, from -1 to 1."""
        return Value(self, "coordinates", [])

    def points(self, feature: Feature) -> Value:
        """One number for each hit. `value` is its energy in MeV, and `radius` its distance from the shower's axis.

        `inclined_radius` is that from the line that fits the hits, and `slope` how far this line moves in a layer.
        `total` is the event's energy, and `time` the ns since its start. A network that takes `time` sees each pulse.
        """
        return Value(self, "points", [], feature=feature)

    def limit_points(self, most: int) -> None:
        """Of an event with more hits, the network sees only so many."""
        self._most_points = most

    def concat(self, values: Sequence[Value]) -> Value:
        """Joins channels."""
        return Value(self, "concat", list(values))

    def finish(
        self, output: Value, name: str, task: Literal["identify", "measure", "cluster"] | None = None
    ) -> Network:
        """The network that leads to `output`. Its task is `cluster` for a wall of crystals, and else `identify`."""
        self._check_own(output)
        return Network(name, self._native.finish(output._calls(), name, task, self._most_points))

    def _check_own(self, value: Value) -> None:
        if not isinstance(value, Value) or value._builder is not self:
            raise TypeError(f"{value!r} is not a value of this builder")


class Value:
    """The result of an operation: channels for each pixel of a map, or for each hit."""

    def __init__(self, builder: Builder, word: str, inputs: list[Value], **arguments: Any) -> None:
        for value in inputs:
            builder._check_own(value)
        self._builder = builder
        self._number = next(builder._numbers)
        self._call = {"word": word, **arguments}
        self._inputs = inputs
        try:
            _check_sizes(arguments)
            size, channels = builder._native.shape(self._calls())
        except ValueError as error:
            raise ValueError(f"{word}: {error}") from None
        #: The map's rows and columns. A hit counts as a map of one pixel.
        self.size = tuple(size)
        self.channels = channels

    def __repr__(self) -> str:
        return f"<{self._call['word']}: {self.channels} channels, size {self.size}>"

    def _calls(self) -> str:
        """Those that lead here, in their order. Others that were tried on the way are no part of the network."""
        needed = {}
        waiting = [self]
        while waiting:
            value = waiting.pop()
            if value._number not in needed:
                needed[value._number] = value
                waiting += value._inputs
        places = {number: place for place, number in enumerate(sorted(needed))}
        values = [needed[number] for number in places]
        return to_json([(value._call, [places[own._number] for own in value._inputs]) for value in values])

    def _then(self, word: str, *others: Value, **arguments: Any) -> Value:
        return Value(self._builder, word, [self, *others], **arguments)

    def conv(self, channels: int, kernel: int) -> Value:
        """A convolution with a bias that keeps the map's size."""
        return self._then("conv", channels=channels, kernel=kernel)

    def conv_with(self, channels: int, window: Window) -> Value:
        """A convolution with a bias, and any stride and padding."""
        return self._then("conv_with", channels=channels, window=asdict(window))

    def conv_norm(self, channels: int, window: Window) -> Value:
        """A convolution without a bias, and a batch norm."""
        return self._then("conv_norm", channels=channels, window=asdict(window))

    def dense(self, channels: int) -> Value:
        """From the whole of a map, or from each hit."""
        return self._then("dense", channels=channels)

    def linear(self, channels: int) -> Value:
        """As `dense`, without a bias."""
        return self._then("linear", channels=channels)

    def norm(self) -> Value:
        """A batch norm."""
        return self._then("norm")

    def relu(self) -> Value:
        return self._then("relu")

    def leaky_relu(self, slope: float) -> Value:
        return self._then("leaky_relu", slope=slope)

    def sqrt(self) -> Value:
        return self._then("sqrt")

    def log1p(self) -> Value:
        return self._then("log1p")

    def times(self, scale: float) -> Value:
        return self.affine(scale, 0.0)

    def affine(self, scale: float, shift: float) -> Value:
        return self._then("affine", scale=scale, shift=shift)

    def plus(self, other: Value) -> Value:
        return self._then("plus", other)

    __add__ = plus

    def dropout(self, rate: float, scope: Scope = "value") -> Value:
        """Removes single values in training, or whole channels of a map."""
        return self._then("dropout", rate=rate, scope=scope)

    def pool(self, reduce: Reduce, window: Window) -> Value:
        return self._then("pool", reduce=reduce, window=asdict(window))

    def at_most(self, size: int, reduce: Reduce) -> Value:
        """Pools a larger map down to at most `size` by `size` pixels."""
        return self._then("at_most", size=size, reduce=reduce)

    def pool_all(self, reduce: Reduce) -> Value:
        """Pools all pixels or hits of an event to one pixel."""
        return self._then("pool_all", reduce=reduce)

    def pool_layers(self, reduce: Reduce) -> Value:
        """Pools the hits of each layer, to a map of one row with a column a layer."""
        return self._then("pool_layers", reduce=reduce)

    def upsample(self, factor: int) -> Value:
        """Repeats each pixel along rows and columns."""
        return self._then("upsample", factor=factor)

    def in_slots(self, slots: int) -> Value:
        """The first hits side by side, filled up with zeros."""
        return self._then("in_slots", slots=slots)

    def spread(self) -> Value:
        """Gives each hit a copy of its event's single pixel."""
        return self._then("spread")

    def edge_conv(self, channels: int, k: int, slope: float) -> Value:
        """EdgeConv: a linear layer on the edges to the `k` nearest hits, a batch norm, a leaky ReLU and the maximum."""
        return self._then("edge_conv", channels=channels, k=k, slope=slope)

    def edge_image(self, channels: int, k: int, size: tuple[int, int]) -> Value:
        """The same linear layer, pooled to a map by hit and by the neighbour's rank."""
        return self._then("edge_image", channels=channels, k=k, size=size)

    def gravity(self, features: Value, k: int) -> Value:
        """GravNet: collects `features` from the `k` hits that are nearest in these coordinates."""
        return self._then("gravity", features, k=k)


def _check_sizes(argument: Any) -> None:
    if isinstance(argument, dict | list | tuple):
        for part in argument.values() if isinstance(argument, dict) else argument:
            _check_sizes(part)
    elif hasattr(argument, "__index__") and argument > MAX_SIZE:
        raise ValueError(f"{argument} is beyond the limit of {MAX_SIZE}")
