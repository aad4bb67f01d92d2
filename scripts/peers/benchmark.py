"""Times caloscope beside PyTorch and XGBoost, on the same showers, and prints the tables of docs/performance.md.

    python scripts/peers/benchmark.py SHOWERS.parquet [MODEL...]

SHOWERS are ahcal electrons and pions. Run `cargo build --release --bin caloscope` first, and leave the machine idle.
PyTorch runs channels last with a fused optimiser, and counts with the faster of eager and `torch.compile`.
"""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from itertools import count, product
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.parquet as pq
import shower_variables
import torch
import xgboost
from torch import Tensor
from torch.utils.flop_counter import FlopCounterMode
from torch_nets import CRYSTAL_MAP, IMAGE, NETS

ROOT = Path(__file__).parents[2]
CRYSTALS = ROOT / "crates/caloscope/assets/crystals.parquet"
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


def race(contenders: dict[str, Rate]) -> dict[str, float]:
    """They take turns, and each keeps its best: on a shared host, others' load can only slow a measurement."""
    rounds = [{name: measure() for name, measure in contenders.items()} for _ in range(ROUNDS)]
    return {name: max(rates[name] for rates in rounds) for name in contenders}


def inputs(path: Path, shape: tuple[int, ...]) -> Tensor:
    """The events as a network of this input shape takes them: images, or up to q hits and padding."""
    table, random = pq.read_table(path).slice(0, 4096), np.random.default_rng(1)
    pitch, side = (20.0, CRYSTAL_MAP[1]) if shape == CRYSTAL_MAP else (shower_variables.PITCH_MM, IMAGE[1])
    events = np.zeros((len(table), *shape), np.float32)
    columns = (table[name].to_numpy() for name in ("x", "y", "z", "energy"))
    for event, x, y, z, energy in zip(events, *columns, strict=True):
        column, row = (np.rint(v / pitch + (side - 1) / 2).astype(int) for v in (x, y))
        layer = np.rint(z / shower_variables.LAYER_MM).astype(int)
        if len(shape) == 3:
            event[layer, row, column] = energy / 100 if shape == CRYSTAL_MAP else energy
        else:
            hits = random.permutation(np.column_stack([column, row, layer, energy]))[: shape[0]]
            event[: len(hits)] = hits
    return torch.from_numpy(events)


def torch_rate(name: str, events: Tensor, training: bool, compiled: bool, bf16: bool) -> Rate:
    build, _, training_batch = NETS[name]
    net, batch = build().to(memory_format=torch.channels_last).train(training), INFERENCE_BATCH
    if training:
        batch = training_batch
    batches = [events[torch.arange(start, start + batch) % len(events)] for start in range(0, 8 * batch, batch)]
    if events.dim() == 4:
        batches = [x.contiguous(memory_format=torch.channels_last) for x in batches]
    if name.startswith("autoencoder"):
        optimiser = torch.optim.AdamW(net.parameters(), 1e-4, fused=True)
    else:
        optimiser = torch.optim.SGD(net.parameters(), 1e-5, momentum=0.9, fused=True)
    run, turns = torch.compile(net, options={"freezing": not training}) if compiled else net, count()

    def step() -> None:
        with torch.autocast("cpu", torch.bfloat16, enabled=bf16), torch.set_grad_enabled(training):
            output = run(batches[next(turns) % len(batches)])
        if training:
            optimiser.zero_grad()
            output.float().square().mean().backward()
            optimiser.step()

    return rate_of(step, batch)


def forward_flops(name: str) -> int:
    build, shape, _ = NETS[name]
    with FlopCounterMode(display=False) as counter, torch.no_grad():
        build().eval()(torch.rand(1, *shape))
    return counter.get_total_flops()


class Caloscope:
    def __init__(self, binary: Path, showers: Path) -> None:
        self.binary, self.showers = binary, showers

    def run(self, *arguments: object) -> Any:
        command = [str(word) for word in (self.binary, *arguments, "--json")]
        return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)

    def rate(self, name: str, mode: str, *options: object) -> Rate:
        command = ("bench", name, "--showers", self.showers, "--seconds", SECONDS, *options)
        return lambda: self.run(*command)["rows"][0][mode]["events_per_second"]


