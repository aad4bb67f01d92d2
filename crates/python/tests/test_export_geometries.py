"""ONNX Runtime gives what caloscope gives in every kind of detector, from the inputs that the manual describes."""

import caloscope
import numpy as np
import onnx
import onnxruntime
import pytest

EVENTS = 60
HITS = 90
TIMING = "[timing]\nresolution = '1 ns'\nmerge = '10 ns'"
BARREL = "cylinder = { layers = 12, rows = 30, columns = 200, radius = '1300 mm', pitch = '40 mm' }"
SQUARES = "grid = { layers = 12, rows = 9, columns = 9, pitch = '40 mm' }"
HEXAGONS = "hexagons = { layers = 12, rows = 9, columns = 8, pitch = '10 mm' }"
PIXELS = "grid = { layers = 24, rows = 1280, columns = 1280, pitch = '30 um' }\nresponse.readout = 'binary'"
POLAR = "polar = { layers = 12, sectors = 8, radii = ['0 mm', '5 mm', '12 mm', '30 mm'] }"
LISTED = "".join(f"{10**12 - 7 * cell},{cell % 5 * 10},{cell // 5 % 4 * 10},{cell // 20 * 30}\n" for cell in range(240))


def toml(*sections, rest=""):
    text = "".join(f"[[section]]\nlayer_spacing = '30 mm'\n{keys}\n" for keys in sections)
    return f"name = 'test'\n{text}[response]\nthreshold = '0.3 MeV'\n{rest}"


#: Each detector, with the layers, rows and columns of its sections, and the inputs of its export.
DETECTORS = {
    "cepc": (None, [(32, 42, 5), (40, 18, 18)], "cells energies mask"),
    "hexagons": (toml(HEXAGONS, rest="dead = [[3, 4, 4], [4, 4, 3]]"), [(12, 9, 8)], "cells energies mask"),
    "barrel": (toml(BARREL), [(12, 30, 200)], "energies"),
    "polar": (toml(POLAR + "\nresponse.thresholds = ['0.3 MeV', '1 MeV', '3 MeV']"), [(12, 8, 3)], "energies"),
    "pixels": (toml(PIXELS, SQUARES), [(24, 1280, 1280), (12, 9, 9)], "cells energies mask"),
    "table": (toml(f"table.cells = '''id,x,y,z\n{LISTED}'''"), [(12, 1, 20)], "cell_ids energies mask"),
    "timed": (toml(SQUARES, rest=TIMING), [(12, 9, 9)], "cells energies times mask"),
    "timed-barrel": (toml(BARREL, rest=TIMING), [(12, 30, 200)], "cells energies times mask"),
}


