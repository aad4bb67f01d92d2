"""Runs the commands and snippets of the README and docs as they are written, each page in a folder of its own.

    python scripts/manual.py FOLDER [PAGE...] [--skip PATTERN]

It needs Geant4, ROOT's `root`, and a Python with caloscope, h5py, matplotlib, onnxruntime, pandas and uproot, all on
the PATH; and onnxruntime-cpp in CONDA_PREFIX. `--skip 'quick|--fast|--detector (bgo|padme)'` leaves out what takes
minutes. A file that a page takes for the reader's own is made when a command first names it.

A `text` block right after a snippet is that snippet's output. Lines of it that did not come are listed as "differs".
That is no failure, since another CPU or Geant4 changes some digits.
"""

import argparse
import re
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import awkward as ak
import caloscope
import numpy as np
import pandas as pd
import uproot

ROOT = Path(__file__).resolve().parents[1]
ASSETS = ROOT / "crates/caloscope/assets"
SHOWERS, CRYSTALS = ASSETS / "showers.parquet", ASSETS / "crystals.parquet"
# These build or install, take a farm, a GPU or hours, or need an idle machine.
ELSEWHERE = r"^(cargo|conda|pip|python scripts/)|--on |--device |study (identification|clustering|four-classes) "
SNIPPET_AND_OUTPUT = re.compile(r"```(\w+)\n(.*?)```(?:\s*```text\n(.*?)```)?", re.DOTALL)
# A word that could name an input.
FILE_NAME = re.compile(r"(?<!-o )(?<![\w./-])[\w.]+")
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


def run_with_branches(path: Path) -> None:
    events = ak.from_parquet(SHOWERS)
    events = events[events.beam_energy == 5000]
    numbers = np.arange(len(events))
    branches = {f"Hit_{name.title()}": ak.drop_none(events[name]) for name in ("x", "y", "z", "energy")}
    own = {"Cherenkov": np.asarray(events.pdg == 11, int), "Trigger": 1 + numbers % 3, "Event_Time": 1.8e9 + numbers}
    with uproot.recreate(path) as file:
        types = dict.fromkeys(branches, "var * float64") | {name: values.dtype for name, values in own.items()}
        file.mktree("Calib_Hit", types).extend(branches | own)


def rows(path: Path, columns: dict[str, str]) -> pd.DataFrame:
    events = ak.from_parquet(path)
    return ak.to_dataframe(ak.zip({new: events[old] for new, old in ({"event": "event"} | columns).items()}))


def in_other_units(path: Path) -> None:
    hits = rows(SHOWERS, {"x": "x", "y": "y", "z": "z", "Charge": "energy"})
    hits[["x", "y", "z", "Charge"]] /= [10, 10, 10, MIP_MEV]
    hits.to_csv(path, index=False)


FILES: dict[str, Callable[[Path], object]] = {
    "showers.parquet": lambda path: shutil.copy(SHOWERS, path),
    "crystals.parquet": lambda path: shutil.copy(CRYSTALS, path),
    "crystals.npz": made_by("convert", CRYSTALS),
    "photons.csv": lambda path: rows(CRYSTALS, {n: f"true_{n}" for n in ("x", "y", "energy")}).to_csv(
        path, index=False
    ),
    "run7.root": beam_file(-211),
    "run8.root": beam_file(11),
    "run9.root": run_with_branches,
    "run7.csv": in_other_units,
    "pytorch.npy": lambda path: np.save(path, caloscope.identify(SHOWERS, library="np")["p_pion"]),
    "resnet.safetensors": made_by("train", SHOWERS, "--model", "resnet", "--epochs", 1),
    "bdt.safetensors": made_by("train", SHOWERS, "--model", "bdt"),
    "report": made_by("evaluate", SHOWERS),
    "examples": lambda path: path.symlink_to(ROOT / "examples"),
}


def run(command: list[str], text: str, folder: Path) -> str | None:
    """Gives what it printed, or None if it failed."""
    for name in FILE_NAME.findall(text):
        if name in FILES and not (folder / name).exists():
            FILES[name](folder / name)
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    has_failed = result.returncode != 0 or "Error in <" in result.stderr
    print("FAILED " if has_failed else "ran    ", text.splitlines()[0], result.stderr if has_failed else "", flush=True)
    return None if has_failed else result.stderr + result.stdout


def commands_of(language: str, text: str, folder: Path) -> list[tuple[list[str], str]]:
    """Each with the text that it runs."""
    if language == "python":
        return [([sys.executable, "-c", text], text)]
    if language == "cpp":
        # ROOT exits with the last value.
        (folder / "snippet.C").write_text(f"{{\n{text}0;\n}}\n")
        return [(["root", "-l", "-b", "-q", "snippet.C"], text)]
    if language == "sh":
        return [(["bash", "-c", line], line) for line in text.replace("\\\n", "").splitlines() if line]
    return []


def list_differences(shown: str, printed: str) -> None:
    printed_lines = {line.rstrip() for line in printed.splitlines()}
    for line in shown.splitlines():
        if line and "..." not in line and line not in printed_lines:
            print("differs", line)


def check(page: Path, folder: Path, skipped: str) -> bool:
    blocks = SNIPPET_AND_OUTPUT.findall(page.read_text())
    for language, text, _ in blocks:
        if language == "toml" and (name := re.match(r"# (\w+\.toml)", text)):
            (folder / name[1]).write_text(text)
    has_passed = True
    # The outputs of skipped commands, which later commands cannot have.
    missing: set[str] = set()
    for language, text, shown in blocks:
        outputs = []
        for command, source in commands_of(language, text, folder):
            if re.search(skipped, source) or missing & set(FILE_NAME.findall(source)):
                missing |= set(re.findall(r"-o (\S+)", source)) - FILES.keys()
                print("skipped", source.splitlines()[0])
            else:
                outputs.append(run(command, source, folder))
        if None in outputs:
            has_passed = False
        elif outputs:
            list_differences(shown, "".join(filter(None, outputs)))
    return has_passed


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
