"""Times training in bf16 beside our own f32 and beside PyTorch in bf16, and prints the table of docs/performance.md.

    python scripts/peers/bf16.py [MODEL...] [--compile]

It needs a CPU with bf16, a release build and an idle machine. It takes much longer with `--compile`, which
lets PyTorch count with the faster of eager and `torch.compile`.
"""

import argparse
import statistics
from pathlib import Path

from timing import CRYSTALS, ROOT, SHOWERS, Caloscope, inputs, race
from torch_nets import CRYSTAL_MAP, NETS
from torch_timing import TorchRun

NETWORKS = [*(name for name, (_, shape) in NETS.items() if len(shape) == 3), "heatmap"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="*", default=NETWORKS)
    parser.add_argument("--compile", action="store_true")
    parser.add_argument("--binary", type=Path, default=ROOT / "target/release/caloscope")
    options = parser.parse_args()
    ours = Caloscope(options.binary, SHOWERS)
    print("| Model | Events/s in bf16 | Over our f32 | Over PyTorch's bf16 |\n|---|--:|--:|--:|")
    gains = []
    for name in options.models:
        # The same batch in inference keeps that part of `bench` short.
        batch = ours.training_batch(name)
        contenders = {p: ours.rate(name, "training", "--precision", p, "--batch", batch) for p in ["f32", "bf16"]}
        if name in NETS:
            shape = NETS[name][1]
            events = inputs(CRYSTALS if shape == CRYSTAL_MAP else SHOWERS, shape)
            for compiled in {False, options.compile}:
                contenders[f"torch {compiled}"] = TorchRun(name, batch, compiled=compiled, bf16=True).training(events)
        rates = race(contenders, rounds=4)
        rate, in_f32 = rates.pop("bf16"), rates.pop("f32")
        gains.append(rate / in_f32)
        over_torch = f"{rate / max(rates.values()):.1f}" if rates else ""
        print(f"| `{name}` | {rate:,.0f} | {gains[-1]:.2f} | {over_torch} |", flush=True)
    print(f"\nGeometric mean over our f32: {statistics.geometric_mean(gains):.2f}")


if __name__ == "__main__":
    main()
