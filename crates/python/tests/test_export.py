"""ONNX Runtime and XGBoost give what caloscope gives, for every model that it exports."""

import json
import os

import awkward as ak
import caloscope
import numpy as np
import onnx
import onnxruntime
import pytest
import xgboost

GRAPH_NETWORKS = ["dgcnn", "gravnet", "dgres"]


def export(model, output, **options):
    caloscope.export(model, output, **options)
    if output.suffix == ".onnx":
        onnx.checker.check_model(output, full_check=True)
        graph = onnx.load(output).graph
        assert {constant.name for constant in graph.initializer} <= {name for node in graph.node for name in node.input}
        return onnxruntime.InferenceSession(output)


def images(events, shape, pitch):
    cells = np.zeros((len(events), *shape), np.float32)
    for image, event in zip(cells, events, strict=True):
        x, y, z, energy = (np.asarray(event[name]) for name in ("x", "y", "z", "energy"))
        row, column = (np.rint(at / pitch + (shape[1] - 1) / 2).astype(int) for at in (y, x))
        np.add.at(image, (np.rint(z / 30).astype(int), row, column), energy)
    return cells


def awkward_events(showers):
    """37 events: showers, some with more than q hits, then one hit, few, a block of equal ones, and none."""
    events = caloscope.read(showers)[["x", "y", "z", "energy"]]
    events = events[np.argsort(-ak.num(events.x).to_numpy())[np.r_[:12, 300:1200:43]]].tolist()
    block = np.mgrid[-20.15:130:40.3, -20.15:130:40.3, 0:150:30].reshape(3, -1).tolist()
    odd = [
        {"x": [20.15], "y": [20.15], "z": [0.0], "energy": [3.0]},
        {
            "x": [20.15, 60.45, 20.15, 60.45],
            "y": [20.15] * 4,
            "z": [0.0, 0.0, 0.0, 30.0],
            "energy": [0.2, 1.0, 0.2, 0.1],
        },
        {"x": block[0], "y": block[1], "z": block[2], "energy": [1.0] * len(block[0])},
        {"x": [], "y": [], "z": [], "energy": []},
    ]
    return ak.Array(events + odd)


def trained(events, model, folder, **options):
    """A few steps, so that weights and batch norms have moved."""
    caloscope.train(events, model, folder / "model.safetensors", epochs=1, **options)
    return folder / "model.safetensors"


def assert_same_scores(session, inputs, scores):
    classes = json.loads(session.get_modelmeta().custom_metadata_map["classes"])
    expected = np.column_stack([ak.fill_none(scores[f"p_{name}"], 0).to_numpy() for name in classes])
    assert len(expected) == 37 and expected[:-1].std(0).max() > 1e-4
    together = session.run(None, inputs)[0]
    alone = [session.run(None, {name: x[event : event + 1] for name, x in inputs.items()})[0] for event in range(37)]
    # On another CPU, rounding may swap two of a graph network's neighbours.
    swaps = int(session.get_modelmeta().custom_metadata_map["model"] in [*GRAPH_NETWORKS, "everything"])
    for found in (together, np.concatenate(alone)):
        assert (np.abs(found - expected).max(1) < 1e-4).sum() >= 37 - swaps
    assert_takes_nothing(session, inputs)


def assert_takes_nothing(session, inputs):
    """Zero events give no rows. Events without hits give zeros, also where the axis of hits is empty."""
    shapes = [output.shape[1:] for output in session.run(None, inputs)]
    for events, hits in [(0, None), (2, None), *([(0, 0), (2, 0)] if "hits" in inputs else [])]:
        empty = {name: np.zeros_like(values[:events, :hits]) for name, values in inputs.items()}
        outputs = session.run(None, empty)
        for output, shape in zip(outputs, shapes, strict=True):
            assert len(output) == events and output.shape[-1:] == (shape[-1:] or (events,)) and not output.any()


@pytest.mark.parametrize("model", ["compact", "lenet", "alexnet", "resnet", *GRAPH_NETWORKS])
def test_a_classifier_on_a_grid(model, showers, tmp_path):
    if model != "compact":
        model = trained(caloscope.read(showers)[::9], model, tmp_path, detector="ahcal", batch=16, rate=1e-3)
    events = awkward_events(showers)
    session = export(model, tmp_path / "model.onnx")
    assert_same_scores(session, {"energies": images(events, (40, 18, 18), 40.3)}, caloscope.identify(events, model))


