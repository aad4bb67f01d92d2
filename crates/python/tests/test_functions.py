"""The functions take the commands' options, and give the commands' results."""

import inspect
import json
import os
import re
import shutil
import subprocess
import sys

import caloscope
import numpy as np
import pytest

FUNCTIONS = "simulate inspect calibrate display variables compare train identify cluster evaluate study export".split()
#: `export` takes the built-in models by name, and these functions return what the command writes.
LEFT_OUT = {"export": {"builtin"}, "variables": {"output"}, "identify": {"output"}, "cluster": {"output"}}


def command(*arguments):
    words = [sys.executable, "-m", "caloscope", *map(str, arguments)]
    return subprocess.run(words, check=True, capture_output=True, text=True).stdout


@pytest.mark.parametrize("name", FUNCTIONS)
def test_every_option_is_a_keyword(name):
    flags = re.findall(r"^ {2,6}(?:-\w, )?--([a-z-]+)", command(name, "-h"), re.MULTILINE)
    options = {flag.replace("-", "_") for flag in flags} - {"help", "json"} - LEFT_OUT.get(name, set())
    parameters = inspect.signature(getattr(caloscope, name)).parameters
    assert len(options) > 5 and options - {keyword.rstrip("_") for keyword in parameters} == set()
    assert all(parameter.kind != parameter.VAR_KEYWORD for parameter in parameters.values())


def test_inspect_and_compare_give_the_commands_figures(showers, data, tmp_path):
    assert caloscope.inspect(showers).figures == json.loads(command("inspect", showers, "--json"))
    assert str(caloscope.inspect(showers)) == command("inspect", showers).rstrip()
    with pytest.raises(ValueError, match=r'columns="x=NAME(?s:.*)Not read +u\[\]'):
        caloscope.inspect({"u": [[1.0], []], "energy": [[1.0], []]})

    events = caloscope.read(showers)[:400]
    brighter = events[200:]
    brighter["energy"] = brighter.energy * 1.5
    report = caloscope.compare(events[:200], brighter, tmp_path / "report", label="Our test beam")
    assert "Our test beam" in report.page and "Ours" in caloscope.display(events, label="Ours").svg
    assert report.figures["auc"][0]["value"] > 0.7
    assert report.page == (tmp_path / "report/index.html").read_text(encoding="utf-8")


def test_errors_have_the_type_of_their_cause(showers, crystals, tmp_path):
    (tmp_path / "cut.safetensors").write_text("{}")
    with pytest.raises(caloscope.DamagedFileError):
        caloscope.Model(tmp_path / "cut.safetensors")
    with pytest.raises(FileExistsError, match="Add force=True"):
        caloscope.train(showers, "bdt", tmp_path / "cut.safetensors")
    with pytest.raises(caloscope.WrongDetectorError):
        caloscope.identify(caloscope.read(crystals))
    with pytest.raises(caloscope.WrongTaskError):
        caloscope.Model("compact").cluster(crystals)
    output = tmp_path / "model.safetensors"
    for keyword, call in {
        "batch": lambda: caloscope.train(showers, "bdt", output, batch=np.int64(8)),
        "no_shortcuts": lambda: caloscope.train(showers, "compact", output, no_shortcuts=True),
        "rate": lambda: caloscope.train(showers, "compact", output, rate=np.nan),
        "units": lambda: caloscope.read(showers, units="furlong"),
        "columns": lambda: caloscope.read(showers, columns="x"),
        "partition": lambda: caloscope.study("clustering-quick", tmp_path / "out", dry_run=True, partition="long"),
        "memory": lambda: caloscope.study("clustering-quick", tmp_path / "out", dry_run=True, on="slurm", memory="3"),
    }.items():
        with pytest.raises(caloscope.SettingError, match=f"`{keyword}`") as caught:
            call()
        assert caught.value.name == keyword


