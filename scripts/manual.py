"""Runs the commands and snippets of the README and docs as they are written, each page in a folder of its own.

    python scripts/manual.py FOLDER [PAGE...] [--skip PATTERN]

It needs Geant4, ROOT's `root`, and a Python with caloscope, h5py, matplotlib, pandas and uproot, all on the PATH; and
onnxruntime-cpp in CONDA_PREFIX.
A file that a page takes for the reader's own is made when a command first names it.
"""

import argparse
import re
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import awkward as ak
import pandas as pd
import uproot

ROOT = Path(__file__).resolve().parents[1]
ASSETS = ROOT / "crates/caloscope/assets"
SHOWERS, CRYSTALS = ASSETS / "showers.parquet", ASSETS / "crystals.parquet"
# These build or install, take a farm, or need an idle machine. Other scripts run them.
ELSEWHERE = r"^(cargo|conda|pip|python scripts/)|--on |--device "
MIP_MEV = 0.461


def made_by(*arguments: object) -> Callable[[Path], object]:
    command = ["caloscope", *map(str, arguments), "-o"]
    return lambda path: subprocess.run([*command, path], check=True, capture_output=True)


def beam_file(pdg: int) -> Callable[[Path], object]:
    def write(path: Path) -> None:
        events = ak.from_parquet(SHOWERS)
        events = events[events.pdg == pdg]
        with uproot.recreate(path) as file:
            branches = {f"Hit_{name.title()}": ak.drop_none(events[name]) for name in ("x", "y", "z", "energy")}
            file.mktree("Calib_Hit", dict.fromkeys(branches, "var * float64")).extend(branches)

    return write


def rows(path: Path, columns: dict[str, str]) -> pd.DataFrame:
    events = ak.from_parquet(path)
    return ak.to_dataframe(ak.zip({new: events[old] for new, old in ({"event": "event"} | columns).items()}))


def in_other_units(path: Path) -> None:
    hits = rows(SHOWERS, {"x": "x", "y": "y", "z": "z", "Charge": "energy"})
    hits[["x", "y", "z", "Charge"]] /= [10, 10, 10, MIP_MEV]
    hits.to_csv(path, index=False)


BEAM = ("simulate", "--detector", "ahcal", "--particle", "e-,pi-", "--energy", "5GeV", "--events", 300)
FILES: dict[str, Callable[[Path], object]] = {
    "showers.parquet": lambda path: shutil.copy(SHOWERS, path),
    "crystals.parquet": lambda path: shutil.copy(CRYSTALS, path),
    "crystals.npz": made_by("convert", CRYSTALS),
    "photons.csv": lambda path: rows(CRYSTALS, {n: f"true_{n}" for n in ("x", "y", "energy")}).to_csv(
        path, index=False
    ),
    "run7.root": beam_file(-211),
    "run8.root": beam_file(11),
    "run7.csv": in_other_units,
    "run7.parquet": made_by(*BEAM, "--seed", 7),
    "simulation.parquet": made_by(*BEAM),
    "full.parquet": made_by(*BEAM),
    "fast.parquet": made_by(*BEAM, "--fast", "--seed", 2),
    "resnet.safetensors": made_by("train", SHOWERS, "--model", "resnet", "--epochs", 1),
    "bdt.safetensors": made_by("train", SHOWERS, "--model", "bdt"),
    "report": made_by("evaluate", SHOWERS),
    "examples": lambda path: path.symlink_to(ROOT / "examples"),
}


def run(command: list[str], text: str, folder: Path) -> bool:
    for name in re.findall(r"(?<!-o )(?<![\w./-])[\w.]+", text):
        if name in FILES and not (folder / name).exists():
            FILES[name](folder / name)
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    has_failed = result.returncode != 0 or "Error in <" in result.stderr
    print("FAILED " if has_failed else "ran    ", text.splitlines()[0], result.stderr if has_failed else "", flush=True)
    return not has_failed


def check(page: Path, folder: Path, skipped: str) -> bool:
    blocks, outcomes = re.findall(r"```(\w+)\n(.*?)```", page.read_text(), re.DOTALL), []
    for language, text in blocks:
        if language == "toml" and (name := re.match(r"# (\w+\.toml)", text)):
            (folder / name[1]).write_text(text)
    for language, text in blocks:
        if language == "python":
            outcomes.append(run([sys.executable, "-c", text], text, folder))
        elif language == "cpp":
            # ROOT exits with the last value.
            (folder / "snippet.C").write_text(f"{{\n{text}0;\n}}\n")
            outcomes.append(run(["root", "-l", "-b", "-q", "snippet.C"], text, folder))
        elif language == "sh":
            for line in filter(None, text.replace("\\\n", "").splitlines()):
                if re.search(skipped, line):
                    print("skipped", line)
                else:
                    outcomes.append(run(["bash", "-c", line], line, folder))
    return all(outcomes)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("pages", type=Path, nargs="*", default=[ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))])
    parser.add_argument("--skip", action="append", default=[ELSEWHERE], help="leave out commands that match this too")
    options = parser.parse_args()
    outcomes = []
    for page in options.pages:
        print(f"\n{page.name}")
        (options.folder / page.stem).mkdir(parents=True)
        outcomes.append(check(page, options.folder / page.stem, "|".join(options.skip)))
    return int(not all(outcomes))


if __name__ == "__main__":
    sys.exit(main())
