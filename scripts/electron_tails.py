"""Prints how often electrons have far too many hits, and how well the built-in classifier rejects them.

    python scripts/electron_tails.py NAME=FILE[,FILE...]...

Each NAME gets a row of the table in docs/accuracy.md. Its files hold electrons and pions of `ahcal` or `ahcal-paper`.
It needs `caloscope` on the PATH.
"""

import argparse
import json
import subprocess
import tempfile
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

ELECTRON = 11
# In MeV. Below that, an ordinary shower's hits scatter as widely as those of the tail.
LOWEST_ENERGY = 30e3
FACTORS = [1.2, 1.4]


def hits_over_median(files: list[str]) -> Any:
    table = pa.concat_tables(pq.read_table(file, columns=["pdg", "beam_energy", "energy"]) for file in files)
    hits, energies = pc.list_value_length(table["energy"]).to_numpy(), table["beam_energy"].to_numpy()
    is_counted = (table["pdg"].to_numpy() == ELECTRON) & (energies >= LOWEST_ENERGY)
    beams = [hits[is_counted & (energies == energy)] for energy in np.unique(energies[is_counted])]
    return np.concatenate([beam / np.median(beam) for beam in beams])


def evaluation(files: list[str]) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        command = ["caloscope", "evaluate", *files, "--model", "compact", "-o", f"{folder}/report", "--json"]
        return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)["models"][0]["against"][0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("samples", nargs="+")
    samples = parser.parse_args().samples
    tails = " | ".join(f"With {factor} times the median's hits" for factor in FACTORS)
    print(f"| Sample | {tails} | Accuracy [%] | Rejection at 99% | at 99.5% |\n|---|--:|--:|--:|--:|--:|")
    for sample in samples:
        name, paths = sample.split("=")
        files = paths.split(",")
        ratios, figures = hits_over_median(files), evaluation(files)
        cells = [f"{(ratios > factor).sum():,} of {len(ratios):,}" for factor in FACTORS]
        accuracy = figures["two_class_accuracy"]
        cells.append(f"{100 * accuracy['value']:.2f} ± {50 * (accuracy['high'] - accuracy['low']):.2f}")
        rejections = [point["rejection"] for point in figures["working_points"] if point["efficiency"] >= 0.99]
        cells += [f"{rejection['value']:,.0f} ({rejection['passed']})" for rejection in rejections]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
