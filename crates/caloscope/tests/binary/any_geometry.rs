//! Variables, classifiers and `compare` in every kind of detector. The events are `ahcal`'s Geant4 showers, binned anew.

use std::{f64::consts::TAU, fmt::Write};

use caloscope::{Detector, Event, Hit, Source};
use caloscope_core::Seed;
use rand::Rng;

use crate::sandbox::Sandbox;

const BARREL: &str = "cylinder = { layers = 40, rows = 60, columns = 200, radius = '1300 mm', pitch = '40 mm' }";
const HEXAGONS: &str = "hexagons = { layers = 40, rows = 21, columns = 18, pitch = '40 mm' }";
const POLAR: &str = "polar = { layers = 20, sectors = 8, radii = ['0 mm', '30 mm', '60 mm', '120 mm', '400 mm'] }";
const BINARY_PIXELS: &str =
    "grid = { layers = 24, rows = 1280, columns = 1280, pitch = '0.5 mm' }\nresponse.readout = 'binary'";
const THRESHOLDS: &str = "grid = { layers = 40, rows = 18, columns = 9, pitch = '80 mm', pitch_y = '40 mm' }\nresponse.thresholds = ['0.2 MeV', '2 MeV']";
const CALOGAN: [&str; 3] = [
    "grid = { layers = 1, rows = 3, columns = 96, pitch = '5 mm', pitch_y = '160 mm' }",
    "grid = { layers = 1, rows = 12, columns = 12, pitch = '40 mm' }",
    "grid = { layers = 1, rows = 12, columns = 6, pitch = '80 mm', pitch_y = '40 mm' }\nweight = 2",
];

/// They take turns: an electron and a pion of 5 GeV, and the same of 30 GeV.
fn showers(count: usize) -> Vec<Event> {
    let batches = Source::of([concat!(env!("CARGO_MANIFEST_DIR"), "/assets/showers.parquet")]).showers(None).unwrap();
    batches.flat_map(Result::unwrap).map(|shower| shower.event).take(count).collect()
}

fn toml(sections: &[&str]) -> String {
    sections
        .iter()
        .fold("name = 'test'\n".to_owned(), |text, keys| text + "[[section]]\nlayer_spacing = '30 mm'\n" + keys + "\n")
}

/// Writes `own.toml`.
fn detector(sandbox: &Sandbox, toml: &str) -> Detector {
    sandbox.write("own.toml", toml);
    Detector::from_toml(toml).unwrap()
}

fn changed(events: &[Event], mut change: impl FnMut(&Event, &Hit) -> Option<Hit>) -> Vec<Event> {
    let with_hits = |event: &Event| Event {
        hits: event.hits.iter().filter_map(|hit| change(event, hit)).collect(),
        ..event.clone()
    };
    events.iter().map(with_hits).collect()
}

/// Each hit goes to the cell at its position, in the layer that is as far through the detector. A barrel is entered at φ = 0.
fn binned(events: &[Event], detector: &Detector) -> Vec<Event> {
    changed(events, |_, hit| {
        let layer = (hit.z / 30.0).round() as usize * detector.layers() / 40;
        let first = detector.index([layer, 0, 0])?;
        let section = detector.section_of(first);
        let [front_x, front_y, z] = detector.centre(first);
        let [x, y, _] = hit.position();
        let radius = front_x.hypot(front_y);
        let point = if detector.is_planar() {
            [x, y, z]
        } else {
            [radius * (x / radius).cos(), radius * (x / radius).sin(), y]
        };
        Some(detector.hit(section.index(section.segmentation.locate(point)?.place), hit.energy))
    })
}

fn write(sandbox: &Sandbox, name: &str, events: &[Event]) {
    let has_times = events[0].hits[0].time.is_some();
    let mut text = format!("event,pdg,x,y,z,energy{}\n", if has_times { ",time" } else { "" });
    for Event { number, pdg, hits, .. } in events {
        for Hit { x, y, z, energy, time } in hits {
            let time = time.map(|time| format!(",{time}")).unwrap_or_default();
            writeln!(text, "{number},{},{x},{y},{z},{energy}{time}", pdg.unwrap()).unwrap();
        }
    }
    sandbox.write(name, text);
}

/// Each event's values of these columns, or of all.
fn results(sandbox: &Sandbox, command: &str, events: &[Event], columns: &[&str]) -> Vec<Vec<f64>> {
    write(sandbox, "measured.csv", events);
    sandbox.run(&format!("{command} measured.csv -o results.csv --force"));
    let values = |row: &crate::sandbox::Row| -> Vec<f64> {
        let named = if columns.is_empty() {
            row.values().collect()
        } else {
            Vec::from_iter(columns.iter().map(|&name| &row[name]))
        };
        named.into_iter().map(|value| value.parse().unwrap()).collect()
    };
    sandbox.rows("results.csv").iter().map(values).collect()
}

