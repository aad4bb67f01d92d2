"""Times `cluster` from file to file with `heatmap` and with `heatmap-image`, and in a wall of ten times the crystals.

    python scripts/finder_speed.py FOLDER [--image-binary FILE]

Each time is the least CPU time of three turns on one thread. The large wall has the same hits in its middle. The events
are mixed, and stay in FOLDER for the next run. `--image-binary` runs `heatmap-image` with another build.
"""

import argparse
import resource
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
IMAGE_FINDER = ROOT / "crates/caloscope/tests/released/format-1/heatmap.safetensors"
TURNS = 3
# 93 × 93 is 10.3 times 29 × 29.
LARGE_SIDE = 93


def cpu_seconds(*command: object) -> float:
    def used() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before = used()
    subprocess.run([*map(str, command), "--threads", "1", "--force"], check=True, capture_output=True)
    return used() - before


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--binary", type=Path, default=ROOT / "target/release/caloscope")
    parser.add_argument("--image-binary", type=Path)
    options = parser.parse_args()
    folder, binary = options.folder, options.binary
    folder.mkdir(exist_ok=True)
    samples = {"1,2": 5000, "0..50": 2000}
    for photons, events in samples.items():
        if not (folder / f"{photons}.parquet").exists():
            source = ["--detector", "bgo", "--fast", "--reserved", "--multiplicity", photons, "--events", events]
            cpu_seconds(binary, "simulate", *source, "-o", folder / f"{photons}.parquet")
    wall, moved = folder / "large.toml", folder / "large.safetensors"
    wall.write_text((ROOT / "crates/core/detectors/bgo.toml").read_text().replace("= 29", f"= {LARGE_SIDE}"))
    # One short and gentle epoch makes the built-in finder one for that wall.
    gently = ["--from", "heatmap", "--epochs", 1, "--rate", 1e-9]
    cpu_seconds(binary, "train", folder / "1,2.parquet", "--detector", wall, *gently, "-o", moved)

    print("| Photons | `heatmap` [µs] | `heatmap-image` over that | The large wall over that |\n|---|--:|--:|--:|")
    for photons, events in samples.items():
        job = ["cluster", folder / f"{photons}.parquet", "-o", folder / "clusters.parquet"]
        commands = [
            [binary, *job],
            [options.image_binary or binary, *job, "--model", IMAGE_FINDER],
            [binary, *job, "--detector", wall, "--model", moved],
        ]
        turns = [[cpu_seconds(*command) for command in commands] for _ in range(TURNS)]
        ours, image, large = map(min, zip(*turns, strict=True))
        print(f"| {photons} | {1e6 * ours / events:.0f} | {image / ours:.1f} | {large / ours:.2f} |", flush=True)


if __name__ == "__main__":
    main()
