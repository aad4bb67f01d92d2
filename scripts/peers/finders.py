"""Holds `clue` against CLUEstering, and times it and `heatmap-image` from file to file beside their peers.

    python scripts/peers/finders.py CRYSTALS.parquet

CRYSTALS are some thousands of bgo events. Leave the machine idle, and first run `cargo build --release --bin caloscope`
and `pip install CLUEstering==2.2.10`, which needs CMake and Boost 1.75. Its serial back end gets a process for each
CPU, and is called without its Python class. The network's twin is spared making and writing clusters.
"""

import argparse
import os
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import torch
from CLUEstering.CLUEstering import clue_kernels, cpu_serial
from timing import ROOT, Caloscope, race, rate_of
from torch_nets import CRYSTAL_MAP, Heatmap

PITCH_MM, SEED_MEV, HIT_MEV = 20.0, 25.0, 2.0
# CLUEstering has one radius for the density and for seeds.
RADIUS_MM = 22.0
CLUE = f"clue,seed={SEED_MEV}MeV,hit={HIT_MEV}MeV,radius={RADIUS_MM}mm,density_radius={RADIUS_MM}mm,scale=1"
TWIN_BATCH = 16
IMAGE_FINDER = ROOT / "crates/caloscope/tests/released/format-1/heatmap.safetensors"


def read(path: Path) -> list[np.ndarray]:
    """Each event's hits, as rows of x, y and energy."""
    table = pq.read_table(path, columns=["x", "y", "energy"])
    return [np.column_stack(hits) for hits in zip(*(column.to_numpy() for column in table.columns), strict=True)]


def cluster_energies(hits: np.ndarray, hits_a_tile: int = 32) -> np.ndarray:
    if len(hits) == 0:
        return np.empty(0)
    lists, kernel = (hits[:, :2].tolist(), hits[:, 2].tolist()), clue_kernels.FlatKernel(0.5)
    numbers = np.array(cpu_serial.mainRun(RADIUS_MM, SEED_MEV, RADIUS_MM, hits_a_tile, *lists, kernel, 2, 1024, 0)[0])
    return np.bincount(numbers[numbers >= 0], hits[numbers >= 0, 2])


def above_threshold(path: Path) -> list[np.ndarray]:
    return [hits[hits[:, 2] >= HIT_MEV] for hits in read(path)]


def share_of_equal_events(path: Path, clusters: Path) -> float:
    """Of equally near crystals we follow the denser, and it the first. So it gets one tile, the densest first."""
    table, verdicts = pq.read_table(clusters), []
    numbers, energies = table["event"].to_numpy(), table["energy"].to_numpy()
    for number, hits in enumerate(above_threshold(path)):
        is_near = np.linalg.norm(hits[:, None, :2] - hits[:, :2], axis=2) <= RADIUS_MM
        theirs = np.sort(cluster_energies(hits[np.argsort(-(is_near @ hits[:, 2] + hits[:, 2]))], 1024))
        ours = np.sort(energies[numbers == number])
        verdicts.append(len(ours) == len(theirs) and np.allclose(ours, theirs, rtol=1e-4))
    return float(np.mean(verdicts))


def run_cluestering(pool: ProcessPoolExecutor, path: Path, output: Path) -> None:
    pq.write_table(pa.table({"energy": list(pool.map(cluster_energies, above_threshold(path), chunksize=100))}), output)


def run_twin(net: torch.nn.Module, path: Path) -> None:
    events = read(path)
    # A last, smaller batch would be compiled anew.
    images = np.zeros((-(-len(events) // TWIN_BATCH) * TWIN_BATCH, *CRYSTAL_MAP), np.float32)
    for image, hits in zip(images, events, strict=False):
        column, row = np.rint(hits[:, :2].T / PITCH_MM + CRYSTAL_MAP[1] // 2).astype(int)
        image[0, row, column] = hits[:, 2] / 100
    with torch.no_grad():
        for batch in torch.from_numpy(images).split(TWIN_BATCH):
            net(batch)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("crystals", type=Path)
    parser.add_argument("--binary", type=Path, default=ROOT / "target/release/caloscope")
    options = parser.parse_args()
    path, ours = options.crystals, Caloscope(options.binary, options.crystals)
    events, eager = pq.read_metadata(path).num_rows, Heatmap().to(memory_format=torch.channels_last).eval()
    compiled = torch.compile(eager, options={"freezing": True})
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        output = Path(folder) / "clusters.parquet"
        command = ("cluster", path, "-o", output, "--force")
        ours.run(*command, "--method", CLUE)
        print(f"`clue` equals CLUEstering in {share_of_equal_events(path, output):.2%} of {events} events.")
        print("\n| Finder | Events/s | Peer | Ratio |\n|---|--:|--:|--:|")
        for name, steps in {
            "clue": [lambda: ours.run(*command, "--method", CLUE), lambda: run_cluestering(pool, path, output)],
            "heatmap-image": [
                lambda: ours.run(*command, "--model", IMAGE_FINDER),
                lambda: run_twin(eager, path),
                lambda: run_twin(compiled, path),
            ],
        }.items():
            rate, *peers = race({str(at): rate_of(step, events) for at, step in enumerate(steps)}).values()
            print(f"| `{name}` | {rate:,.0f} | {max(peers):,.0f} | {rate / max(peers):.1f} |", flush=True)


if __name__ == "__main__":
    main()
