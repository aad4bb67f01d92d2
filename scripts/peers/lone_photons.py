"""Measures lone photons with a finder and with a calibrated 5 × 5 sum, and prints the table of docs/accuracy.md.

    python scripts/peers/lone_photons.py FOLDER [--model FILE] [--events N]

The photons are full Geant4's, evenly over the face of bgo, and stay in FOLDER for the next run. The sum is around the
highest crystal, and is calibrated at each energy on the same events. The finder counts with its largest cluster.
"""

import argparse
import subprocess
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from timing import ROOT

ENERGIES_MEV = [20, 50, 100, 200, 500, 1000, 2000]
PITCH_MM, SIDE = 20.0, 29
# Further out, the 5 × 5 crystals do not fit on the face.
INSIDE_MM = (SIDE / 2 - 2) * PITCH_MM


def simulate(binary: Path, folder: Path, energy: int, events: int) -> Path:
    detector, path = folder / f"{energy}.toml", folder / f"{energy}-{events}.parquet"
    bgo = (ROOT / "crates/core/detectors/bgo.toml").read_text().partition("[pileup]")[0]
    detector.write_text(f'{bgo}[pileup]\nmax_photons = 1\nmean_energy = "{energy} MeV"\nenergy_spread = "0 MeV"\n')
    if not path.exists():
        command: list[str | Path] = [
            binary,
            "simulate",
            "--detector",
            detector,
            "--events",
            str(2 * events),
            "-o",
            path,
        ]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return path


def five_by_five(x: np.ndarray, y: np.ndarray, energy: np.ndarray) -> float:
    if len(energy) == 0:
        return 0.0
    seed = energy.argmax()
    return float(energy[np.maximum(abs(x - x[seed]), abs(y - y[seed])) < 2.5 * PITCH_MM].sum())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", default="heatmap")
    parser.add_argument("--events", type=int, default=2000)
    parser.add_argument("--binary", type=Path, default=ROOT / "target/release/caloscope")
    options = parser.parse_args()
    options.folder.mkdir(exist_ok=True)
    print("| MeV | RMS error | 5 × 5 | Away from the edge | 5 × 5 | Bias | No cluster | Several | Pull width |")
    print("|--:|--:|--:|--:|--:|--:|--:|--:|--:|")
    for energy in ENERGIES_MEV:
        path, table = (
            simulate(options.binary, options.folder, energy, options.events),
            options.folder / "clusters.parquet",
        )
        command = [options.binary, "cluster", path, "--model", options.model, "-o", table, "--force"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        events, clusters = pq.read_table(path).to_pylist(), pq.read_table(table)
        events = [event for event in events if event["true_x"]]
        numbers, first, counts = np.unique(clusters["event"].to_numpy(), return_index=True, return_counts=True)
        is_found = np.isin([event["event"] for event in events], numbers)
        events = [event for event, found in zip(events, is_found, strict=True) if found]
        measured, errors = (clusters[name].to_numpy()[first] for name in ("energy", "energy_error"))
        sums = np.array([five_by_five(*(np.array(event[name]) for name in ("x", "y", "energy"))) for event in events])
        is_inside = np.array([max(abs(event["true_x"][0]), abs(event["true_y"][0])) < INSIDE_MM for event in events])
        figures = []
        for part in (slice(None), is_inside):
            calibrated = sums[part] / sums[part].mean()
            figures += [np.sqrt(np.mean((shares - 1) ** 2)) for shares in (measured[part] / energy, calibrated)]
        figures += [measured.mean() / energy - 1, 1 - is_found.mean(), np.mean(counts > 1)]
        pull = np.std((measured - energy) / errors)
        print(f"| {energy:,} | " + " | ".join(f"{figure:.1%}" for figure in figures) + f" | {pull:.2f} |", flush=True)


if __name__ == "__main__":
    main()
