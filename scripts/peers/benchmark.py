"""Times caloscope beside PyTorch and XGBoost, on the same showers, and prints the tables of docs/performance.md.

    python scripts/peers/benchmark.py SHOWERS.parquet [MODEL...]

SHOWERS are ahcal electrons and pions. Build with `cargo build --release` first, and leave the machine idle.
PyTorch runs channels last with a fused optimiser, and counts with the faster of eager and `torch.compile`.
"""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from itertools import count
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
INFERENCE_BATCH = 256
SECONDS = 2


def median_seconds(step: Callable[[], object]) -> float:
    """As `caloscope bench` does it: after a first call, at least three, and for at least two seconds."""
    step()
    times: list[float] = []
    while len(times) < 3 or sum(times) < SECONDS:
        start = time.perf_counter()
        step()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def peak_flops() -> float:
    a = torch.rand(2048, 2048)
    return 2 * 2048**3 / median_seconds(lambda: a @ a)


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


def torch_rate(name: str, events: Tensor, training: bool, compiled: bool, bf16: bool) -> float:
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
    torch.compiler.reset()
    run, turns = torch.compile(net, options={"freezing": not training}) if compiled else net, count()

    def step() -> None:
        with torch.autocast("cpu", torch.bfloat16, enabled=bf16), torch.set_grad_enabled(training):
            output = run(batches[next(turns) % len(batches)])
        if training:
            optimiser.zero_grad()
            output.float().square().mean().backward()
            optimiser.step()

    return batch / median_seconds(step)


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

    def rates(self, name: str, *options: object) -> list[float]:
        row = self.run("bench", name, "--showers", self.showers, "--seconds", SECONDS, *options)["rows"][0]
        return [row[mode]["events_per_second"] for mode in ("training", "inference")]


def compare_networks(ours: Caloscope, names: list[str]) -> None:
    peak, threads = peak_flops(), torch.get_num_threads()
    capability = torch.backends.cpu.get_cpu_capability()
    print(f"PyTorch {torch.__version__}, {capability}, {threads} threads, a peak of {peak / 1e9:.0f} GFLOP/s.\n")
    print("| Model | | Events/s | PyTorch, eager | compiled | Ratio | Share of peak | Threads' gain |")
    print("|---|---|--:|--:|--:|--:|--:|--:|")
    image_ratios: dict[str, list[float]] = {"training": [], "inference": []}
    for name in names:
        shape = NETS[name][1]
        events = inputs(
            ROOT / "crates/caloscope/assets/crystals.parquet" if shape == CRYSTAL_MAP else ours.showers, shape
        )
        for mode, rate, alone in zip(image_ratios, ours.rates(name), ours.rates(name, "--threads", 1), strict=True):
            training = mode == "training"
            eager, compiled = (torch_rate(name, events, training, compiled, False) for compiled in (False, True))
            ratio, share = rate / max(eager, compiled), rate * forward_flops(name) * (3 if training else 1) / peak
            figures = f"{rate:,.0f} | {eager:,.0f} | {compiled:,.0f} | {ratio:.2f} | {share:.0%} | {rate / alone:.2f}"
            print(f"| `{name}` | {mode} | {figures} |", flush=True)
            if training and torch.cpu._is_avx512_bf16_supported():
                eager, compiled = (torch_rate(name, events, True, compiled, True) for compiled in (False, True))
                print(
                    f"| | PyTorch in bf16 | | {eager:,.0f} | {compiled:,.0f} | {rate / max(eager, compiled):.2f} | | |"
                )
            image_ratios[mode] += [ratio] * (len(shape) == 3)
    for mode, ratios in image_ratios.items():
        if ratios:
            print(f"\nGeometric mean of the image networks in {mode}: {statistics.geometric_mean(ratios):.2f}")


def compare_trees(ours: Caloscope) -> None:
    """Ours go from file to file, and theirs from the file to memory. For the trees, theirs have the variables ready."""
    start = time.perf_counter()
    names, values, is_pion = shower_variables.load(str(ours.showers))
    in_numpy = time.perf_counter() - start
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "variables.csv"
        in_rust = median_seconds(
            lambda: ours.run("variables", ours.showers, "--detector", "ahcal", "-o", path, "--force")
        )
        table = np.genfromtxt(path, delimiter=",", names=True)
    np.testing.assert_allclose(np.column_stack([table[name] for name in names]), values, rtol=1e-6)
    trees, events = shower_variables.boost(values, is_pion), len(values)
    training, inference = ours.rates("bdt")
    batch = values[:INFERENCE_BATCH]
    print("\n| | Events/s | NumPy or XGBoost | Ratio |\n|---|--:|--:|--:|")
    for name, rate, peer in [
        ("variables", events / in_rust, events / in_numpy),
        ("`bdt`, training", training, 200 * events / median_seconds(lambda: shower_variables.boost(values, is_pion))),
        ("`bdt`, inference", inference, len(batch) / median_seconds(lambda: trees.predict(xgboost.DMatrix(batch)))),
    ]:
        print(f"| {name} | {rate:,.0f} | {peer:,.0f} | {rate / peer:.2f} |")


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
