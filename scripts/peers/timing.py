"""What the benchmarks share: their clock, their events, and caloscope as a contender."""

import json
import statistics
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.parquet as pq
import torch
from ahcal import LAYER_MM, PITCH_MM
from torch import Tensor
from torch_nets import CRYSTAL_MAP, IMAGE

ROOT = Path(__file__).parents[2]
CRYSTALS = ROOT / "crates/caloscope/assets/crystals.parquet"
SHOWERS = ROOT / "crates/caloscope/assets/showers.parquet"
INFERENCE_BATCH = 256
SECONDS = 1
ROUNDS = 3

Rate = Callable[[], float]


def rate_of(step: Callable[[], object], events: int) -> Rate:
    """After a first call, each measurement repeats the step for a second and takes the median, as `bench` does."""
    step()

    def measure() -> float:
        times: list[float] = []
        while sum(times) < SECONDS:
            start = time.perf_counter()
            step()
            times.append(time.perf_counter() - start)
        return events / statistics.median(times)

    return measure


def race(contenders: dict[str, Rate], rounds: int = ROUNDS) -> dict[str, float]:
    """They take turns, and each keeps its best: on a shared host, others' load can only slow a measurement."""
    turns = [{name: measure() for name, measure in contenders.items()} for _ in range(rounds)]
    return {name: max(rates[name] for rates in turns) for name in contenders}


def inputs(path: Path, shape: tuple[int, ...]) -> Tensor:
    """The events as a network of this input shape takes them: images, or up to q hits and padding."""
    table, random = pq.read_table(path).slice(0, 4096), np.random.default_rng(1)
    pitch, side = (20.0, CRYSTAL_MAP[1]) if shape == CRYSTAL_MAP else (PITCH_MM, IMAGE[1])
    events = np.zeros((len(table), *shape), np.float32)
    columns = (table[name].to_numpy() for name in ("x", "y", "z", "energy"))
    for event, x, y, z, energy in zip(events, *columns, strict=True):
        column, row = (np.rint(v / pitch + (side - 1) / 2).astype(int) for v in (x, y))
        layer = np.rint(z / LAYER_MM).astype(int)
        if len(shape) == 3:
            event[layer, row, column] = energy / 100 if shape == CRYSTAL_MAP else energy
        else:
            hits = random.permutation(np.column_stack([column, row, layer, energy]))[: shape[0]]
            event[: len(hits)] = hits
    return torch.from_numpy(events)


class Caloscope:
    def __init__(self, binary: Path, showers: Path) -> None:
        self.binary, self.showers = binary, showers

    def run(self, *arguments: object) -> Any:
        command = [str(word) for word in (self.binary, *arguments, "--json")]
        return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)

    def row(self, name: str, *options: object) -> Any:
        return self.run("bench", name, "--showers", self.showers, "--seconds", SECONDS, *options)["rows"][0]

    def rate(self, name: str, mode: str, *options: object) -> Rate:
        return lambda: self.row(name, *options)[mode]["events_per_second"]

    def training_batch(self, name: str) -> int:
        return self.run("bench", name, "--seconds", 0)["rows"][0]["training"]["batch"]
