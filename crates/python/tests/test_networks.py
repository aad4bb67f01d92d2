"""Networks of one's own, and other tools' results."""

import re
import shutil
from pathlib import Path

import awkward as ak
import caloscope
import numpy as np
import pytest

MANUAL = Path(__file__).parents[3] / "docs/python.md"


def example(word):
    (text,) = (text for text in re.findall(r"```python\n(.*?)```", MANUAL.read_text(), re.DOTALL) if word in text)
    return text


def test_the_manuals_network_is_compared_with_compact_and_another_tool(showers, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    shutil.copy(showers, "showers.parquet")
    # PyTorch is too large to install here. These scores stand for its model's: they are wrong for every third event.
    is_pion = caloscope.read(showers).pdg.to_numpy() == -211
    np.save("pytorch.npy", np.where(is_pion ^ (np.arange(1200) % 3 == 0), 0.9, 0.1).astype(np.float32))
    text, variables = example("Builder"), {}
    assert len(text.splitlines()) <= 15
    exec(text, variables)
    figures = variables["report"].figures
    accuracy = {model["name"]: model["accuracy"]["value"] for model in figures["models"]}
    assert accuracy["mine"] > 0.95 and accuracy["compact"] > 0.95 and 0.6 < accuracy["pytorch"] < 0.73
    assert figures["events"]["left_out"] > 600
    assert any("pytorch" in test["models"] and test["significance"] > 5 for test in figures["paired"])
    assert "pytorch" in capsys.readouterr().out and Path("comparison/index.html").exists()


def test_the_manuals_event_is_a_muon(capsys):
    exec(example("identify_event"), {})
    assert capsys.readouterr().out.startswith("muon")


def test_the_words_build_what_the_rust_ones_do(showers, tmp_path):
    """The built-in `compact`, written again, trains to the same scores."""
    net = caloscope.Builder("ahcal")
    share, radius = net.points("share"), net.points("radius")
    net.image().conv(8, 3)  # What does not lead to the output is left out.
    hits = [
        net.points("value").times(1 / 0.461).log1p().affine(1, -1.5),
        share.times(5),
        share.sqrt().times(5),
        radius.affine(0.5, -1),
        radius.sqrt().affine(2, -2),
        net.points("layer").affine(4 / net.volume[0], -2),
        net.points("inclined_radius").sqrt().affine(2, -2),
        net.points("slope").log1p().affine(5, -1),
    ]
    rows, columns = (net.points(at).affine(1, -8.5).leaky_relu(-1).affine(1, -7.5).relu() for at in ("row", "column"))
    hits.append(rows + columns)
    x = net.concat(hits).dense(8).relu().dense(8).relu().pool_layers("sum").log1p().conv(12, 3).norm().relu()
    x = x.pool("max", caloscope.Window((3, 3), 2, (1, 1)))
    x = (x + x.conv(12, 3).norm().relu().conv(12, 3).norm()).relu()
    assert (x.size, x.channels) == ((1, 20), 12)
    twin = net.finish(net.concat([x.pool_all("mean"), x.pool_all("max")]).dense(16).relu(), "twin")
    caloscope.train(showers, twin, tmp_path / "twin.safetensors", epochs=1)
    caloscope.train(showers, "compact", tmp_path / "compact.safetensors", epochs=1, width=12, depth=1)
    ours, theirs = (caloscope.identify(showers, tmp_path / f"{name}.safetensors") for name in ("twin", "compact"))
    assert np.std(ours.p_pion) > 0.01 and np.allclose(ours.p_pion, theirs.p_pion, atol=1e-4)


def test_a_saved_finder_joins_a_study(crystals, tmp_path):
    net = caloscope.Builder("bgo")
    net.finish(net.image().log1p().conv(16, 3).relu().conv(16, 3).relu(), "mine").save(tmp_path / "mine.json")
    shutil.copy(crystals, tmp_path)
    (tmp_path / "study.toml").write_text(
        "kind = 'clustering'\ndetector = 'bgo'\n[[sample]]\nfile = 'crystals.parquet'\n"
        "[[model]]\nmodel = 'mine.json'\nbatch = 2\nrate = 0.02"
    )
    listed = caloscope.study(tmp_path / "study.toml", tmp_path / "out", dry_run=True)
    assert listed.figures["jobs"] and not listed.page and not (tmp_path / "out").exists()
    report = caloscope.study(tmp_path / "study.toml", tmp_path / "out")
    assert report.figures["results"]["models"][0]["one_to_one"]["efficiency"]["value"] > 0.6 and "mine" in report.page


def test_a_wrong_network_is_refused_where_it_is_written():
    net = caloscope.Builder("ahcal")
    image, hits = net.image(), net.points("value")
    for word, write in [
        ("plus", lambda: image + hits),
        ("pool_layers", lambda: image.pool_layers("sum")),
        ("points", lambda: net.points("colour")),
        ("dense", lambda: hits.dense(0)),
        ("dense", lambda: hits.dense(-1)),
        ("at_most", lambda: image.at_most(0, "max")),
        ("edge_conv", lambda: hits.edge_conv(2**63, 4, 0.2)),
        ("times|affine", lambda: hits.times(float("nan"))),
        ("concat", lambda: net.concat([])),
    ]:
        with pytest.raises(ValueError, match=f"^({word}): "):
            write()
    with pytest.raises(ValueError, match="must give a map"):
        net.finish(hits, "mine")
    with pytest.raises(TypeError, match="this builder"):
        image + caloscope.Builder("ahcal").image()
    assert image.conv(4, 3).channels == 4


@pytest.mark.parametrize("task", ["identify", "cluster"])
def test_results_in_any_form_are_judged_as_their_model_is(task, showers, crystals, tmp_path):
    path, model = (showers, "compact") if task == "identify" else (crystals, "heatmap")
    events = caloscope.read(path)[::5]
    found = getattr(caloscope, task)(events)
    ak.to_parquet(found, tmp_path / "file.parquet", extensionarray=False)
    columns = {name: found[name] for name in found.fields}
    for results, names in [
        (columns, ["results"]),
        ([found[::-1], tmp_path / "file.parquet"], ["results 1", "file"]),
        ({"a": getattr(caloscope, task)(events, library="np"), "b": tmp_path / "file.parquet"}, ["a", "b"]),
    ]:
        ours, *others = caloscope.evaluate(events, caloscope.Model(model), results=results).figures["models"]
        figure = "accuracy" if task == "identify" else "fake_fraction"
        assert [(other["name"], other[figure]) for other in others] == [(name, ours[figure]) for name in names]