def compare_networks(ours: Caloscope, names: list[str]) -> None:
    square = torch.rand(2048, 2048)
    print(
        f"PyTorch {torch.__version__}, {torch.backends.cpu.get_cpu_capability()}, {torch.get_num_threads()} threads\n"
    )
    print("| Model | | Events/s | PyTorch, eager | compiled | Ratio | Share of peak | Gain over one thread |")
    print("|---|---|--:|--:|--:|--:|--:|--:|")
    image_ratios: dict[str, list[float]] = {"training": [], "inference": []}
    for name, mode in product(names, image_ratios):
        shape, training = NETS[name][1], mode == "training"
        events = inputs(CRYSTALS if shape == CRYSTAL_MAP else ours.showers, shape)
        torch.compiler.reset()
        contenders = {
            "ours": ours.rate(name, mode),
            "alone": ours.rate(name, mode, "--threads", 1),
            "eager": torch_rate(name, events, training, compiled=False, bf16=False),
            "compiled": torch_rate(name, events, training, compiled=True, bf16=False),
            "peak": rate_of(lambda: square @ square, 2 * len(square) ** 3),
        }
        if training and torch.cpu._is_avx512_bf16_supported():
            contenders["eager bf16"] = torch_rate(name, events, training, compiled=False, bf16=True)
            contenders["compiled bf16"] = torch_rate(name, events, training, compiled=True, bf16=True)
        rates = race(contenders)
        share = rates["ours"] * forward_flops(name) * (3 if training else 1) / rates["peak"]
        for suffix in ["", " bf16"][: 1 + ("eager bf16" in rates)]:
            rate, eager, compiled = rates["ours"], rates["eager" + suffix], rates["compiled" + suffix]
            figures = f"{rate:,.0f} | {eager:,.0f} | {compiled:,.0f} | {rate / max(eager, compiled):.1f} | {share:.0%}"
            print(f"| `{name}` | {mode}{suffix} | {figures} | {rate / rates['alone']:.2f} |", flush=True)
        if len(shape) == 3:
            image_ratios[mode].append(rates["ours"] / max(rates["eager"], rates["compiled"]))
    for mode, ratios in image_ratios.items():
        if ratios:
            print(f"\nGeometric mean of the image networks in {mode}: {statistics.geometric_mean(ratios):.1f}")


def compare_trees(ours: Caloscope) -> None:
    """Our variables go from file to file, and theirs from file to memory. Only our trees compute their variables."""
    names, values, is_pion = shower_variables.load(str(ours.showers))
    trees, events, batch = shower_variables.boost(values, is_pion), len(values), values[:INFERENCE_BATCH]
    print("\n| | Events/s | NumPy or XGBoost | Ratio |\n|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "variables.csv"
        command = ("variables", ours.showers, "--detector", "ahcal", "-o", path, "--force")
        for name, contender, peer_step, peer_events in [
            (
                "variables",
                rate_of(lambda: ours.run(*command), events),
                lambda: shower_variables.load(str(ours.showers)),
                events,
            ),
            (
                "`bdt`, training",
                ours.rate("bdt", "training"),
                lambda: shower_variables.boost(values, is_pion),
                200 * events,
            ),
            (
                "`bdt`, inference",
                ours.rate("bdt", "inference"),
                lambda: trees.predict(xgboost.DMatrix(batch)),
                len(batch),
            ),
        ]:
            rate, peer = race({"ours": contender, "peer": rate_of(peer_step, peer_events)}).values()
            print(f"| {name} | {rate:,.0f} | {peer:,.0f} | {rate / peer:.1f} |", flush=True)
        table = np.genfromtxt(path, delimiter=",", names=True)
    np.testing.assert_allclose(np.column_stack([table[name] for name in names]), values, rtol=1e-6)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("showers", type=Path)
    parser.add_argument("models", nargs="*", default=[*NETS, "bdt"])
    parser.add_argument("--binary", type=Path, default=ROOT / "target/release/caloscope")
    options = parser.parse_args()
    ours = Caloscope(options.binary, options.showers)
    if networks := [name for name in options.models if name != "bdt"]:
        compare_networks(ours, networks)
    if "bdt" in options.models:
        compare_trees(ours)


if __name__ == "__main__":
    main()
