"""Measures how the CPU time of `caloscope evaluate` grows with the photons in an event.

    python scripts/matching_time.py [--binary PATH] [--photons 100,1000,10000] [--events 20]

Each wall is as large as it must be to keep bgo's density of up to 50 photons on 29 x 29 crystals. The showers are a
plain profile, since only their number matters here. It needs nothing but Python.
"""

import argparse
import math
import random
import resource
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path

PITCH_MM = 20
CRYSTALS_PER_PHOTON = 29 * 29 / 50


def write_events(folder: Path, most_photons: int, events: int) -> None:
    """Writes wall.toml, hits.csv and truth.csv. The events have evenly rising numbers of photons."""
    side = round(math.sqrt(most_photons * CRYSTALS_PER_PHOTON))
    (folder / "wall.toml").write_text(
        'name = "wall"\nlayer = [{ material = "G4_BGO", thickness = "230 mm", sensitive = true }]\n'
        f'[grid]\nlayers = 1\nrows = {side}\ncolumns = {side}\npitch = "{PITCH_MM} mm"\n'
    )
    generator = random.Random(1)
    with (folder / "hits.csv").open("w") as hits, (folder / "truth.csv").open("w") as truth:
        hits.write("event,column,row,energy\n")
        truth.write("event,x,y,energy\n")
        for event in range(events):
            cells: dict[tuple[int, int], float] = defaultdict(float)
            for _ in range(most_photons * (event + 1) // events):
                x, y = generator.uniform(0, side), generator.uniform(0, side)
                energy = 1 + abs(generator.gauss(200, 200))
                truth.write(f"{event},{(x - side / 2) * PITCH_MM:.2f},{(y - side / 2) * PITCH_MM:.2f},{energy:.2f}\n")
                profile = {
                    (column, row): (1 + 4 * ((column + 0.5 - x) ** 2 + (row + 0.5 - y) ** 2)) ** -3
                    for column in range(max(int(x) - 1, 0), min(int(x) + 2, side))
                    for row in range(max(int(y) - 1, 0), min(int(y) + 2, side))
                }
                total = sum(profile.values())
                for cell, share in profile.items():
                    cells[cell] += energy * share / total
            hits.writelines(f"{event},{column},{row},{energy:.3f}\n" for (column, row), energy in cells.items())


def cpu_seconds(command: list[str], folder: Path) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", default="caloscope", help="on the path, or an absolute path")
    parser.add_argument("--photons", default="100,1000,10000", help="the most in an event, for each wall")
    parser.add_argument("--events", type=int, default=20)
    options = parser.parse_args()
    arguments = "evaluate hits.csv --detector wall.toml --truth truth.csv --method local-maxima,seed=25MeV -o report"
    previous = None
    for photons in map(int, options.photons.split(",")):
        with tempfile.TemporaryDirectory() as folder:
            write_events(Path(folder), photons, options.events)
            seconds = cpu_seconds([options.binary, *arguments.split()], Path(folder))
        growth = f", {seconds / previous:.1f} times as long" if previous else ""
        print(f"up to {photons} photons: {seconds:.2f} s of CPU{growth}")
        previous = seconds


if __name__ == "__main__":
    main()
