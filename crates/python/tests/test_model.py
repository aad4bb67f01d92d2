"""A model that is opened once."""

import multiprocessing
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import awkward as ak
import caloscope
import numpy as np
import pytest


def test_threads_share_one_model(showers):
    model, events = caloscope.Model("compact"), caloscope.read(showers)
    with ThreadPoolExecutor(4) as threads:
        parts = list(threads.map(model.identify, [events[start : start + 100] for start in range(0, 1200, 100)]))
    assert np.allclose(ak.concatenate(parts).p_pion, caloscope.identify(showers).p_pion, atol=1e-6)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_forked_process_uses_its_parents_model(showers):
    model, events = caloscope.Model("compact"), caloscope.read(showers)[:100]
    expected = model.identify(events).tolist()
    child = multiprocessing.get_context("fork").Process(
        target=lambda: sys.exit(model.identify(events).tolist() != expected), daemon=True
    )
    child.start()
    child.join(60)
    assert child.exitcode == 0


def test_one_event_gets_the_scores_and_the_checks_of_many(showers):
    model, events = caloscope.Model("compact"), caloscope.read(showers)[::100]
    for event, expected in zip(events, model.identify(events).tolist(), strict=True):
        found = model.identify_event(event.x, event.y, event.z, event.energy)
        assert {"event": event.event, **found} == pytest.approx(expected, abs=1e-6)
    assert model.identify_event([], [], [], []) == {
        "class": "empty",
        **dict.fromkeys(model.columns),
        "out_of_range": True,
    }
    with pytest.raises(ValueError, match="not to be in MeV"):
        model.identify_event(event.x, event.y, event.z, event.energy / 1e3)
    with pytest.raises(ValueError, match="one length"):
        model.identify_event(event.x[1:], event.y, event.z, event.energy)


@pytest.mark.parametrize(
    "open_model", [lambda: caloscope.Model("heatmap"), lambda: caloscope.Model.classical("clue", "bgo")]
)
def test_one_event_gets_the_clusters_of_many(open_model, crystals):
    model, events = open_model(), caloscope.read(crystals)[:5]
    clusters = model.cluster(events)
    for event in events:
        found = model.cluster_event(event.x, event.y, event.energy)
        assert ["event", *found] == clusters.fields and len(found["x"]) > 0
        for name, values in found.items():
            assert np.allclose(values, clusters[clusters.event == event.event][name], 1e-4, 1e-4)


def test_a_working_point_keeps_events(showers):
    kept = caloscope.Model("compact").identify(showers, keep="pion", efficiency="99%")
    assert ak.sum(kept.pdg == -211) > 550 and ak.sum(kept.pdg == 11) < 10 and ak.all(ak.num(kept.x) > 0)
    with pytest.raises(caloscope.SettingError, match="percent sign"):
        caloscope.identify(showers, keep="pion", efficiency=0.99)


def test_nothing_needs_a_temporary_folder_or_pyarrow(showers, tmp_path):
    # Python would fall back on /tmp, so there it is made to fail. Rust takes TMPDIR as it is.
    program = f"""
import sys, tempfile
sys.modules["pyarrow"] = None
def refuse(*arguments, **keywords):
    raise PermissionError("no temporary folder")
tempfile.gettempdir = tempfile.mkdtemp = tempfile.mkstemp = refuse
import caloscope, numpy as np
events = caloscope.read({str(showers)!r})[::4]
assert len(caloscope.Model("compact").identify(events)) == len(caloscope.variables(events)) == 300
assert len(caloscope.cluster(np.asfortranarray(np.eye(29)[None].repeat(2, 0) * 99), detector="bgo", axes="y,x")) > 0
assert caloscope.display(events).svg and caloscope.evaluate(events).page and caloscope.inspect(events).text
assert caloscope.compare(events[::2], events[1::2]).page
"""
    paths = os.pathsep.join(map(os.path.abspath, sys.path))
    environment = {**os.environ, "TMPDIR": str(tmp_path / "absent"), "PYTHONPATH": paths}
    subprocess.run([sys.executable, "-c", program], env=environment, cwd=tmp_path, check=True)
    assert not list(tmp_path.iterdir())


def test_one_event_takes_its_times_as_many_do():
    model = caloscope.Model.classical("island", "bgo-timed")
    hits = {"x": [0.0, 0.0], "y": [0.0, 0.0], "energy": [200.0, 100.0], "time": [10.0, 90.0]}
    events = caloscope.read({"event": [0, 0], **hits}, detector="bgo-timed")
    assert events.time.tolist() == [hits["time"]]
    assert np.allclose(model.cluster_event(**hits)["energy"], model.cluster(events).energy)
    with pytest.raises(ValueError, match="has no time"):
        model.cluster_event(**hits | {"time": [10.0, np.nan]})


def test_clusters_have_times_and_a_depth_where_the_detector_has_them(showers):
    model = caloscope.Model("heatmap", detector="bgo-timed")
    found = model.cluster_event([0, 0], [0, 0], [300, 150], time=[40, 90])
    assert np.allclose(found["time"], [40, 90]) and "time" not in model.cluster_event([0], [0], [300])

    event = caloscope.read(showers)[0]
    found = caloscope.Model.classical("clue", "points").cluster_event(event.x, event.y, event.energy, z=event.z)
    assert list(found) == ["x", "y", "z", "energy"] and found["energy"][0] > 0.9 * np.sum(event.energy)
    assert "clue finds" in caloscope.display(showers, method="clue").svg
