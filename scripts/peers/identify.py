"""Times `identify` with the built-in model from Parquet to CSV, beside PyTorch's product of two large matrices.

    python scripts/peers/identify.py SHOWERS

SHOWERS are 100,000 ahcal events or more. Leave the machine idle, and first run `cargo build --release --bin caloscope`.
"""

import argparse
import tempfile
from pathlib import Path

import pyarrow.parquet as pq
import torch
from timing import ROOT, Caloscope, race, rate_of


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("showers", type=Path)
    parser.add_argument("--binary", type=Path, default=ROOT / "target/release/caloscope")
    options = parser.parse_args()
    ours, square = Caloscope(options.binary, options.showers), torch.rand(2048, 2048)
    with tempfile.TemporaryDirectory() as folder:
        command = ("identify", options.showers, "-o", Path(folder) / "scores.csv", "--force")
        identify = rate_of(lambda: ours.run(*command), pq.read_metadata(options.showers).num_rows)
        rate, peak = race({"ours": identify, "peak": rate_of(lambda: square @ square, 2 * len(square) ** 3)}).values()
    print(f"{rate:,.0f} events/s at {peak / 1e9:.0f} GFLOP/s, or {peak / rate / 1e6:.1f} MFLOP of that per event")


if __name__ == "__main__":
    main()