def random_hits(sections):
    """Narrow showers, so that many hits share a cell. The first events have a single hit, and nothing that is read."""
    random = np.random.default_rng(1)
    sizes = np.array([(rows, columns) for layers, rows, columns in sections for _ in range(layers)])
    reach = np.where(np.arange(EVENTS) % 2, len(sizes), len(sizes) // 2)[:, None]
    layer = random.integers(reach, size=(EVENTS, HITS))
    across = random.random((EVENTS, 1, 2)) * sizes[layer] + random.normal(0, 0.7, (EVENTS, HITS, 2))
    cells = np.concatenate([layer[..., None], across.astype(int) % sizes[layer]], -1)
    energies = random.exponential(1.0, (EVENTS, HITS)).astype(np.float32)
    times = (random.uniform(0, 200, (EVENTS, 1)) + random.exponential(15, (EVENTS, HITS))).astype(np.float32)
    mask = random.random((EVENTS, HITS)) < 0.9
    mask[:2] = np.arange(HITS) == 5
    energies[:2, 5] = [2.0, 0.01]
    ids = 10**12 - 7 * (20 * layer + cells[..., 2])
    return {"cells": cells, "cell_ids": ids, "energies": energies, "times": times, "mask": mask}


def write(path, mask, columns):
    event = np.nonzero(mask)[0]
    columns = {"event": event, "pdg": np.where(event % 2, 211, 11)} | {name: x[mask] for name, x in columns.items()}
    rows = (",".join(map(str, row)) for row in zip(*columns.values(), strict=True))
    path.write_text("\n".join([",".join(columns), *rows, ""]))
    return path


def assert_exports(events, detector, model, inputs, folder):
    trained, exported = folder / "model.safetensors", folder / "model.onnx"
    options = {"hits": 32} if model == "dgcnn" else {}
    caloscope.train(events, model, trained, detector=detector, epochs=2, batch=8, rate=3e-3, split="4:1:0", **options)
    caloscope.export(trained, exported, check=events, detector=detector)
    onnx.checker.check_model(exported, full_check=True)
    assert model != "compact" or exported.stat().st_size < 4e6
    session = onnxruntime.InferenceSession(exported)
    assert [tensor.name for tensor in session.get_inputs()] == list(inputs)

    expected = np.array([p or 0.0 for p in caloscope.identify(events, trained, detector=detector).p_pion.tolist()])
    together = session.run(None, inputs)[0]
    alone = [session.run(None, {name: x[at : at + 1] for name, x in inputs.items()})[0] for at in range(EVENTS)]
    assert expected[2:].std() > 1e-4
    for found in (together, np.concatenate(alone)):
        # Rounding may swap two of a graph network's neighbours.
        assert (np.abs(found[:, 1] - expected) < 1e-4).sum() >= EVENTS - (model == "dgcnn")
    for count, hits in [(0, None), (2, None), *([(0, 0), (2, 0)] if "mask" in inputs else [])]:
        (found,) = session.run(None, {name: np.zeros_like(x[:count, :hits]) for name, x in inputs.items()})
        assert found.shape == (count, 2) and not found.any()

    lines = (folder / "model.onnx.check.txt").read_text().splitlines()
    checked = {}
    for heading, values in zip(lines[::2], lines[1::2], strict=True):
        name, _, *shape = heading.split()
        kind = inputs[name].dtype if name in inputs else np.float32
        checked[name] = np.array(values.split(), int if name == "mask" else kind).astype(kind).reshape(*map(int, shape))
    expected = checked.pop("probabilities")
    assert (np.abs(session.run(None, checked)[0] - expected).max(1) < 1e-4).sum() >= 8 - (model == "dgcnn")


@pytest.mark.parametrize(
    ("name", "model"), [*((name, "compact") for name in DETECTORS), ("cepc", "dgcnn"), ("polar", "lenet")]
)
def test_a_classifier_in_a_detector(name, model, tmp_path):
    text, sections, names = DETECTORS[name]
    detector = name
    if text:
        detector = tmp_path / "detector.toml"
        detector.write_text(text)
    hits = random_hits(sections)
    places = dict(zip(["layer", "row", "column"], np.moveaxis(hits["cells"], -1, 0), strict=True))
    columns = {"cell_id": hits["cell_ids"]} if name == "table" else places
    events = write(tmp_path / "events.csv", hits["mask"], columns | {"energy": hits["energies"], "time": hits["times"]})
    inputs = {key: hits[key] for key in names.split()}
    if names == "energies":
        inputs["energies"] = np.zeros((EVENTS, *sections[0]), np.float32)
        np.add.at(inputs["energies"], (np.arange(EVENTS)[:, None], *places.values()), hits["energies"] * hits["mask"])
    assert_exports(events, detector, model, inputs, tmp_path)


def test_compact_on_points_from_every_direction(tmp_path):
    hits = random_hits([(30, 20, 20)])
    positions = hits["cells"][..., ::-1] * [5.0, 5.0, 7.0]
    # The first third are a beam along z. The others come from the origin, and start 1.6 m from it.
    for event in range(EVENTS // 3, EVENTS):
        turn, _ = np.linalg.qr(np.random.default_rng(event).normal(size=(3, 3)))
        positions[event] = (positions[event] + [0, 0, 1600]) @ turn
    table = np.concatenate([positions, hits["energies"][..., None]], -1).astype(np.float32)
    columns = dict(zip(["x", "y", "z", "energy"], np.moveaxis(table, -1, 0), strict=True))
    events = write(tmp_path / "events.csv", hits["mask"], columns)
    assert_exports(events, "points", "compact", {"hits": table, "mask": hits["mask"]}, tmp_path)
