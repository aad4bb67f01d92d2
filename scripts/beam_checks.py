"""Measures what docs/accuracy.md says of the built-in classifier in a beam test.

    python scripts/beam_checks.py FOLDER [--only range,composition,tags,one-gev]

It needs Geant4, and `caloscope` on the PATH. The events stay in FOLDER, so a second run takes only two minutes.
"""

import argparse
import json
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

import awkward as ak
import numpy as np

PARTICLES = {"electron": "e-", "muon": "mu-", "pion": "pi-"}
PDG = {"electron": 11, "muon": 13, "pion": -211}
# The z of ahcal's last layer, in mm.
LAST_LAYER = 1170
MIXES = 200
EVENTS_IN_MIX = 5000


class Checks:
    def __init__(self, folder: Path, model: str) -> None:
        self.folder = folder
        self.model = model
        self.random = np.random.default_rng(1)

    def run(self, command: str) -> dict[str, Any]:
        """A refusal comes back as `error`."""
        arguments = ["caloscope", *command.split(), "--json", "--force"]
        done = subprocess.run(arguments, cwd=self.folder, capture_output=True, text=True, check=False)
        return json.loads(done.stdout) if done.returncode == 0 else {"error": done.stderr.strip()}

    def simulated(self, options: str) -> ak.Array:
        path = self.folder / ("".join(letter if letter.isalnum() else "_" for letter in options) + ".parquet")
        if not path.exists():
            summary = self.run(f"simulate --detector ahcal {options} -o {path.name}")
            if "error" in summary:
                raise SystemExit(summary["error"])
        return ak.from_parquet(path)

    def write(self, events: ak.Array, name: str, **columns: Any) -> str:
        hits = {field: events[field] for field in ("x", "y", "z", "energy")}
        table = ak.Array({"event": np.arange(len(events))} | hits | columns)
        ak.to_parquet(table, self.folder / name, compression=None, extensionarray=False)
        return f"{name} --detector ahcal"

    def identify(self, file: str, model: str | None = None) -> tuple[dict[str, Any], ak.Array | None]:
        summary = self.run(f"identify {file} --model {model or self.model} -o scores.parquet")
        return summary, None if "error" in summary else ak.from_parquet(self.folder / "scores.parquet")

    def range(self) -> None:
        print("Per cent of 500 full events that are right or flagged, and in brackets flagged:")
        changes: dict[str, Callable[[ak.Array], ak.Array]] = {
            "as it is": lambda events: events,
            "z reversed": lambda events: ak.with_field(events, LAST_LAYER - events.z, "z"),
            "37 times": lambda events: ak.with_field(events, 37 * events.energy, "energy"),
            "a quarter": lambda events: ak.with_field(events, events.energy / 4, "energy"),
        }
        for energy in ("1GeV", "10GeV"):
            for name, particle in PARTICLES.items():
                events = self.simulated(f"--particle {particle} --energy {energy} --events 500 --seed 21")
                # Behind ordinary events, the checks of a whole run pass, and each event must be flagged by itself.
                ordinary = ak.concatenate([events] * 9)
                for change, changed in changes.items():
                    _, alone = self.identify(self.write(changed(events), "changed.parquet") + " --units MeV,mm")
                    _, scores = self.identify(self.write(ak.concatenate([ordinary, changed(events)]), "few.parquet"))
                    found = "refused" if scores is None else right_or_flagged(scores[len(ordinary) :], name)
                    of_run = "refused" if alone is None else right_or_flagged(alone, name)
                    print(f"  {energy:6}{name:10}{change:12} as a run: {of_run:16} among others: {found}")

    def composition(self) -> None:
        print(f"Of {MIXES} mixes of {EVENTS_IN_MIX} fast events, the per cent with the true share in the interval:")
        beams = ["2GeV", "10GeV", "10GeV --beam angle=20deg", "40GeV"]
        covered: dict[str, list[bool]] = {}
        for beam in beams:
            pools = [
                self.simulated(f"--particle {particle} --energy {beam} --events 20000 --fast --seed 22")
                for particle in PARTICLES.values()
            ]
            pulls, energies, good = [], [], 0
            for mix in range(MIXES // len(beams)):
                shares = self.random.dirichlet([2, 1, 3]) * [1, mix % 4 > 0, 1]
                shares /= shares.sum()
                counts = self.random.multinomial(EVENTS_IN_MIX, shares)
                drawn = [
                    pool[self.random.choice(len(pool), count, replace=False)]
                    for pool, count in zip(pools, counts, strict=True)
                ]
                summary, _ = self.identify(self.write(ak.concatenate(drawn), "mix.parquet"))
                found = summary["composition"]
                for name, share in [*zip(PARTICLES, shares, strict=True), ("other", 0.0)]:
                    key = name if share > 0 else f"{name} at zero"
                    covered.setdefault(key, []).append(found[name]["low"] <= share <= found[name]["high"])
                pulls.append(
                    [
                        found[name]["value"] - count / EVENTS_IN_MIX
                        for name, count in zip(PARTICLES, counts, strict=True)
                    ]
                )
                energies.append(summary["composition_fit"]["beam_energy"] or np.nan)
                good += summary["composition_fit"]["is_good"]
            bias = np.round(100 * np.mean(pulls, axis=0), 2)
            print(f"  {beam}: bias {bias} points, at {np.nanmedian(energies) / 1e3:.1f} GeV, {good} good fits")
        for key, inside in sorted(covered.items()):
            print(f"  {key}: {100 * np.mean(inside):.0f} of {len(inside)} mixes")

    def tags(self) -> None:
        print("Of 1,500 full events of each class at 5 GeV, --keep pion at 99% passes:")
        beam = "--particle e-,pi-,mu- --energy 5GeV"
        tuning = self.simulated(f"{beam} --events 1500 --seed 23")
        has_light = self.random.random(len(tuning)) < np.where(ak.to_numpy(tuning.pdg) == PDG["electron"], 0.95, 0.02)
        tagged = self.write(tuning, "tagged.parquet", cherenkov=has_light.astype(np.int32))
        labels = "--columns class=cherenkov --class-names 1=electron,0=pion"
        test = self.simulated(f"{beam} --events 1500 --seed 24")
        test_file = self.write(test, "test.parquet", pdg=test.pdg)
        for options in (None, "", "--mistag electron=5%,pion=2%", "--working-points-only"):
            if options is not None:
                trained = self.run(f"train {tagged} {labels} --from {self.model} {options} -o tuned.safetensors")
                if "error" in trained:
                    raise SystemExit(trained["error"])
            model = self.model if options is None else "tuned.safetensors"
            kept = self.run(f"identify {test_file} --model {model} --keep pion --efficiency 99% -o kept.parquet")
            title = "untuned" if options is None else f"--from {options}"
            print(f"  {title}:", {name: passed for name, (passed, _) in kept["by_class"].items()})

    def one_gev(self) -> None:
        print("Per cent of errors on 3,000 full events of each class at 1 GeV:")
        beam = "--particle e-,pi-,mu- --energy 1GeV"
        training = self.simulated(f"{beam} --events 20000 --seed 25")
        own = self.write(training, "one.parquet", pdg=training.pdg)
        self.run(f"train {own} --model compact --split 9:1:0 -o one.safetensors")
        test = self.simulated(f"{beam} --events 3000 --seed 26")
        for title, model in [("the model", self.model), ("one trained on 60,000 of those", "one.safetensors")]:
            _, scores = self.identify(self.write(test, "test.parquet"), model)
            assert scores is not None
            errors = {
                name: 100 * np.mean(ak.to_numpy((scores["class"] != name)[test.pdg == pdg]))
                for name, pdg in PDG.items()
            }
            print(
                f"  {title}: {np.mean(list(errors.values())):.2f}",
                {name: f"{error:.2f}" for name, error in errors.items()},
            )


def right_or_flagged(scores: ak.Array, name: str) -> str:
    flagged = ak.to_numpy(scores.out_of_range == 1)
    return f"{100 * np.mean(flagged | ak.to_numpy(scores['class'] == name)):.1f} ({100 * np.mean(flagged):.1f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", default="compact", help="a built-in model, or a model's absolute path")
    parser.add_argument("--only", default="range,composition,tags,one-gev")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    checks = Checks(arguments.folder, arguments.model)
    for name in arguments.only.split(","):
        getattr(checks, name.replace("-", "_"))()


if __name__ == "__main__":
    main()
