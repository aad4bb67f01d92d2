"""Trains models in f32 and in bf16 with several seeds, and prints how well each does on the test events.

    python scripts/precision_accuracy.py EVENTS.parquet MODEL... [--seeds 3] -- OPTIONS OF TRAIN

Each figure is a mean over the seeds, with its standard error. It needs a CPU with bf16, and a release build.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

PRECISIONS = ["f32", "bf16"]


def run(*command: object) -> Any:
    words = [str(word) for word in (*command, "--json")]
    return json.loads(subprocess.run(words, check=True, stdout=subprocess.PIPE).stdout)


def figures(trained: Any, evaluated: Any) -> dict[str, float]:
    found = {"validation loss": trained["history"][trained["best_epoch"] - 1]["validation_loss"]}
    if "accuracy" in evaluated:
        return found | {"accuracy [%]": 100 * evaluated["accuracy"]["value"]}
    matches = evaluated["one_to_one"]
    return found | {
        "efficiency [%]": 100 * matches["efficiency"]["value"],
        "σx [mm]": matches["x"]["sigma"]["value"],
        "σE [MeV]": matches["energy"]["sigma"]["value"],
    }


def mean_with_error(values: list[float]) -> str:
    return f"{statistics.mean(values):.4g} ± {statistics.stdev(values) / len(values) ** 0.5:.2g}"


def main() -> None:
    own = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("events", type=Path)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--seeds", type=int, default=3, choices=range(2, 100), metavar="N")
    parser.add_argument("--binary", type=Path, default=Path(__file__).parents[1] / "target/release/caloscope")
    options = parser.parse_args(sys.argv[1:own])
    binary = options.binary.resolve()
    print("| Model | | f32 | bf16 |\n|---|---|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        file, report = Path(folder) / "model.safetensors", Path(folder) / "report"

        def trial(model: str, precision: str, seed: int) -> dict[str, float]:
            settings = ["--model", model, "--precision", precision, "--seed", seed, *sys.argv[own + 1 :]]
            trained = run(binary, "train", options.events, *settings, "-o", file, "--force")
            evaluation = run(binary, "evaluate", options.events, "--model", file, "-o", report, "--force")
            return figures(trained, evaluation["models"][0])

        for model in options.models:
            trials = [[trial(model, p, seed) for seed in range(1, options.seeds + 1)] for p in PRECISIONS]
            for name in trials[0][0]:
                cells = (mean_with_error([seed[name] for seed in seeds]) for seeds in trials)
                print(f"| `{model}` | {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
