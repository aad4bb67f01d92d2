"""Energies from Python, and the same from ONNX Runtime, for each family of models."""

import awkward as ak
import caloscope
import numpy as np
import pytest
from test_export import awkward_events, export, images

COLUMNS = ["energy", "energy_error", "out_of_range"]


@pytest.fixture
def spectrum(showers):
    """The bundled showers, stretched to fill the energies between theirs."""
    events = caloscope.read(showers)
    factors = 6 ** np.random.default_rng(1).random(len(events))
    events["energy"] = events.energy * factors
    events["beam_energy"] = events.beam_energy * factors
    return events


def table(measured):
    return np.column_stack([ak.fill_none(measured[name], 0).to_numpy() for name in COLUMNS])


def test_one_event_gets_what_its_sample_gets(showers):
    events = caloscope.read(showers)[:5]
    model = caloscope.Model("energy")
    alone = model.measure_event(events.x[3], events.y[3], events.z[3], events.energy[3])
    np.testing.assert_allclose([alone[name] for name in COLUMNS], table(model.measure(events))[3], rtol=1e-4)
    assert abs(alone["energy"] - events.beam_energy[3]) < 4 * alone["energy_error"]
    report = caloscope.evaluate(events=showers, task="measure")
    assert report.figures["models"][0]["particles"]["pion"]["core_fit"]["stochastic"]["value"] < 0.5


@pytest.mark.parametrize("name", ["energy", "sum", "compensation", "lenet"])
def test_onnx_gives_the_same_energies(name, showers, spectrum, tmp_path):
    model = name
    if name != "energy":
        model = tmp_path / "model.safetensors"
        caloscope.train(spectrum, name, model, task="measure", detector="ahcal", epochs=1 if name == "lenet" else None)
    events = awkward_events(showers)
    (found,) = export(model, tmp_path / "model.onnx").run(None, {"energies": images(events, (40, 18, 18), 40.3)})
    np.testing.assert_allclose(found, table(caloscope.measure(events, model)), rtol=1e-4)


def test_onnx_gives_the_same_energies_for_trees(showers, spectrum, tmp_path):
    model = tmp_path / "model.safetensors"
    caloscope.train(spectrum, "bdt", model, task="measure", detector="ahcal", epochs=40)
    variables = caloscope.variables(showers)
    values = np.column_stack([variables[name].to_numpy() for name in variables.fields if name != "event"])
    (found,) = export(model, tmp_path / "model.onnx").run(None, {"variables": values.astype(np.float32)})
    np.testing.assert_allclose(found, table(caloscope.measure(showers, model)), rtol=1e-4)
