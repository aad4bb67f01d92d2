"""Times the Python package on events in memory, beside the command on their file and beside the network alone.

    python scripts/python_speed.py [--events N] [--rounds N]

It needs the package, and pyarrow to write the events. Each time is the best of its rounds. It fails if `Model.identify`
is slower than the command, or if `Model.identify_event` adds 0.3 ms to the network's time.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import awkward as ak
import caloscope
import numpy as np

SHOWERS = Path(__file__).resolve().parents[1] / "crates/caloscope/assets/showers.parquet"
HIT_COLUMNS = ("x", "y", "z", "energy")
MAX_OVERHEAD_MS = 0.3


def command(*arguments: object) -> str:
    words = [sys.executable, "-m", "caloscope", *map(str, arguments)]
    return subprocess.run(words, check=True, capture_output=True, text=True).stdout


def seconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def time_sample(model: caloscope.Model, showers: ak.Array, count: int, rounds: int) -> bool:
    events = ak.to_packed(showers[list(HIT_COLUMNS)][np.arange(count) % len(showers)])
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # The command gets the file that caloscope itself writes, and its quickest output.
        ak.to_parquet(events, folder / "plain.parquet", compression=None, extensionarray=False)
        command("convert", folder / "plain.parquet", "--detector", "ahcal", "-o", folder / "events.parquet")
        on_file = partial(command, "identify", folder / "events.parquet", "-o", folder / "scores.parquet", "--force")
        times = [(seconds(on_file), seconds(partial(model.identify, events))) for _ in range(rounds)]
    start_up = min(seconds(partial(command, "--version")) for _ in range(rounds))
    file_time, memory_time = np.min(times, axis=0) - [start_up, 0]
    print(f"{count:,} events with {ak.count(events.x) / count:.0f} hits each")
    print(f"  the command on their file   {file_time:6.2f} s, without {start_up:.2f} s to start")
    print(f"  Model.identify in memory    {memory_time:6.2f} s")
    return bool(memory_time <= file_time)


def time_one_event(model: caloscope.Model, showers: ak.Array, rounds: int) -> bool:
    events = [[event[name].to_numpy() for name in HIT_COLUMNS] for event in showers]
    times = [[seconds(partial(model.identify_event, *hits)) for hits in events] for _ in range(rounds)]
    call_ms = 1e3 * np.min(times, axis=0).mean()
    bench = json.loads(command("bench", "compact", "--batch", 1, "--threads", 1, "--seconds", 1, "--json"))
    network_ms = 1e3 / bench["rows"][0]["inference"]["events_per_second"]
    print("One event, on one thread")
    print(f"  the network alone           {network_ms:6.3f} ms")
    print(f"  Model.identify_event        {call_ms:6.3f} ms, which is {call_ms - network_ms:.3f} ms more")
    return bool(call_ms - network_ms < MAX_OVERHEAD_MS)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--events", type=int, default=100_000)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    model = caloscope.Model("compact")
    showers = caloscope.read(SHOWERS)
    is_fast = [
        time_sample(model, showers, options.events, options.rounds),
        time_one_event(model, showers, options.rounds),
    ]
    return int(not all(is_fast))


if __name__ == "__main__":
    sys.exit(main())
