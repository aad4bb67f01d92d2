"""Turns simulated events into a raw test-beam run, for practice: ADC counts on pedestals, and a Cherenkov counter.

    python raw_run.py gains.csv electrons.parquet pions.parquet -o run.root
    python raw_run.py gains.csv --noise 300 -o noise.root

gains.csv is from `caloscope simulate --true-calibration`. The events of all files are shuffled together. A channel's
true MIP is 700 times its `mip` in gains.csv. It needs uproot, awkward, pandas and pyarrow.
"""

import argparse

import awkward as ak
import numpy as np
import pandas as pd
import uproot

COUNTS_PER_MEV = 700
#: In ADC counts: the mean and the spread of the pedestals, and the noise of ahcal-beam.
PEDESTAL, PEDESTAL_SPREAD, NOISE = 400, 40, 0.06 * COUNTS_PER_MEV
#: The shares of electrons, and of all other particles, that fire the Cherenkov counter.
EFFICIENCY, ACCIDENTALS = 0.95, 0.02


def places(hits):
    return pd.MultiIndex.from_arrays([np.round(np.asarray(hits[axis], np.float32), 1) for axis in "xyz"])


def beam_run(channels, files, random):
    events = ak.concatenate([ak.from_parquet(file)[["pdg", "beam_energy", "x", "y", "z", "energy"]] for file in files])
    events = events[random.permutation(len(events))]
    hits = {name: np.asarray(ak.flatten(events[name])) for name in ("x", "y", "z", "energy")}
    pedestals = channels["pedestal"].set_axis(places(channels)).loc[places(hits)].to_numpy()
    hits["counts"] = pedestals + COUNTS_PER_MEV * hits["energy"]
    pdg = np.asarray(events["pdg"])
    fires = random.random(len(events)) < np.where(abs(pdg) == 11, EFFICIENCY, ACCIDENTALS)
    return branches(hits, np.asarray(ak.num(events["x"]))) | {
        "Beam_Energy": np.asarray(events["beam_energy"]),
        "Cherenkov": fires.astype(np.int32),
        "Event_Time": 1.8e9 + np.cumsum(random.exponential(1e-3, len(events))),
        "True_PDG": pdg.astype(np.int32),
    }


def noise_run(channels, triggers, random):
    """Each trigger reads every channel that works."""
    working = channels[channels["status"] == "ok"]
    hits = {name: np.tile(working[name], triggers) for name in ("x", "y", "z", "pedestal")}
    hits["counts"] = random.normal(hits["pedestal"], NOISE)
    return branches(hits, np.full(triggers, len(working)))


def branches(hits, lengths):
    lists = {f"Hit_{axis.upper()}": hits[axis].astype(np.float32) for axis in "xyz"}
    lists["Hit_ADC"] = np.round(hits["counts"]).astype(np.int32)
    return {name: ak.unflatten(values, lengths) for name, values in lists.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("gains")
    parser.add_argument("files", nargs="*", help="simulated events, in Parquet")
    parser.add_argument("--noise", type=int, metavar="N", help="write so many noise triggers instead")
    parser.add_argument("-o", "--output", required=True)
    options = parser.parse_args()
    if bool(options.files) == bool(options.noise):
        parser.error("give either files of events or --noise")

    channels = pd.read_csv(options.gains)
    # The pedestals have a seed of their own, so that all runs share them.
    channels["pedestal"] = np.random.default_rng(1).normal(PEDESTAL, PEDESTAL_SPREAD, len(channels))
    random = np.random.default_rng(2)
    run = noise_run(channels, options.noise, random) if options.noise else beam_run(channels, options.files, random)
    with uproot.recreate(options.output) as file:
        tree = file.mktree("Raw_Hit", {name: ak.Array(values).type.content for name, values in run.items()})
        basket = 50 if options.noise else 2000
        for start in range(0, len(run["Hit_X"]), basket):
            tree.extend({name: values[start : start + basket] for name, values in run.items()})
    print(f"Wrote {len(run['Hit_X'])} events to {options.output}")


if __name__ == "__main__":
    main()