fn assert_close(found: &[Vec<f64>], expected: &[Vec<f64>], tolerance: f64) {
    assert_eq!(found.len(), expected.len());
    for (found, expected) in found.iter().zip(expected) {
        let is_close = |(a, b): (&f64, &f64)| (a - b).abs() <= tolerance * b.abs().max(1.0);
        assert!(found.iter().zip(expected).all(is_close), "{found:?} for {expected:?}");
    }
}

fn turned_around_z(events: &[Event], angle: f64) -> Vec<Event> {
    let (sin, cos) = angle.sin_cos();
    changed(events, |_, hit| {
        let [x, y, _] = hit.position();
        Some(Hit { x: (x * cos - y * sin) as f32, y: (x * sin + y * cos) as f32, ..*hit })
    })
}

/// Trains `m.safetensors` on `events.csv`, and gives its accuracy on the test events.
fn accuracy(sandbox: &Sandbox, detector: &str, model: &str) -> f64 {
    sandbox
        .run(&format!("train events.csv --detector {detector} --model {model} --split 4:1:3 -o m.safetensors --force"));
    let evaluation = sandbox.json("evaluate events.csv --model m.safetensors -o report --force");
    assert!(!sandbox.read("report/index.html").contains("NaN"));
    evaluation["models"][0]["accuracy"]["value"].as_f64().unwrap()
}

#[test]
fn ahcal_as_two_sections_or_as_a_table_gives_the_same_variables() {
    let sandbox = Sandbox::with(&[]);
    let events = showers(400);
    let expected = results(&sandbox, "variables --detector ahcal", &events, &[]);
    let ahcal = Detector::open("ahcal").unwrap();
    let line = |index| ahcal.centre(index).map(|mm| format!("{mm:.2}")).join(",") + "\n";
    let table = format!("table.cells = '''x,y,z\n{}'''", (0..ahcal.index_count()).map(line).collect::<String>());
    let half = "grid = { layers = 20, rows = 18, columns = 18, pitch = '40.3 mm' }";
    for sections in [&[half, half][..], &[&table]] {
        detector(&sandbox, &toml(sections));
        assert_eq!(results(&sandbox, "variables --detector own.toml", &events, &[]), expected);
    }

    detector(&sandbox, &toml(&[half, &format!("{half}\nweight = 3")]));
    let weighted = |hit: &Hit| f64::from(hit.energy) * if hit.z < 590.0 { 1.0 } else { 3.0 };
    let sums: Vec<_> = events.iter().map(|event| vec![event.hits.iter().map(weighted).sum()]).collect();
    assert_close(&results(&sandbox, "variables --detector own.toml", &events, &["total_energy"]), &sums, 1e-6);
}

#[test]
fn turning_an_event_around_a_barrel_changes_neither_its_variables_nor_its_class() {
    let sandbox = Sandbox::with(&[]);
    let events = binned(&showers(300), &detector(&sandbox, &toml(&[BARREL])));
    write(&sandbox, "events.csv", &events);
    assert!(accuracy(&sandbox, "own.toml", "compact --epochs 6 --batch 16 --vary") > 0.85);
    for (command, columns) in
        [("variables --detector own.toml", &[][..]), ("identify --model m.safetensors", &["p_pion"])]
    {
        let expected = results(&sandbox, command, &events, columns);
        for columns_turned in [1.0, 37.0, 100.0] {
            let turned = turned_around_z(&events, TAU * columns_turned / 200.0);
            assert_close(&results(&sandbox, command, &turned, columns), &expected, 1e-4);
        }
    }
}

#[test]
fn an_inclined_track_in_a_barrel_is_narrow_and_as_deep_as_its_path() {
    let sandbox = Sandbox::with(&[]);
    let barrel = detector(&sandbox, &toml(&[BARREL]));
    // One row of 40 mm in each layer of 30 mm, so its path through a layer is 5/3 of that.
    let hits = (0..40).map(|layer| barrel.hit(barrel.index([layer, 10 + layer, 70]).unwrap(), 0.5)).collect();
    let track = [Event { hits, pdg: Some(13), ..Event::default() }];
    let found = results(&sandbox, "variables --detector own.toml", &track, &["shower_radius", "z_depth"]);
    assert_close(&found, &[vec![0.0, 513.5_f64.sqrt() * 5.0 / 3.0]], 0.02);
}

