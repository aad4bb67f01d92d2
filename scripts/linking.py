"""Measures how well `clue` makes showers of simulated photons in silicon and tungsten, alone and in pairs.

    python scripts/linking.py [--binary PATH] [--events 400] [--seed 2]

It needs Geant4 and nothing but Python. The detector is examples/silicon-tungsten.toml with a wider face, so that two
photons fit side by side. The constants of the linking were chosen on seed 1.
"""

import argparse
import csv
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path

EXAMPLE = Path(__file__).parent.parent / "examples" / "silicon-tungsten.toml"
PITCH_MM = 5.5
#: In cells.
DISTANCES = (8, 12, 18)
#: Hits further from the axis would leave the face when they are moved.
REACH_MM = 30 * PITCH_MM

Hit = tuple[float, float, float, float]


def by_event(path: Path) -> dict[int, list[Hit]]:
    events: dict[int, list[Hit]] = defaultdict(list)
    with path.open() as table:
        for row in csv.DictReader(table):
            if row["energy"]:
                events[int(row["event"])].append(
                    (float(row["x"]), float(row["y"]), float(row["z"]), float(row["energy"]))
                )
    return events


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", default="caloscope")
    parser.add_argument("--events", type=int, default=400)
    parser.add_argument("--seed", type=int, default=2)
    options = parser.parse_args()
    binary = str(Path(options.binary).resolve()) if "/" in options.binary else options.binary
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)

        def run(arguments: str) -> None:
            subprocess.run([binary, *arguments.split(), "--force"], cwd=folder, check=True, capture_output=True)

        def share_found(events: list[list[list[Hit]]], detector: str) -> float:
            """The share of events that give one shower for each photon, with its deposit to a tenth of the event's."""
            rows = (f"{n},{x},{y},{z},{e}\n" for n, event in enumerate(events) for hits in event for x, y, z, e in hits)
            (folder / "hits.csv").write_text("event,x,y,z,energy\n" + "".join(rows))
            run(f"cluster hits.csv --detector {detector} --method clue -o showers.csv")
            showers = by_event(folder / "showers.csv")
            good = 0
            for number, event in enumerate(events):
                due = sorted((sum(hit[3] for hit in hits) for hits in event), reverse=True)
                found = [shower[3] for shower in showers[number]]
                good += len(found) == len(due) and all(
                    abs(a - b) < sum(due) / 10 for a, b in zip(found, due, strict=True)
                )
            return good / len(events)

        (folder / "wide.toml").write_text(EXAMPLE.read_text().replace("= 32", "= 100"))
        beam = f"--particle gamma --energy 1GeV..30GeV --events {options.events} --seed {options.seed}"
        run(f"simulate --detector wide.toml {beam} -o photons.parquet")
        run("convert photons.parquet -o photons.csv")
        photons = list(by_event(folder / "photons.csv").values())
        samples = {"one photon": [[hits] for hits in photons]}
        for cells in DISTANCES:
            moved = [
                [(x + cells * PITCH_MM, y, z, e) for x, y, z, e in hits if abs(x) < REACH_MM] for hits in photons[1::2]
            ]
            samples[f"two, {cells * PITCH_MM:.0f} mm apart"] = [
                list(pair) for pair in zip(photons[::2], moved, strict=False)
            ]
        print("| Event | Events | In layers | As `points` |\n|---|--:|--:|--:|")
        for words, events in samples.items():
            in_layers, as_points = (share_found(events, detector) for detector in ("wide.toml", "points"))
            print(f"| {words} | {len(events)} | {in_layers:.1%} | {as_points:.1%} |")


if __name__ == "__main__":
    main()