@pytest.mark.parametrize("model", GRAPH_NETWORKS)
def test_a_classifier_of_points(model, showers, tmp_path):
    model = trained(caloscope.read(showers)[::9], model, tmp_path, detector="points", batch=16, rate=1e-3, hits=64)
    events = awkward_events(showers)
    columns = [ak.pad_none(events[name], 500, clip=True) for name in ("x", "y", "z", "energy")]
    hits = np.stack([ak.fill_none(column, np.nan).to_numpy() for column in columns], -1).astype(np.float32)
    hits = hits[:, np.random.default_rng(1).permutation(500)]
    inputs = {"hits": hits, "mask": ~np.isnan(hits[..., 0])}
    assert_same_scores(export(model, tmp_path / "model.onnx"), inputs, caloscope.identify(events, model))


def test_a_network_of_every_word(showers, tmp_path):
    net = caloscope.Builder("ahcal")
    features = ("value", "share", "layer", "row", "column", "radius", "total")
    hits = net.concat([net.points(name) for name in features]).log1p()
    hits = net.concat([hits, hits.pool_all("mean").spread()]).linear(8).norm().leaky_relu(0.1)
    of_hits = [
        hits.edge_conv(8, 4, 0.2).pool_layers("sum").times(0.1),
        hits.edge_image(4, 4, (3, 2)),
        hits.dense(3).gravity(hits, 4).in_slots(5),
    ]
    image = net.concat([net.image().sqrt().affine(0.5, 0.1), net.coordinates()])
    image = image.conv_norm(8, caloscope.Window.square(3, 2, 1)).relu().dropout(0.1, "channel")
    image = (image + image.conv(8, 3)).pool("max", caloscope.Window.square(2, 2)).upsample(2).at_most(4, "mean")
    maps = [*of_hits, image.conv_with(4, caloscope.Window((2, 3)))]
    network = net.finish(net.concat([part.dense(4) for part in maps]).dropout(0.1), "everything")
    model = trained(caloscope.read(showers)[::9], network, tmp_path, batch=16, rate=1e-3)
    events = awkward_events(showers)
    session = export(model, tmp_path / "model.onnx")
    assert_same_scores(session, {"energies": images(events, (40, 18, 18), 40.3)}, caloscope.identify(events, model))


def assert_same_clusters(session, inputs, rows):
    quantities = json.loads(session.get_modelmeta().custom_metadata_map["quantities"])
    together = zip(*session.run(None, inputs), strict=True)
    for event, outputs in enumerate(together):
        expected = rows[rows.event == event]
        alone = [output[0] for output in session.run(None, {name: x[event : event + 1] for name, x in inputs.items()})]
        for clusters, count, out_of_range in (outputs, alone):
            assert count == len(expected) and not clusters[count:].any()
            assert np.allclose(clusters[:count], np.column_stack([expected[name] for name in quantities]), 1e-4, 1e-4)
            assert ak.all(expected.out_of_range == out_of_range)
    assert_takes_nothing(session, inputs)


@pytest.mark.parametrize("model", ["heatmap", "heatmap-image", "autoencoder-1", "autoencoder-2"])
def test_a_finder(model, crystals, tmp_path):
    if model != "heatmap":
        bins = {} if model == "heatmap-image" else {"upsample": 4 if model.endswith("2") else 1}
        # In f32, so that every CPU tests the same weights.
        model = trained(crystals, model, tmp_path, batch=2, precision="f32", **bins)
    cells = images(caloscope.read(crystals)[:37], (1, 29, 29), 20)
    cells[-4:-1] = 0
    cells[-3, 0, 0, 28] = cells[-2, 0, 5, 5:7] = 150
    cells[-1] *= 300 if model == "heatmap" else 30
    rows = caloscope.cluster(cells, model, detector="bgo")
    assert_same_clusters(export(model, tmp_path / "model.onnx"), {"energies": cells}, rows)
    assert len(rows) > 200 and ak.any(rows.out_of_range)