def test_events_may_be_named_and_a_model_fine_tuned(showers, tmp_path):
    events = caloscope.read(showers)[::9]
    trained = caloscope.train(events=events, model="compact", output=tmp_path / "a.safetensors", epochs=2, width=6)
    model = caloscope.Model(tmp_path / "a.safetensors")
    tuned = caloscope.train(events, None, tmp_path / "b.safetensors", from_=model, epochs=1)
    assert len(trained["history"]) == 2 and tuned["parameters"] == trained["parameters"] == model.parameters


@pytest.mark.skipif(not shutil.which("geant4-config"), reason="it needs Geant4")
def test_simulation_and_training_on_mixed_events(showers, tmp_path, monkeypatch):
    # The Rust tests have left this library there.
    target = os.environ.get("CARGO_TARGET_DIR", showers.parents[3] / "target")
    monkeypatch.setenv("CALOSCOPE_CACHE", os.path.abspath(f"{target}/tmp/cache"))
    # Soft photons on a small wall make the library of showers quick to build.
    wall = (showers.parents[2] / "core/detectors/bgo.toml").read_text()
    (tmp_path / "wall.toml").write_text(wall.replace("29", "5").replace("200 MeV", "2 MeV"))
    mixing = {"detector": tmp_path / "wall.toml", "epochs": 1, "width": 4, "depth": 0}
    assert (
        caloscope.train(None, "heatmap", tmp_path / "m.safetensors", events=4000, **mixing)["training_events"] == 4000
    )
    beam = {"particle": ["e-", "mu-"], "energy": "1GeV", "beam": {"x": "200mm"}}
    assert caloscope.simulate("ahcal", 2, tmp_path / "showers.parquet", **beam)["events"] == 4
    events = caloscope.read(tmp_path / "showers.parquet")
    assert events.pdg.tolist().count(13) == 2 and np.mean(events.x) > 100
    caloscope.simulate("bgo", 20, tmp_path / "few.parquet", multiplicity=[1, 3], energy="flat:5MeV..20MeV")
    assert {len(photons) for photons in caloscope.read(tmp_path / "few.parquet").true_energy} == {1, 3}


def test_own_branches_cut_label_and_travel_with_their_events(showers):
    events = caloscope.read(showers)[:200]
    run = {name: events[name] for name in ("x", "y", "z", "energy")}
    run |= {"Cherenkov": np.asarray(events.pdg == 11), "Stamp": 1.8e9 + 0.25 * np.arange(200)}
    tags = {"columns": {"class": "Cherenkov"}, "class_names": {1: "electron", 0: "pion"}}
    late = caloscope.read(run, where="Stamp > 1800000025", **tags)
    assert late.Stamp.tolist() == run["Stamp"][101:].tolist() and late["class"].tolist()[:2] == ["pion", "electron"]

    cut = {"keep": "pion", "efficiency": "99%"}
    kept, flags = caloscope.identify(run, **cut), caloscope.identify(run, flag=True, **cut)["pass"]
    assert kept.Stamp.tolist() == run["Stamp"][np.asarray(flags) == 1].tolist()
    report = caloscope.compare(showers, run, reading_a={"where": "pdg == -211 and event < 400"}, **cut)
    assert report.figures["groups"][0]["events"][1] == len(kept)


def test_a_calibration_undoes_another_scale(showers, tmp_path):
    events = caloscope.read(showers)
    random = np.random.default_rng(1)
    signals = 300 * random.normal(1 + 0.15 * random.exponential(size=(100, 40)), 0.2).clip(0.4)
    middle = np.full((100, 40), 20.15)
    muons = {"x": middle, "y": middle, "z": np.tile(30.0 * np.arange(40), (100, 1)), "energy": signals}
    report = caloscope.calibrate(muons, tmp_path / "table.csv", detector="ahcal")
    section = report.figures["sections"][0]
    assert section["fitted"] == 40 and 290 < section["mip"] < 350 and "<svg" in report.page

    raw = {name: events[name] for name in "xyz"} | {"energy": events.energy * section["mip"] / 0.461}
    calibrated = caloscope.read(raw, detector="ahcal", calibration=tmp_path / "table.csv")
    assert np.sum(calibrated.energy) == pytest.approx(np.sum(events.energy), rel=0.02)