#[test]
fn points_find_their_own_cells_layers_and_axis() {
    let sandbox = Sandbox::with(&[]);
    let events = showers(300);
    let columns = ["hits", "total_energy", "shower_density", "fired_layers"];
    let [in_cells, as_points] =
        ["ahcal", "points"].map(|name| results(&sandbox, &format!("variables --detector {name}"), &events, &columns));
    let same = in_cells.iter().zip(&as_points).filter(|(a, b)| a == b).count();
    assert!(same >= 270, "{same}");

    // The beam comes along x instead, and the detector stands 1.5 m from the origin.
    let sideways = changed(&events, |_, hit| Some(Hit { x: hit.z + 1500.0, y: hit.x, z: hit.y, ..*hit }));
    let lengths =
        |events: &[Event]| results(&sandbox, "variables --detector points", events, &["shower_radius", "z_depth"]);
    let found = lengths(&sideways);
    assert_close(&lengths(&turned_around_z(&sideways, 2.0)), &found, 1e-3);
    assert_close(&lengths(&sideways[7..8]), &found[7..8], 0.0);
    // A neutron that has crossed the barrel moves neither the axis nor the start.
    let mut with_stray = sideways[2].clone();
    with_stray.hits.push(Hit::new(-1500.0, 40.0, 20.0, 2.0));
    let depth = |events: &[Event]| results(&sandbox, "variables --detector points", events, &["z_depth"]);
    assert_close(&depth(&[with_stray]), &depth(&sideways[2..3]), 0.03);
    let mean_of_electrons = |rows: &[Vec<f64>]| {
        vec![Vec::from_iter((0..2).map(|at| rows.iter().step_by(2).map(|row| row[at]).sum::<f64>()))]
    };
    assert_close(&mean_of_electrons(&found), &mean_of_electrons(&lengths(&events)), 0.05);

    let all_around: Vec<_> = sideways.chunks(1).flat_map(|one| turned_around_z(one, one[0].number as f64)).collect();
    write(&sandbox, "events.csv", &all_around);
    for model in ["bdt --epochs 30", "compact --epochs 6 --batch 16 --vary"] {
        assert!(accuracy(&sandbox, "points", model) > 0.85, "{model}");
        sandbox.refuses("identify events.csv --units GeV --model m.safetensors -o x.csv", &["another unit"]);
    }
}

#[test]
fn classifiers_learn_in_cells_of_every_shape() {
    let sandbox = Sandbox::with(&[]);
    let showers = showers(300);
    let cepc = String::from(Detector::open("cepc").unwrap());
    for (toml, has_image) in
        [(cepc, false), (toml(&[HEXAGONS]), false), (toml(&[BINARY_PIXELS]), false), (toml(&[THRESHOLDS]), true)]
    {
        write(&sandbox, "events.csv", &binned(&showers, &detector(&sandbox, &toml)));
        for model in ["bdt --epochs 30", "compact --epochs 6 --batch 16 --vary"] {
            let accuracy = accuracy(&sandbox, "own.toml", model);
            assert!(accuracy > 0.85, "{model}: {accuracy} in {toml}");
        }
        let layout = sandbox.run("export m.safetensors --check events.csv -o m.onnx --force");
        assert_eq!(layout.contains("cells [event, hit, 3]"), !has_image, "{layout}");
        assert!(sandbox.path("m.onnx").metadata().unwrap().len() < 3_000_000);
        if !has_image {
            sandbox
                .refuses("train events.csv --detector own.toml --model lenet -o x.safetensors", &["image", "compact"]);
        }
    }
    write(&sandbox, "events.csv", &binned(&showers, &detector(&sandbox, &toml(&[POLAR]))));
    for model in [
        "lenet --epochs 6 --batch 16 --optimiser adamw --rate 0.001 --schedule one-cycle",
        "dgcnn --recipe published --hits 32 --batch 16 --rate 0.01 --epochs 2",
    ] {
        assert!(accuracy(&sandbox, "own.toml", model) > 0.8, "{model}");
    }
}

#[test]
fn a_study_distorts_events_in_a_barrel() {
    let sandbox = Sandbox::with(&[]);
    write(&sandbox, "events.csv", &binned(&showers(200), &detector(&sandbox, &toml(&[BARREL]))));
    let study = "detector = 'own.toml'\nsplit = '2:1:2'\n[[sample]]\nfile = 'events.csv'\n[[model]]\nmodel = 'bdt'\nepochs = 20\n\
                 [robustness]\nbeam_offsets = ['408 mm']\ndead_channels = [0.9]";
    sandbox.write("study.toml", study);
    sandbox.run("study study.toml -o out");
    let accuracies =
        |name: &str| Vec::from_iter(sandbox.rows(name).iter().map(|row| row["value"].parse::<f64>().unwrap()));
    let [turned, dead] = ["out/offset-accuracy.csv", "out/dead-accuracy.csv"].map(accuracies);
    assert!((turned[1] - turned[0]).abs() < 3.0 && dead[1] < dead[0] - 10.0, "{turned:?} {dead:?}");
}

