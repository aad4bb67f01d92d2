"""Times caloscope beside PyTorch, ONNX Runtime and XGBoost, and prints the figures of docs/performance.md.

    python scripts/peers/benchmark.py SHOWERS.parquet [MODEL...] [--peer torch|onnx|xgboost]

SHOWERS are ahcal electrons and pions. Run `cargo build --release --bin caloscope` first, and leave the machine idle.
PyTorch runs channels last with a fused optimiser, and counts with the faster of eager and `torch.compile`.
All of it is in f32; bf16.py times training in bf16.
"""

import argparse
import statistics
import tempfile
from itertools import product
from pathlib import Path

import numpy as np
import onnx_runtime
import shower_variables
import torch
import xgboost
from timing import CRYSTALS, INFERENCE_BATCH, ROOT, ROUNDS, Caloscope, inputs, race, rate_of
from torch_nets import CRYSTAL_MAP, NETS
from torch_timing import TorchRun


def compare_networks(ours: Caloscope, names: list[str]) -> None:
    print(
        f"PyTorch {torch.__version__}, {torch.backends.cpu.get_cpu_capability()}, {torch.get_num_threads()} threads\n"
    )
    print("| Model | | Events/s | PyTorch, eager | compiled | Ratio | Share of peak | Gain over one thread |")
    print("|---|---|--:|--:|--:|--:|--:|--:|")
    image_ratios: dict[str, list[float]] = {"training": [], "inference": []}
    for name, mode in product(names, image_ratios):
        shape = NETS[name][1]
        events = inputs(CRYSTALS if shape == CRYSTAL_MAP else ours.showers, shape)
        batch = ours.training_batch(name) if mode == "training" else INFERENCE_BATCH
        torch.compiler.reset()
        contenders = {
            "ours": ours.rate(name, mode, "--precision", "f32"),
            "alone": ours.rate(name, mode, "--precision", "f32", "--threads", 1),
            "eager": getattr(TorchRun(name, batch), mode)(events),
            "compiled": getattr(TorchRun(name, batch, compiled=True), mode)(events),
        }
        rates = race(contenders)
        rate, alone, eager, compiled = rates.values()
        figures = f"{rate:,.0f} | {eager:,.0f} | {compiled:,.0f} | {rate / max(eager, compiled):.1f}"
        share = max(ours.row(name, "--precision", "f32")[mode]["share_of_peak"] for _ in range(ROUNDS))
        print(f"| `{name}` | {mode} | {figures} | {share:.0%} | {rate / alone:.2f} |", flush=True)
        if len(shape) == 3 and name != "heatmap-image":
            image_ratios[mode].append(rates["ours"] / max(rates["eager"], rates["compiled"]))
    for mode, ratios in image_ratios.items():
        if ratios:
            print(
                f"\nGeometric mean of the published image networks in {mode}: {statistics.geometric_mean(ratios):.1f}"
            )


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
    parser.add_argument("models", nargs="*", default=[*NETS, "compact", "bdt"])
    parser.add_argument("--peer", choices=["torch", "onnx", "xgboost"], help="only this one")
    parser.add_argument("--binary", type=Path, default=ROOT / "target/release/caloscope")
    options = parser.parse_args()
    ours = Caloscope(options.binary, options.showers)
    if (twins := [name for name in options.models if name in NETS]) and options.peer in (None, "torch"):
        compare_networks(ours, twins)
    if (networks := [name for name in options.models if name != "bdt"]) and options.peer in (None, "onnx"):
        onnx_runtime.compare(ours, networks)
    if "bdt" in options.models and options.peer in (None, "xgboost"):
        compare_trees(ours)


if __name__ == "__main__":
    main()
