"""Trains every classifier on 4,000 events with no option but its name, and prints the table of docs/accuracy.md.

    python scripts/default_recipes.py FOLDER [--seeds 3] [--test FILE] [MODEL...]

The events are fast electrons and pions at the identification paper's eight energies, and so are the 8,000 of the test.
It needs Geant4, and `caloscope` on the PATH. Events and models stay in FOLDER for the next run.
"""

import argparse
import json
import resource
import subprocess
from pathlib import Path
from typing import Any

MODELS = ["bdt", "compact", "lenet", "alexnet", "resnet", "dgcnn", "gravnet", "dgres"]
BEAM = "--detector ahcal --particle e-,pi- --energy 5GeV,10GeV,30GeV,50GeV,60GeV,80GeV,100GeV,120GeV --fast"


def caloscope(folder: Path, command: str) -> dict[str, Any]:
    arguments = ["caloscope", *command.split(), "--json", "--force"]
    figures: dict[str, Any] = json.loads(subprocess.run(arguments, cwd=folder, capture_output=True, check=True).stdout)
    return figures


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def training_seconds(folder: Path, model: str, seed: int) -> float:
    record = folder / f"{model}-{seed}.seconds"
    if not record.exists():
        before = cpu_seconds()
        caloscope(folder, f"train training.parquet --model {model} --seed {seed} -o {model}-{seed}.safetensors")
        record.write_text(str(cpu_seconds() - before))
    return float(record.read_text())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("models", nargs="*", default=MODELS)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--test", default="test.parquet", help="other events, by their absolute path")
    options = parser.parse_intermixed_args()
    folder = options.folder
    folder.mkdir(exist_ok=True)
    for name, events, seed in [("training.parquet", 250, 31), ("test.parquet", 500, 32)]:
        if not (folder / name).exists():
            caloscope(folder, f"simulate {BEAM} --events {events} --seed {seed} -o {name}")

    print("| Model | Accuracy of each seed [%] | CPU time [s] |\n|---|---|--:|")
    seeds = range(1, options.seeds + 1)
    for model in options.models:
        seconds = max(training_seconds(folder, model, seed) for seed in seeds)
        files = " ".join(f"--model {model}-{seed}.safetensors" for seed in seeds)
        results = caloscope(folder, f"evaluate {options.test} {files} -o report")["models"]
        accuracies = "; ".join(f"{100 * result['accuracy']['value']:.2f}" for result in results)
        print(f"| `{model}` | {accuracies} | {seconds:.0f} |", flush=True)


if __name__ == "__main__":
    main()