#[test]
fn compare_tells_a_distorted_sample_from_an_independent_one() {
    let sandbox = Sandbox::with(&[]);
    let electrons: Vec<_> = showers(1200).into_iter().skip(2).step_by(4).collect();
    let (first, second) = electrons.split_at(150);
    // The same total energy, with more of it in the first layers.
    let earlier = changed(second, |event, hit| {
        let factor = |hit: &Hit| if hit.z < 150.0 { 2.5 } else { 1.0 };
        let [before, after] = [&|_: &Hit| 1.0, &factor as &dyn Fn(&Hit) -> f32]
            .map(|of| event.hits.iter().map(|hit| of(hit) * hit.energy).sum::<f32>());
        Some(Hit { energy: hit.energy * factor(hit) * before / after, ..*hit })
    });
    let mut random = Seed::from(1).stream("losses", 0);
    let thinner = changed(second, |_, hit| random.random_bool(0.8).then_some(*hit));
    let wider = changed(second, |_, hit| Some(Hit { energy: hit.energy * (1.0 + hit.x.hypot(hit.y) / 150.0), ..*hit }));
    for (sections, distorted) in [(&[POLAR][..], &earlier), (&CALOGAN, &wider), (&[BINARY_PIXELS], &thinner)] {
        let detector = detector(&sandbox, &toml(sections));
        write(&sandbox, "a.csv", &binned(first, &detector));
        let [alike, different] = [second, distorted].map(|events| {
            write(&sandbox, "b.csv", &binned(events, &detector));
            let auc = &sandbox.json("compare a.csv b.csv --detector own.toml -o report --force")["auc"][0];
            assert!(!sandbox.read("report/index.html").contains("NaN"));
            let [value, high] = ["value", "high"].map(|key| auc[key].as_f64().unwrap());
            (value - 0.5) / (high - value)
        });
        assert!(alike.abs() < 3.0 && different > 3.5, "{alike} {different} in {sections:?}");
    }
}

#[test]
fn compact_learns_from_times_where_there_are_some_and_then_needs_them() {
    let sandbox = Sandbox::with(&[]);
    let timing = "[timing]\nresolution = '1 ns'\nmerge = '10 ns'\n";
    detector(&sandbox, &(String::from(Detector::open("ahcal").unwrap()) + timing));
    // All are electrons of 5 GeV. Half are called pions, and only their late hits tell them apart.
    let electrons = showers(1200).into_iter().step_by(4);
    let untimed: Vec<_> =
        electrons.map(|event| Event { pdg: Some([11, 211][event.number as usize / 4 % 2]), ..event }).collect();
    let mut random = Seed::from(1).stream("times", 0);
    let timed = changed(&untimed, |event, hit| {
        let delay = if event.pdg == Some(211) && random.random_bool(0.3) { 40.0 } else { 0.0 };
        Some(Hit { time: Some(event.number as f32 + delay + random.random::<f32>()), ..*hit })
    });
    write(&sandbox, "events.csv", &untimed);
    assert!(accuracy(&sandbox, "own.toml", "compact --epochs 6 --batch 16") < 0.7);
    write(&sandbox, "events.csv", &timed);
    assert!(accuracy(&sandbox, "own.toml", "compact --epochs 6 --batch 16 --vary") > 0.95);

    let later = changed(&timed, |_, hit| Some(Hit { time: hit.time.map(|time| time + 500.0), ..*hit }));
    let [now, later] =
        [&timed, &later].map(|events| results(&sandbox, "identify --model m.safetensors", events, &["p_pion"]));
    assert_close(&later, &now, 1e-4);
    assert!(sandbox.run("export m.safetensors -o m.onnx").contains("times [event, hit]"));
    write(&sandbox, "untimed.csv", &untimed);
    for command in [
        "identify untimed.csv --model m.safetensors -o x.csv",
        "identify untimed.csv --model m.safetensors --keep pion --efficiency 50% -o x.csv",
        "evaluate untimed.csv --model m.safetensors -o x",
        "train untimed.csv --from m.safetensors -o x.safetensors",
        "train untimed.csv --from m.safetensors --working-points-only --split 1:9:0 -o x.safetensors",
        "export m.safetensors --check untimed.csv -o x.onnx",
    ] {
        sandbox.refuses(command, &["takes the hits' times", "`time` column"]);
    }
}
