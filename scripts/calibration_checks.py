"""Remakes the figures of docs/calibration.md: the MIPs against the simulated gains, and the electrons' resolution.

    python scripts/calibration_checks.py FOLDER

It needs caloscope and Geant4 on the path, and what examples/raw_run.py needs. It takes about ten CPU-minutes.
"""

import os
import subprocess
import sys
from pathlib import Path

import awkward as ak
import numpy as np
import pandas as pd

ROOT = Path(__file__).resolve().parents[1]
UNCALIBRATED = ROOT / "examples/ahcal-uncalibrated.toml"
RAW = "--detector ahcal-beam --columns energy=Hit_ADC"
COUNTS_PER_MEV = 700
THRESHOLD = 0.2305
CEPC_RESPONSE = (
    '[response]\nphotoelectrons_per_mip = 17\nnoise = "0.04 MeV"\ngain_spread = "15%"\ndead_fraction = "3%"\n'
)


def make(output: str, command: str) -> str:
    """Runs a command unless its output is there."""
    if not Path(output).exists():
        program = [sys.executable, ROOT / "examples/raw_run.py"] if command.startswith("gains") else ["caloscope"]
        subprocess.run([*map(str, program), *command.split(), "-o", output], check=True, stdout=subprocess.DEVNULL)
    return output


def judge(name: str, table: pd.DataFrame, truth: pd.DataFrame, scale: float = 1) -> None:
    full = table[(table.status == "fitted") & (table.tracks >= 500)]
    due = scale * truth.mip[full.index]
    offsets, pulls = 100 * (full.mip / due - 1), (full.mip - due) / full.mip_error
    is_dead, is_found = truth.status[table.index] == "dead", table.status.isin(["dead", "hot"])
    # A channel is in the beam if most of those in line with it, two before and two behind, have 200 tracks.
    lines = table.groupby(["x", "y"]).tracks.transform(lambda line: line.rolling(5, 1, center=True).median())
    in_beam = is_dead & (lines >= 200)
    print(
        f"{name}: {len(full)} channels, median {full.tracks.median():.0f} tracks, mean {offsets.mean():+.1f}%, "
        f"RMS {np.sqrt(np.mean(offsets**2)):.1f}%, pulls {pulls.mean():+.2f} and {pulls.std():.2f} wide; "
        f"{(in_beam & is_found).sum()} of {in_beam.sum()} dead in the beam found, {(is_found & ~is_dead).sum()} wrongly"
    )


def muons(name: str, detector: object, options: str) -> None:
    make(
        f"{name}.parquet",
        f"simulate --detector {detector} --particle mu- {options} --true-calibration gains-{name}.csv",
    )


def electrons(energy: str, events: int, method: str = "") -> None:
    """The ideal detector has other showers. The true gains are applied to the same ones as the calibration."""
    beam = f"--particle e- --energy {energy} --events {events} --seed 5 {method}"
    stem = energy + method
    ideal = make(f"ideal-{stem}.parquet", f"simulate --detector even.toml {beam}")
    spread = make(f"spread-{stem}.parquet", f"simulate --detector spread.toml {beam}")
    raw = make(f"raw-{stem}.root", f"gains-straight.csv {spread}")
    files = {
        "ideal": ideal,
        "uncalibrated": spread,
        "calibrated": make(f"calibrated-{stem}.parquet", f"convert {raw} {RAW} --calibration straight.csv"),
        "true gains": make(f"true-{stem}.parquet", f"convert {spread} --calibration gains-straight.csv"),
    }
    for name, file in files.items():
        hits = ak.from_parquet(file).energy
        sums = np.asarray(ak.sum(hits[hits >= THRESHOLD], axis=1))
        width = 100 * sums.std() / sums.mean()
        error = width * np.sqrt((np.mean((sums - sums.mean()) ** 4) / sums.var() ** 2 - 1) / (4 * events))
        print(f"{events} electrons of {energy} {method}, {name}: {sums.mean():.1f} MeV, {width:.2f} ± {error:.2f}%")


def main() -> None:
    text = UNCALIBRATED.read_text()
    Path("spread.toml").write_text(text)
    Path("even.toml").write_text(text.replace('"15%"', '"0%"'))
    Path("cepc.toml").write_text((ROOT / "crates/core/detectors/cepc.toml").read_text() + CEPC_RESPONSE)

    muons("straight", "spread.toml", "--energy 10GeV --beam half_width=120.9mm --events 21000 --seed 11")
    make("muons.root", "gains-straight.csv straight.parquet")
    make("noise.root", "gains-straight.csv --noise 300")
    table = make("straight.csv", f"calibrate muons.root noise.root {RAW}")
    judge("10 GeV, in ADC counts", pd.read_csv(table), pd.read_csv("gains-straight.csv"), COUNTS_PER_MEV)
    for name, detector, options in [
        ("energetic", "spread.toml", "--energy 100GeV --events 2500"),
        ("inclined", "spread.toml", "--energy 10GeV --beam x=-250mm,angle=25deg,azimuth=0deg --events 4000"),
        ("cepc", "cepc.toml", "--energy 10GeV --beam half_width=22mm --events 6000"),
    ]:
        muons(name, detector, f"{options} --seed 12")
        table, truth = pd.read_csv(make(f"{name}.csv", f"calibrate {name}.parquet")), pd.read_csv(f"gains-{name}.csv")
        parts = {"ecal": table[table.layer < 32], "hcal": table[table.layer >= 32]} if name == "cepc" else {"": table}
        for part, own in parts.items():
            judge(f"{name} {part}", own, truth)
    electrons("10GeV", 1500)
    electrons("40GeV", 400)
    electrons("10GeV", 20000, "--fast")


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir(exist_ok=True)
    os.chdir(sys.argv[1])
    main()