@pytest.mark.parametrize("timing", ["", "[timing]\nresolution = '1 ns'\nmerge = '10 ns'"])
def test_a_finder_in_noise_with_dead_crystals_and_times(timing, crystals, tmp_path):
    plain = export("heatmap", tmp_path / "plain.onnx").get_modelmeta().custom_metadata_map["detector_toml"]
    detector = tmp_path / "wall.toml"
    detector.write_text(f"{plain}[response]\nthreshold = '2 MeV'\ndead = {[[0, at, at] for at in range(29)]}\n{timing}")
    random = np.random.default_rng(1)
    # Each event is two, of which the second comes up to 20 ns later.
    energies = images(caloscope.read(crystals)[:24], (1, 29, 29), 20).reshape(12, -1)
    energies += random.standard_normal(energies.shape, np.float32) * np.linspace(0, 3, 12, dtype=np.float32)[:, None]
    times = np.outer(random.uniform(0, 20, 12), np.repeat([0, 1], 841)) + random.normal(100, 1, energies.shape)
    cells = np.tile(np.indices((1, 29, 29)).reshape(3, -1).T, (12, 2, 1))
    hits = {"x": 20.0 * (cells[..., 2] - 14), "y": 20.0 * (cells[..., 1] - 14), "energy": energies}
    if timing:
        hits["time"] = times = times.astype(np.float32)
        inputs = {"cells": cells, "energies": energies, "times": times, "mask": np.ones(energies.shape, bool)}
    else:
        inputs = {"energies": energies.reshape(12, 2, 1, 29, 29).sum(1)}
    rows = caloscope.cluster(ak.from_regular(ak.Array(hits), 1), detector=detector)
    assert_same_clusters(export("heatmap", tmp_path / "model.onnx", detector=detector), inputs, rows)
    assert len(rows) > 300 and ("time" in rows.fields) == bool(timing)


def test_the_crystals_of_clusters_come_as_arrays(crystals):
    events = caloscope.read(crystals)[:5]
    clusters, shares = caloscope.cluster(events), caloscope.Model("heatmap").cluster(events, crystals=True)
    assert set(shares.energy.tolist()) == set(clusters.energy.tolist()) and len(shares) > 5 * len(clusters)
    assert ak.all(caloscope.cluster(events, crystals=True).share == shares.share)


def test_xgboost_reads_the_trees_by_their_variables_names(showers, tmp_path):
    model = trained(showers, "bdt", tmp_path, rate=0.5)
    export(model, tmp_path / "bdt.json")
    booster, variables = xgboost.Booster(model_file=tmp_path / "bdt.json"), caloscope.variables(showers)
    table = np.column_stack([variables[name] for name in booster.feature_names])
    found = booster.predict(xgboost.DMatrix(table, feature_names=booster.feature_names))
    assert np.abs(found - caloscope.identify(showers, model).p_pion.to_numpy()).max() < 1e-6


def test_a_classifier_that_keeps_its_other_classes_exports_both_networks(showers, tmp_path):
    known = caloscope.read(showers)
    swapped = ak.with_field(known, np.where(known.pdg == 11, -211, 11), "pdg")
    model = tmp_path / "tuned.safetensors"
    caloscope.train(swapped, output=model, from_="compact", epochs=2, rate=3e-3, detector="ahcal")
    events = awkward_events(showers)
    tuned, built_in = (caloscope.identify(events, one, detector="ahcal") for one in (model, "compact"))
    assert np.allclose(tuned.p_muon[:-1], built_in.p_muon[:-1], atol=1e-4)
    assert np.abs(tuned.p_pion[:-1] - built_in.p_pion[:-1]).to_numpy().max() > 0.5
    session = export(model, tmp_path / "tuned.onnx")
    assert_same_scores(session, {"energies": images(events, (40, 18, 18), 40.3)}, tuned)


def test_the_check_file_holds_what_the_runtime_gives(showers, tmp_path):
    session = export("compact", tmp_path / "model.onnx", check=showers)
    lines = (tmp_path / "model.onnx.check.txt").read_text().split(os.linesep)
    energies, expected = (np.float32(lines[at + 1].split()).reshape(*map(int, lines[at].split()[2:])) for at in (0, 2))
    assert len(energies) == 8 and np.abs(session.run(None, {"energies": energies})[0] - expected).max() < 1e-4
