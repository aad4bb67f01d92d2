"""Measures lone photons in noise with a finder and with a square sum, and prints the tables of docs/accuracy.md.

    python scripts/peers/lone_photons.py FOLDER [--model FILE] [--events N]

The photons are full Geant4's, evenly over the face of bgo, and stay in FOLDER for the next run. Gaussian noise is added
to every crystal, and then a threshold applies. The finder is told neither. A photon's cluster is the most energetic
within 30 mm, and widths are half of the central 68%. The square sum is the best of 3, 5 and 7 crystals around the true
photon, calibrated at each energy.
"""

import argparse
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

ROOT = Path(__file__).resolve().parents[2]
ENERGIES_MEV = [30, 60, 150, 400, 1000, 3000]
# The noise and the threshold, in MeV.
READOUTS = [(0, 0), (1, 1), (2, 1), (2, 5), (3, 6), (5, 0), (5, 15)]
NOISE_EVENTS = 10_000
PITCH_MM, SIDE, MATCH_MM, INNER_MM = 20.0, 29, 30.0, 250.0
DEAD = [(row, column) for row in range(2, SIDE, 4) for column in range(2, SIDE, 4)]
QUANTITIES = ["x", "y", "energy", "x_error", "y_error", "energy_error"]


@dataclass
class Finder:
    binary: Path
    model: str
    folder: Path

    def rows(self, images: np.ndarray, detector: str | Path = "bgo") -> tuple[np.ndarray, np.ndarray]:
        """Each cluster's event and its quantities, the most energetic of an event first."""
        path, output = self.folder / "images.npy", self.folder / "clusters.parquet"
        np.save(path, images)
        command = [self.binary, "cluster", path, "--detector", detector, "--model", self.model, "-o", output, "--force"]
        subprocess.run([str(word) for word in command], check=True, stdout=subprocess.DEVNULL)
        table = pq.read_table(output)
        return table["event"].to_numpy().astype(int), np.column_stack([table[name].to_numpy() for name in QUANTITIES])


