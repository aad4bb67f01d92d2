"""Times how caloscope reads files, and prints the tables of docs/files.md.

    python scripts/peers/reading.py SHOWERS.parquet [--events N] [--build FOLDER] [--trees FILE...]

SHOWERS are ahcal events, which are repeated as often as it takes. Leave the machine idle, and first run
`cargo build --release --bin caloscope --example read`. uproot reads four branches into arrays, and the example `read`
starts and reads them into checked events. `inspect` also finds each hit's cell and surveys the channels.
Times are seconds on the clock, and in brackets of CPU. It needs GNU time, awkward, h5py, pyarrow and uproot.
"""

import argparse
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import awkward as ak
import h5py
import numpy as np
import uproot

HIT = ["x", "y", "z", "energy"]
CODECS = {"zlib": uproot.ZLIB(1), "LZMA": uproot.LZMA(1), "LZ4": uproot.LZ4(4), "zstd": uproot.ZSTD(5)}
BATCH = 500
HDF5_CHUNK = 16384
ROUNDS = 3


def batches(showers: ak.Array, events: int) -> Iterator[dict[str, ak.Array]]:
    for start in range(0, events, BATCH):
        numbers = np.arange(start, min(start + BATCH, events))
        yield {"event": numbers} | {name: showers[name][numbers % len(showers)] for name in HIT}


def write_tree(path: Path, showers: ak.Array, events: int, codec: str = "zlib") -> None:
    with uproot.recreate(path, compression=CODECS[codec]) as file:
        tree = file.mktree("events", {"event": np.int64} | {name: "var * float32" for name in HIT})
        for batch in batches(showers, events):
            tree.extend(batch)


def write_rntuple(path: Path, showers: ak.Array, events: int) -> None:
    with uproot.recreate(path) as file:
        first, *rest = batches(showers, events)
        ntuple = file.mkrntuple("events", ak.to_packed(ak.Array(first)))
        for batch in rest:
            ntuple.extend(ak.to_packed(ak.Array(batch)))


def write_hdf5(path: Path, showers: ak.Array, events: int) -> None:
    every = ak.concatenate([ak.Array(batch) for batch in batches(showers, events)])
    columns = {name: ak.to_numpy(ak.flatten(every[name])) for name in HIT}
    columns["event"] = np.repeat(ak.to_numpy(every["event"]), ak.to_numpy(ak.num(every["x"])))
    with h5py.File(path, "w") as file:
        for name, values in columns.items():
            chunks = (min(HDF5_CHUNK, len(values)),)
            file.create_dataset(name, data=values, chunks=chunks, compression="gzip", compression_opts=1)


def run(*command: object) -> None:
    subprocess.run([str(word) for word in command], check=True, capture_output=True)


def peak_memory(*command: object) -> float:
    """In MB. A child of this large process would start from its size, so GNU time stands between."""
    result = subprocess.run(["time", "-f", "%M", *map(str, command)], check=True, capture_output=True, text=True)
    return int(result.stderr.split()[-1]) / 1000


def race(*contenders: Callable[[], object]) -> list[tuple[float, float]]:
    """They take turns, and each keeps its best seconds on the clock and of CPU."""

    def measure(contender: Callable[[], object]) -> tuple[float, float]:
        start, used = time.perf_counter(), sum(os.times()[:4])
        contender()
        return time.perf_counter() - start, sum(os.times()[:4]) - used

    rounds = np.array([[measure(contender) for contender in contenders] for _ in range(ROUNDS)])
    return [(clock, cpu) for clock, cpu in rounds.min(axis=0)]


def read_with_uproot(path: Path, threads: int) -> None:
    with ThreadPoolExecutor(threads) as pool, uproot.open(path) as file:
        executors = {"decompression_executor": pool, "interpretation_executor": pool} if threads > 1 else {}
        file["events"].arrays(HIT, array_cache=None, **executors)


def compare_with_uproot(build: Path, trees: list[Path]) -> None:
    print("| Codec | caloscope | uproot | uproot with threads | `inspect` |")
    print("|---|--:|--:|--:|--:|")
    for path in trees:
        peers = [partial(read_with_uproot, path, threads) for threads in (1, os.cpu_count() or 1)]
        times = race(
            partial(run, build / "examples/read", path), *peers, partial(run, build / "caloscope", "inspect", path)
        )
        print(f"| {path.stem} | " + " | ".join(f"{clock:.2f} ({cpu:.2f})" for clock, cpu in times) + " |", flush=True)


def measure_scaling(binary: Path, showers: ak.Array, events: int, folder: Path) -> None:
    def convert(path: Path, _showers: ak.Array, count: int) -> None:
        run(binary, "convert", folder / f"{count}.tree.root", "--detector", "ahcal", "-o", path)

    writers: dict[str, Callable[[Path, ak.Array, int], None]]
    writers = {"tree.root": write_tree, "rntuple.root": write_rntuple, "h5": write_hdf5}
    writers |= {extension: convert for extension in ("parquet", "csv", "npz", "npy")}
    print("| Format | Time for ten times the events | CPU | Memory [MB] | with ten times the events |")
    print("|---|--:|--:|--:|--:|")
    for extension, write in writers.items():
        commands = []
        for count in (events // 10, events):
            path = folder / f"{count}.{extension}"
            write(path, showers, count)
            commands.append((binary, "identify", path, "--detector", "ahcal", "--force", "-o", folder / "scores.csv"))
        few, many = race(*(partial(run, *command) for command in commands))
        memory = " | ".join(f"{peak_memory(*command):.0f}" for command in commands)
        print(f"| {extension} | {many[0] / few[0]:.1f} | {many[1] / few[1]:.1f} | {memory} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("showers", type=Path)
    parser.add_argument("--events", type=int, default=100_000)
    parser.add_argument("--build", type=Path, default=Path(__file__).parents[2] / "target/release")
    parser.add_argument("--trees", type=Path, nargs="*", help="only time these files, each with a tree `events`")
    arguments = parser.parse_args()
    if arguments.trees:
        return compare_with_uproot(arguments.build, arguments.trees)
    showers = ak.from_parquet(arguments.showers, columns=HIT)
    # The small files hold the same mixture as the large ones.
    mixture = np.resize(np.random.default_rng(1).permutation(len(showers)), arguments.events // 10)
    showers = ak.Array({name: ak.drop_none(showers[name][mixture]) for name in HIT})
    with tempfile.TemporaryDirectory() as name:
        trees = [Path(name) / f"{codec}.root" for codec in CODECS]
        for path in trees:
            write_tree(path, showers, arguments.events, path.stem)
        compare_with_uproot(arguments.build, trees)
        print()
        measure_scaling(arguments.build / "caloscope", showers, arguments.events, Path(name))


if __name__ == "__main__":
    main()
