"""Times `--device cuda` beside eager PyTorch on the same GPU, and prints the table of docs/performance.md.

    python scripts/peers/gpu.py [MODEL...] [--batch N]

It needs a release build with `--features cuda`. PyTorch's events are on the GPU already, and it multiplies in f32.
"""

import argparse
from pathlib import Path

import torch
from timing import CRYSTALS, ROOT, SHOWERS, Caloscope, inputs
from torch_nets import CRYSTAL_MAP, NETS
from torch_timing import TorchRun

MODES = ["training", "inference"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="*", default=[*NETS, "compact", "heatmap"])
    parser.add_argument("--batch", type=int, default=256)
    parser.add_argument("--binary", type=Path, default=ROOT / "target/release/caloscope")
    options = parser.parse_args()
    ours = Caloscope(options.binary, SHOWERS)
    torch.set_default_device("cuda")
    torch.backends.cudnn.allow_tf32 = False
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}\n")
    print("| Model | Training | Over PyTorch | Inference | Over PyTorch | Outputs differ by | Gradients |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for name in options.models:
        row = ours.row(name, "--device", "cuda", "--batch", options.batch)
        cells = []
        for mode in MODES:
            rate, ratio = row[mode]["events_per_second"], ""
            if name in NETS:
                shape = NETS[name][1]
                events = inputs(CRYSTALS if shape == CRYSTAL_MAP else SHOWERS, shape).cuda()
                ratio = f"{rate / getattr(TorchRun(name, options.batch), mode)(events)():.2f}"
            cells += [f"{rate:,.0f}", ratio]
        cells += [f"{row['difference'][part]:.0e}" for part in ["outputs", "gradients"]]
        print(f"| `{name}` | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