def crystal(mm: np.ndarray) -> np.ndarray:
    return np.asarray(np.rint(mm / PITCH_MM + SIDE // 2), int)


def width(values: np.ndarray) -> float:
    low, high = np.quantile(values, [0.1587, 0.8413])
    return float(high - low) / 2


def simulate(binary: Path, folder: Path, events: int) -> tuple[np.ndarray, np.ndarray]:
    """Each event's image, and its photon's x, y and energy."""
    path = folder / f"lone-{events}.parquet"
    if not path.exists():
        energies = ",".join(f"{energy}MeV" for energy in ENERGIES_MEV)
        source = ["--detector", "bgo", "--multiplicity", "1", "--energy", energies, "--seed", "2"]
        command = [binary, "simulate", *source, "--events", events, "-o", path]
        subprocess.run([str(word) for word in command], check=True, stdout=subprocess.DEVNULL)
    table = pq.read_table(path)
    images = np.zeros((len(table), SIDE, SIDE), np.float32)
    for image, x, y, energy in zip(images, *(table[name].to_numpy() for name in QUANTITIES[:3]), strict=True):
        image[crystal(y), crystal(x)] = energy
    return images, np.column_stack([np.concatenate(table[f"true_{name}"].to_numpy()) for name in QUANTITIES[:3]])


def read_out(images: np.ndarray, noise: float, threshold: float) -> np.ndarray:
    noisy = images + noise * np.random.default_rng(1).standard_normal(images.shape, np.float32)
    return np.where(noisy >= threshold, noisy, 0)


def square_sum_width(images: np.ndarray, truth: np.ndarray) -> float:
    rows, columns = (np.abs(np.arange(SIDE) - crystal(truth[:, axis, None])) for axis in (1, 0))
    rings = np.maximum(rows[:, :, None], columns[:, None, :])
    sums = [(images * (rings <= reach)).sum((1, 2)) for reach in (1, 2, 3)]
    return min(width(values) / float(np.median(values)) for values in sums)


def print_photons(finder: Finder, images: np.ndarray, truth: np.ndarray) -> None:
    print("| Noise, threshold | MeV | Found [%] | Extra in 100 | Bias [%] | Width [%] | Square sum [%] | Pulls |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    for noise, threshold in READOUTS:
        noisy = read_out(images, noise, threshold)
        events, rows = finder.rows(noisy)
        is_near = np.hypot(*(rows[:, :2] - truth[events, :2]).T) < MATCH_MM
        found, first = np.unique(events[is_near], return_index=True)
        best = np.full((len(truth), len(QUANTITIES)), np.nan)
        best[found] = rows[is_near][first]
        is_found, is_inner = np.isfinite(best[:, 0]), np.abs(truth[:, :2]).max(1) < INNER_MM
        for energy in ENERGIES_MEV:
            here = truth[:, 2] == energy
            residuals = best[here & is_found & is_inner, 2] / energy - 1
            pulls = (best[:, :3] - truth)[here & is_found] / best[here & is_found, 3:]
            shares = [is_found[here].mean(), (here[events].sum() - is_found[here].sum()) / here.sum()]
            shares += [np.median(residuals), width(residuals)]
            shares += [square_sum_width(noisy[here & is_inner], truth[here & is_inner])]
            figures = [f"{100 * share:.2f}" for share in shares] + ["; ".join(f"{width(p):.2f}" for p in pulls.T)]
            print(f"| {noise}, {threshold} | {energy:,} | " + " | ".join(figures) + " |", flush=True)


def print_noise(finder: Finder) -> None:
    print("\n| Noise | Clusters in 100 events, under thresholds of 0, 1, 2, 2.5, 3, 3.5 and 4 σ |\n|--:|---|")
    empty = np.zeros((NOISE_EVENTS, SIDE, SIDE), np.float32)
    for noise in (1, 2, 3, 4, 5):
        counts = [len(finder.rows(read_out(empty, noise, sigmas * noise))[0]) for sigmas in (0, 1, 2, 2.5, 3, 3.5, 4)]
        print(f"| {noise} | " + "; ".join(f"{100 * count / NOISE_EVENTS:.2f}" for count in counts) + " |", flush=True)


def print_dead_crystals(finder: Finder, images: np.ndarray, truth: np.ndarray) -> None:
    detector = finder.folder / "dead.toml"
    bgo = (ROOT / "crates/core/detectors/bgo.toml").read_text()
    detector.write_text(f"{bgo}[response]\ndead = {[[0, row, column] for row, column in DEAD]}\n")
    events, rows = finder.rows(images, detector)
    distances = np.abs(crystal(truth[:, None, [1, 0]]) - np.array(DEAD)).max(2).min(1)
    print("\n| Photons | Clusters | Median over the true energy | Median error [%] | Beyond four errors [%] |")
    print("|---|--:|--:|--:|--:|")
    for distance, words in enumerate(["on a dead crystal", "beside one"]):
        own, true = rows[distances[events] == distance], truth[events][distances[events] == distance]
        is_far = (np.abs(own[:, :3] - true) > 4 * own[:, 3:]).any(1)
        response, error = (np.median(own[:, column] / true[:, 2]) for column in (2, 5))
        counts = f"{(distances == distance).sum():,} {words} | {len(own):,}"
        print(f"| {counts} | {response:.2f} | {100 * error:.0f} | {100 * is_far.mean():.1f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", default="heatmap")
    parser.add_argument("--events", type=int, default=3000, help="at each energy")
    parser.add_argument("--binary", type=Path, default=ROOT / "target/release/caloscope")
    options = parser.parse_args()
    options.folder.mkdir(exist_ok=True)
    finder = Finder(options.binary, options.model, options.folder)
    images, truth = simulate(options.binary, options.folder, options.events)
    print_photons(finder, images, truth)
    print_noise(finder)
    print_dead_crystals(finder, images, truth)


if __name__ == "__main__":
    main()
