"""Arrays are read as files are, and results come back as the commands write them."""

import logging

import awkward as ak
import caloscope
import numpy as np
import pytest
import uproot

HIT = ["x", "y", "z", "energy"]


@pytest.fixture
def events(data):
    return caloscope.read(data / "hits.csv")[HIT]


def padded(events, filler=0):
    return {name: ak.fill_none(ak.pad_none(events[name], 200, clip=True), filler).to_numpy() for name in HIT}


def hit_rows(events):
    numbers = np.repeat(np.arange(len(events)), ak.num(events.x))
    return {"event": numbers, **{name: ak.flatten(events[name]).to_numpy() for name in HIT}}


def with_gaps(events):
    return {name: ak.pad_none(events[name], 200) for name in HIT}


LAYOUTS = {
    "lists": (lambda events: {name: events[name].tolist() for name in HIT}, {}),
    "records in lists": (lambda events: ak.zip({name: events[name] for name in HIT}), {}),
    "nested records": (lambda events: ak.Array({"hits": ak.zip({name: events[name] for name in HIT})}), {}),
    "reordered": (lambda events: events[::-1][np.arange(20)[::-1]], {}),
    "sliced": (lambda events: ak.concatenate([events, events])[20:], {}),
    "padded": (lambda events: padded(events, np.nan), {}),
    "padded with gaps": (with_gaps, {}),
    "Fortran, big-endian": (
        lambda events: {name: np.asfortranarray(x.astype(">f8")) for name, x in padded(events).items()},
        {},
    ),
    "a row a hit": (hit_rows, {}),
    "structured": (lambda events: ak.Array(hit_rows(events)).to_numpy(), {}),
    "counted": (lambda events: {"nhits": ak.num(events.x), **{n: ak.flatten(events[n]) for n in HIT}}, {}),
    "point cloud": (lambda events: np.stack(list(padded(events).values()), -1), {"point_cloud": HIT}),
    "unread objects": (lambda events: {"note": [object()] * 20, "mixed": [1, "a"] * 10, **padded(events)}, {}),
    "own names and units": (
        lambda events: {"u": events.x / 10, "y": events.y / 10, "z": events.z / 10, "q": events.energy / 1e3},
        {"columns": {"x": "u", "energy": "q"}, "units": ["GeV", "cm"]},
    ),
    "own frame": (
        lambda events: {"x": events.z + 1250, "y": events.x, "z": events.y, "energy": events.energy},
        {"coordinates": {"x": "y", "y": "z", "z": "x-1250mm"}},
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_files_scores(layout, events, data):
    arrange, options = LAYOUTS[layout]
    found = caloscope.identify(arrange(events), **options)
    assert np.allclose(found.p_pion, caloscope.identify(data / "hits.csv").p_pion, atol=1e-5)


def test_cell_indices_are_read_with_a_reading_file(data, tmp_path):
    path = data.parent / "layouts/indices_from_one.root"
    (tmp_path / "beam.toml").write_text("detector = 'ahcal'\nunits = 'MIP'")
    options = {"columns": "column=hitI,row=hitJ,layer=hitK", "first_index": 1, "reading": tmp_path / "beam.toml"}
    arrays = uproot.open(path).values()[0].arrays()
    assert caloscope.read(arrays, **options).tolist() == caloscope.read(path, **options).tolist()


@pytest.mark.parametrize("hits", [0, 1, 3])
def test_rectangular_events_may_have_any_width(hits):
    columns = {name: np.full((2, hits), value) for name, value in zip(HIT, [20.15, 20.15, 0.0, 1.0], strict=True)}
    assert ak.num(caloscope.read(columns).x).tolist() == [hits, hits]


def test_many_blocks_come_back_as_they_went_in(showers):
    events = ak.concatenate([caloscope.read(showers)] * 5)
    numbers = np.arange(len(events))
    events["event"] = numbers + 2**60
    events["class"] = ak.mask(ak.Array(["π", "other", "third"])[numbers % 3], numbers % 5 > 0)
    events["pdg"] = ak.mask(events.pdg, numbers % 7 > 0)
    found = caloscope.read(events)
    assert len(found) == 6000 and sorted(found.fields) == sorted(events.fields)
    assert all(found[name].tolist() == events[name].tolist() for name in events.fields)


def test_numpy_results_hold_the_same(events):
    events = ak.concatenate([events, events[:1, :0]])
    scores, plain = caloscope.identify(events), caloscope.identify(events, library="np")
    assert plain["class"].tolist() == scores["class"].tolist() and plain["event"].dtype == np.int64
    assert plain["p_pion"][:-1].tolist() == scores.p_pion[:-1].tolist() and np.isnan(plain["p_pion"][-1])
    assert caloscope.read(caloscope.read(events, library="np"))[HIT].tolist() == events.tolist()


def test_arrays_get_the_checks_of_files_with_advice_that_works(events, caplog):
    in_gev = ak.with_field(events, events.energy / 1e3, "energy")
    with pytest.raises(ValueError, match='^array: .* give units="GeV"$'):
        caloscope.identify(in_gev)
    assert len(caloscope.identify(in_gev, units="GeV")) == 20

    spoilt = {name: events[name].tolist() for name in HIT}
    spoilt["x"][7].pop()
    with pytest.raises(ValueError, match="event 7: its lists differ in length.*add skip_bad_events=True"):
        caloscope.identify(spoilt)
    with caplog.at_level(logging.INFO, "caloscope"):
        assert caloscope.identify(spoilt, skip_bad_events=True)["class"][7] == "empty"
    assert "1 bad event" in caplog.text
    assert caloscope.inspect(spoilt, skip_bad_events=True).figures["skipped"]["bad_events"]["array"]["count"] == 1

    for columns, cause in [
        ({**padded(events), "x": events.x[:5]}, "differ in length"),
        ({**padded(events), "x": [object()] * 20}, "neither numbers"),
        ({**padded(events), "x": 3.0}, "lone value"),
        (events[:0], "holds no events"),
    ]:
        with pytest.raises(ValueError, match=cause):
            caloscope.identify(columns)


def test_arrays_are_labelled_by_class(showers, data):
    events = caloscope.read(showers)
    classes = {"a": events[:5], "b": [events[5:7], data / "hits.csv"]}
    assert caloscope.inspect(class_=classes).figures["classes"] == {"a": 5, "b": 22}
    assert caloscope.inspect(class_=f"b={data / 'hits.csv'}").figures["classes"] == {"b": 20}
