import csv
import signal
import subprocess
import sys
import threading

import awkward as ak
import caloscope
import numpy as np
import pytest
import uproot


@pytest.mark.parametrize("library", ["ak", "np"])
def test_arrays_from_uproot_get_the_commands_scores(data, tmp_path, library):
    command = [sys.executable, "-m", "caloscope", "identify", data / "cepc_zlib.root", "-o", tmp_path / "scores.csv"]
    subprocess.run(command, check=True)
    rows = list(csv.DictReader((tmp_path / "scores.csv").open()))
    scores = caloscope.identify(uproot.open(data / "cepc_zlib.root")["Calib_Hit"].arrays(library=library))
    assert scores["class"].tolist() == [row["class"] for row in rows]
    assert np.array_equal(scores.p_pion.to_numpy(), np.float32([row["p_pion"] for row in rows]))


def test_images_and_files_give_the_same_variables(data):
    (images,) = np.load(data / "images_x_y_layer.npz").values()
    from_images = caloscope.variables(images, detector="ahcal", axes="x,y,layer")
    from_file = caloscope.variables(data / "hits.csv", detector="ahcal")
    assert len(from_file) == 20
    for name in from_file.fields[1:13]:
        assert np.allclose(from_images[name], from_file[name], rtol=1e-4)


def test_read_events_train_a_model_that_is_judged_on_the_rest(showers, tmp_path):
    events = caloscope.read(showers)
    caloscope.train(events, "bdt", tmp_path / "bdt.safetensors", detector="ahcal", epochs=20)
    report = caloscope.evaluate(events, tmp_path / "bdt.safetensors")
    assert report.figures["events"]["left_out"] + report.figures["events"]["evaluated"] == len(events) == 1200
    assert report.figures["models"][0]["accuracy"]["value"] > 0.9
    assert "&lt;svg" in report._repr_html_()


def test_clusters_carry_the_photons_energy_and_an_event_is_drawn(crystals):
    clusters = caloscope.cluster(crystals, method="local-maxima")
    assert ak.sum(clusters.energy) == pytest.approx(ak.sum(caloscope.read(crystals).true_energy), rel=0.02)
    assert caloscope.display(crystals, 3)._repr_svg_().startswith("<svg")


def test_an_empty_event_keeps_its_row():
    scores = caloscope.identify({"x": [[], [20.15]], "y": [[], [20.15]], "z": [[], [0.0]], "energy": [[], [1.0]]})
    assert scores["class"][0] == "empty" and scores.p_pion[0] is None and scores.p_pion[1] >= 0


def test_faults_are_ordinary_exceptions(showers, tmp_path):
    with pytest.raises(ValueError, match="energy"):
        caloscope.identify({"x": [[20.15]], "y": [[20.15]], "z": [[0.0]], "energy": [[np.nan]]})
    with pytest.raises(TypeError, match="Did you mean 'units'"):
        caloscope.identify(showers, unit="GeV")
    with pytest.raises(ValueError, match="no unit"):
        caloscope.simulate("ahcal", 1, tmp_path / "out.parquet", particle="e-", energy=5)
    with pytest.raises(OSError, match="absent.safetensors"):
        caloscope.identify(showers, tmp_path / "absent.safetensors")
    with pytest.raises(TypeError):
        caloscope.identify(ak.Array([1.0]))


def test_another_thread_runs_during_a_call_and_ctrl_c_stops_it(showers, tmp_path):
    # A shell starts a background job deaf to it.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # The timer needs the interpreter, so without it this training would go on for days.
    threading.Timer(1, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        caloscope.train(showers, "compact", tmp_path / "model.safetensors", epochs=1_000_000)
    assert not (tmp_path / "model.safetensors").exists()


def test_read_events_keep_their_detector_through_a_selection(crystals):
    events = caloscope.read(crystals)
    whole, part = (caloscope.cluster(source, method="island") for source in (crystals, events[events.event < 5]))
    assert part.energy.tolist() == whole[whole.event < 5].energy.tolist()
    assert caloscope.display(events[3]).svg == caloscope.display(crystals, 3).svg


def test_awkward_images_and_lists_of_axes_are_taken(data):
    (images,) = np.load(data / "images_x_y_layer.npz").values()
    plain = caloscope.identify(images, detector="ahcal", axes="x,y,layer")
    other = caloscope.identify(ak.Array(images), detector="ahcal", axes=["x", "y", "layer"])
    assert other.p_pion.tolist() == plain.p_pion.tolist()


def test_an_output_that_would_not_be_written_is_refused(showers):
    with pytest.raises(TypeError, match="output"):
        caloscope.identify(showers, output="scores.root")
