//! `cluster`, and the training of finders, on Geant4 events.

use std::collections::HashSet;

use caloscope_core::{Detector, Event, Hit, Photon};
use serde_json::Value;

use crate::sandbox::{Row, Sandbox};

fn figure(evaluation: &Value, name: &str) -> f64 {
    let figure = evaluation.pointer(&format!("/models/0/{name}/value"));
    figure.and_then(Value::as_f64).unwrap_or_else(|| panic!("no {name} in {evaluation}"))
}

#[test]
fn the_built_in_finder_finds_most_photons_and_keeps_their_energy() {
    let sandbox = Sandbox::with(&["assets/crystals.parquet"]);
    let evaluation = sandbox.json("evaluate crystals.parquet -o report");
    assert!(
        figure(&evaluation, "one_to_one/efficiency") > 0.9 && figure(&evaluation, "fake_fraction") < 0.02,
        "{evaluation}"
    );
    assert!((figure(&evaluation, "energy_closure") - 1.0).abs() < 0.015, "{evaluation}");
}

const IMAGE_FINDER: &str = "tests/released/format-1/heatmap.safetensors";

#[test]
fn an_empty_event_has_no_cluster_and_two_equal_neighbours_have_one() {
    let sandbox = Sandbox::with(&[]);
    // The last two events differ only in a crystal with a negative energy.
    let hits =
        "0,0,0,0\n1,40,-100,90\n1,60,-100,90\n1,40,-80,2\n1,60,-120,2\n2,-280,280,120\n3,-280,280,120\n3,-260,280,-3\n";
    sandbox.write("hits.csv", format!("event,x,y,energy\n{hits}"));
    assert_eq!(sandbox.json("cluster hits.csv -o clusters.csv")["events_without_clusters"], 1);
    let rows = sandbox.rows("clusters.csv");
    let numbers = |row: &Row| ["x", "y", "energy"].map(|name| row[name].parse::<f64>().unwrap());
    assert_eq!(rows.iter().map(|row| &row["event"]).collect::<Vec<_>>(), ["1", "2", "3"]);
    let [pair, corner, with_negative] = [0, 1, 2].map(|row| numbers(&rows[row]));
    // A real shower would have lit more crystals, and the finder allows for what it cannot see.
    assert!((pair[0] - 50.0).hypot(pair[1] + 100.0) < 3.0 && (180.0..216.0).contains(&pair[2]), "{pair:?}");
    assert!((corner[0] + 280.0).abs() < 10.0 && (corner[1] - 280.0).abs() < 10.0, "{corner:?}");
    assert!(corner.iter().zip(with_negative).all(|(a, b)| (a - b).abs() < 1e-3), "{with_negative:?}");
}

/// A true photon of the bundled events, and the one cluster that the built-in finder has near it.
struct LonePhoton {
    is_at_edge: bool,
    true_energy: f32,
    energy: f32,
    energy_error: f32,
}

/// Those from 50 MeV that have no other within three crystals.
fn lone_photons(sandbox: &Sandbox) -> Vec<LonePhoton> {
    sandbox.run("cluster crystals.parquet -o all.csv");
    let columns = ["event", "x", "y", "energy", "energy_error"];
    let clusters: Vec<[f32; 5]> =
        sandbox.rows("all.csv").iter().map(|row| columns.map(|name| row[name].parse().unwrap())).collect();
    let mut lone = Vec::new();
    let showers = caloscope::reading::Source::of([sandbox.path("crystals.parquet")]).showers(None).unwrap();
    for Event { number, photons, .. } in showers.flat_map(Result::unwrap).map(|shower| shower.event) {
        let photons = photons.unwrap();
        for photon in photons.iter().filter(|photon| photon.energy >= 50.0) {
            let distance = |x: f32, y: f32| (x - photon.x).hypot(y - photon.y);
            let is_alone = photons.iter().filter(|other| distance(other.x, other.y) < 60.0).count() == 1;
            let near = clusters.iter().filter(|&&[event, x, y, ..]| event == number as f32 && distance(x, y) < 20.0);
            if let (true, &[&[.., energy, energy_error]]) = (is_alone, &near.collect::<Vec<_>>()[..]) {
                let is_at_edge = photon.x.abs().max(photon.y.abs()) > 270.0;
                lone.push(LonePhoton { is_at_edge, true_energy: photon.energy, energy, energy_error });
            }
        }
    }
    lone
}

fn share<T>(items: &[T], condition: impl Fn(&T) -> bool) -> f64 {
    items.iter().filter(|item| condition(item)).count() as f64 / items.len() as f64
}

#[test]
fn a_lone_photon_gets_its_true_energy_even_at_the_edge() {
    let photons = lone_photons(&Sandbox::with(&["assets/crystals.parquet"]));
    let (edge, inner): (Vec<_>, Vec<_>) = photons.into_iter().partition(|photon| photon.is_at_edge);
    assert!(edge.len() > 345 && inner.len() > 1460, "{} and {}", edge.len(), inner.len());
    // At the edge, a sixth of the energy leaks out on average, and now and then most of it.
    for (photons, tolerance, least_share, bias) in [(inner, 0.1, 0.93, 0.01), (edge, 0.25, 0.82, 0.05)] {
        let close = share(&photons, |photon| (photon.energy / photon.true_energy - 1.0).abs() < tolerance);
        let found: f32 = photons.iter().map(|photon| photon.energy).sum();
        let incident: f32 = photons.iter().map(|photon| photon.true_energy).sum();
        assert!(close > least_share && (found / incident - 1.0).abs() < bias, "{close}, {found} of {incident} MeV");
    }
}

#[test]
fn padme_has_a_finder_of_its_own_which_allows_for_the_hole() {
    let sandbox = Sandbox::with(&[]);
    let hits =
        "0,17,14,180\n0,18,14,12\n0,17,13,9\n0,17,15,11\n1,22,14,180\n1,21,14,10\n1,23,14,12\n1,22,13,9\n1,22,15,11\n";
    sandbox.write("hits.csv", format!("event,column,row,energy\n{hits}"));
    sandbox.run("cluster hits.csv --detector padme -o clusters.csv");
    let rows = sandbox.rows("clusters.csv");
    assert_eq!(rows.len(), 2, "{rows:?}");
    for (row, x) in rows.iter().zip([3.0 * 21.45, 8.0 * 21.45]) {
        let found = ["x", "y", "energy"].map(|name| row[name].parse::<f64>().unwrap());
        assert!((found[0] - x).abs() < 10.0 && found[1].abs() < 5.0 && (222.0..270.0).contains(&found[2]), "{found:?}");
    }
}

#[test]
fn true_photons_in_another_unit_than_the_hits_are_refused() {
    let sandbox = Sandbox::with(&[]);
    let target = caloscope::Target::new(sandbox.path("mixed-up.parquet"));
    let mut file = caloscope_io::EventWriter::create(target.file(&[]).unwrap(), &Default::default()).unwrap();
    let (hits, photons) = (vec![Hit::new(0.0, 0.0, 0.0, 190.0)], Some(vec![Photon::new(0.0, 0.0, 0.2)]));
    file.write(&[Event { hits, photons, ..Event::default() }]).and_then(|()| file.finish()).unwrap();
    sandbox
        .refuses("evaluate mixed-up.parquet -o report", &["true photons", "units seem to differ", "true_energy=GeV"]);
}

#[test]
fn every_finder_learns_from_a_file() {
    let sandbox = Sandbox::with(&["assets/crystals.parquet"]);
    // After so few events, an autoencoder still scatters soft fakes.
    for (model, least_efficiency, most_fakes) in [
        ("heatmap --batch 2", 0.82, 0.06),
        ("autoencoder-1 --upsample 1", 0.75, 0.62),
        ("autoencoder-2 --batch 2", 0.7, 0.3),
    ] {
        sandbox.run(&format!("train crystals.parquet --model {model} --epochs 4 -o finder.safetensors --force"));
        let evaluation = sandbox.json("evaluate crystals.parquet --model finder.safetensors -o report --force");
        let [efficiency, fakes] = ["one_to_one/efficiency", "fake_fraction"].map(|name| figure(&evaluation, name));
        assert!(efficiency > least_efficiency && fakes < most_fakes, "{model}: {evaluation}");
    }
}

#[test]
fn fine_tuning_keeps_a_finders_bins() {
    let sandbox = Sandbox::with(&["assets/crystals.parquet"]);
    sandbox.run("train crystals.parquet --model autoencoder-1 --upsample 1 --epochs 2 -o first.safetensors");
    let tuned = sandbox.json("train crystals.parquet --from first.safetensors --epochs 1 -o tuned.safetensors");
    assert_eq!(tuned["model"], "autoencoder-1");
}

#[test]
fn an_autoencoder_that_answers_zero_is_not_written() {
    let train = "train crystals.parquet --model autoencoder-2 --epochs 2 --rate 0.03 -o finder.safetensors";
    Sandbox::with(&["assets/crystals.parquet"]).refuses(train, &["answer zero", "--rate"]);
}

#[test]
#[ignore = "needs Geant4"]
fn a_finder_of_mixed_events_is_judged_only_on_showers_that_it_never_saw() {
    let sandbox = Sandbox::with(&[]);
    let bgo = String::from(Detector::open("bgo").unwrap());
    sandbox.write("soft.toml", bgo.replace("29", "5").replace("200 MeV", "2 MeV"));
    sandbox.run("train --detector soft.toml --model heatmap --events 100 --epochs 1 -o finder.safetensors");
    sandbox.run("simulate --detector soft.toml --fast --events 1000 --seed 2 -o mixed.parquet");
    let events = &sandbox.json("evaluate mixed.parquet --model finder.safetensors -o report")["events"];
    sandbox.run("convert mixed.parquet -o mixed.csv");
    sandbox.write("truth.csv", "event,x,y,energy\n0,0,0,2\n");
    let copied = sandbox.json("evaluate mixed.csv --truth truth.csv --model finder.safetensors -o copied");
    assert_eq!(copied["events"]["evaluated"], events["evaluated"]);
    assert!((60..140).contains(&events["evaluated"].as_u64().unwrap()), "{events}");

    // Merged files no longer name their library, and a model of them still keeps away from its showers.
    for seed in [3, 4] {
        sandbox.run(&format!("simulate --detector soft.toml --fast --events 100 --seed {seed} -o {seed}.parquet"));
    }
    sandbox.run("convert 3.parquet 4.parquet -o merged.parquet");
    sandbox.run("train merged.parquet --model heatmap --epochs 1 -o merged.safetensors");
    let merged = sandbox.json("evaluate mixed.parquet --model merged.safetensors -o merged");
    assert!(merged["events"]["evaluated"].as_u64() <= events["evaluated"].as_u64(), "{merged}");
    let samples = r#"sample = [{ file = "3.parquet" }, { file = "4.parquet", check = "more" }]"#;
    sandbox.write(
        "study.toml",
        format!("kind = 'clustering'\ndetector = 'soft.toml'\n{samples}\nmodel = [{{ model = 'clue' }}]"),
    );
    sandbox.refuses("study study.toml -o study", &["cannot be a `check`"]);

    // A study of full events has seen no library's showers, though it gives each a split.
    sandbox.write("wall.toml", bgo.replace("29", "5").replace("200 MeV", "40 MeV"));
    sandbox.run("simulate --detector wall.toml --events 100 -o full.parquet");
    let lists = "sample = [{ file = 'full.parquet' }]\nmodel = [{ model = 'clue' }]";
    sandbox.write("study.toml", format!("kind = 'clustering'\ndetector = 'soft.toml'\nsplit = '2:1:1'\n{lists}"));
    sandbox.run("study study.toml -o study");
    let other = sandbox.json("evaluate mixed.parquet --model study/models/clue.safetensors -o other");
    assert_eq!(other["events"]["left_out"], 0);
}

#[test]
fn each_classical_method_is_a_fair_opponent_and_tuning_calibrates_it() {
    let sandbox = Sandbox::with(&["assets/crystals.parquet"]);
    for method in ["local-maxima", "island", "radius", "clue"] {
        sandbox.run(&format!("train crystals.parquet --model {method} --split 1:4:5 -o tuned.safetensors --force"));
        for finder in [format!("--method {method}"), "--model tuned.safetensors".to_owned()] {
            let evaluation = sandbox.json(&format!("evaluate crystals.parquet {finder} -o report --force"));
            let [efficiency, fakes, closure] =
                ["one_to_one/efficiency", "fake_fraction", "energy_closure"].map(|name| figure(&evaluation, name));
            assert!(efficiency > 0.84 && fakes < 0.065 && (closure - 1.0).abs() < 0.015, "{finder}: {evaluation}");
        }
    }
    sandbox.refuses("cluster crystals.parquet --method iland -o out.csv", &["Did you mean \"island\""]);
    sandbox.refuses("cluster crystals.parquet --method island,radius=50mm -o out.csv", &["no setting"]);
    sandbox.refuses("cluster crystals.parquet --method radius,radius=50 -o out.csv", &["no unit"]);
}

#[test]
fn the_built_in_finder_states_honest_errors_and_flags_what_it_has_never_seen() {
    let sandbox = Sandbox::with(&["assets/crystals.parquet"]);
    let evaluation = sandbox.json("evaluate crystals.parquet -o report");
    let [x, y, energy] = [0, 1, 2].map(|quantity| figure(&evaluation, &format!("core_pulls/{quantity}")));
    assert!((x - 1.0).abs() < 0.06 && (y - 1.0).abs() < 0.06 && (0.9..1.2).contains(&energy), "{x} {y} {energy}");
    let lone = lone_photons(&sandbox);
    let within_two_errors =
        share(&lone, |photon| (photon.energy - photon.true_energy).abs() < 2.0 * photon.energy_error);
    // The errors describe the core, and leaks make a tail beyond it.
    assert!((0.89..0.975).contains(&within_two_errors), "{within_two_errors}");
    sandbox.write("hits.csv", "event,x,y,energy\n0,0,0,4000\n0,20,0,400\n1,0,0,40000\n1,20,0,4000\n");
    assert_eq!(sandbox.json("cluster hits.csv -o clusters.csv")["events_out_of_range"], 1);
    assert!(sandbox.rows("clusters.csv").iter().all(|row| row["out_of_range"] == row["event"]));
}

/// Writes the bundled events as `hits.csv`, and their photons as `truth.csv`, each after a change.
fn rewrite(sandbox: &Sandbox, hit: impl Fn(Hit) -> Hit, photon: impl Fn(Photon) -> Photon) {
    let [mut hits, mut truth] = ["event,x,y,energy\n"; 2].map(str::to_owned);
    let showers = caloscope::reading::Source::of([sandbox.path("crystals.parquet")]).showers(None).unwrap();
    for Event { number, hits: own, photons, .. } in showers.flat_map(Result::unwrap).map(|shower| shower.event) {
        hits.extend(own.into_iter().map(&hit).map(|Hit { x, y, energy, .. }| format!("{number},{x},{y},{energy}\n")));
        let photons = photons.unwrap().into_iter().map(&photon);
        truth.extend(photons.map(|Photon { x, y, energy, .. }| format!("{number},{x},{y},{energy}\n")));
    }
    sandbox.write("hits.csv", hits);
    sandbox.write("truth.csv", truth);
}

#[test]
fn far_harder_photons_are_flagged_by_the_network_and_tuned_for_by_a_method() {
    let sandbox = Sandbox::with(&["assets/crystals.parquet", IMAGE_FINDER]);
    rewrite(&sandbox, |hit| Hit { energy: 30.0 * hit.energy, ..hit }, |p| Photon { energy: 30.0 * p.energy, ..p });
    let events = "hits.csv --detector bgo --truth truth.csv";
    sandbox.run(&format!("train {events} --model local-maxima --split 1:4:5 -o tuned.safetensors"));
    let tuned = sandbox.json(&format!("evaluate {events} --model tuned.safetensors -o tuned"));
    assert!(figure(&tuned, "one_to_one/efficiency") > 0.82 && figure(&tuned, "fake_fraction") < 0.065, "{tuned}");
    sandbox.run(&format!("evaluate {events} -o report"));
    assert!(sandbox.read("report/index.html").contains("far more energetic, crowded or noisy"));

    // A network of images finds nothing in some of these.
    sandbox.write("bgo.toml", bgo_without_pileup());
    rewrite(&sandbox, |hit| Hit { energy: 1000.0 * hit.energy, ..hit }, |photon| photon);
    for model in ["heatmap", "heatmap.safetensors"] {
        let summary =
            sandbox.json(&format!("cluster hits.csv --detector bgo.toml --model {model} -o clusters.csv --force"));
        let rows = sandbox.rows("clusters.csv");
        let flagged: HashSet<_> =
            rows.iter().filter(|row| row["out_of_range"] == "1").map(|row| &row["event"]).collect();
        assert!(summary["events_out_of_range"] == flagged.len() && flagged.len() > 190);
        assert_eq!(summary["events_without_clusters"], 0);
        assert!(model == "heatmap" || rows.iter().any(|row| row["score"].parse() == Ok(0.0)));
    }

    // Noise in every crystal is far from any event too, but no photon.
    let noise = (0..29 * 29).map(|at| format!("0,{},{},0.{}\n", at / 29, at % 29, 1 + at % 7));
    sandbox.write("noise.csv", format!("event,row,column,energy\n{}", noise.collect::<String>()));
    assert_eq!(sandbox.json("cluster noise.csv --detector bgo.toml -o noise.tsv")["clusters"], 0);
}

fn bgo_without_pileup() -> String {
    String::from(Detector::open("bgo").unwrap()).split_once("[pileup]").unwrap().0.to_owned()
}

#[test]
fn true_photons_away_from_their_showers_are_refused() {
    let sandbox = Sandbox::with(&["assets/crystals.parquet"]);
    // In cm, from the corner, with x and y swapped, and upside down.
    type Change = fn(f32, f32) -> [f32; 2];
    let changes: [Change; 4] =
        [|x, y| [x / 10.0, y / 10.0], |x, y| [x + 290.0, y + 290.0], |x, y| [y, x], |x, y| [x, -y]];
    for change in changes {
        let moved = |Photon { x, y, energy, .. }| Photon::new(change(x, y)[0], change(x, y)[1], energy);
        rewrite(&sandbox, |hit| hit, moved);
        sandbox.refuses("evaluate hits.csv --detector bgo --truth truth.csv -o report", &["where they hit"]);
    }
}

#[test]
fn noise_that_passes_the_threshold_is_named_by_a_finder_that_cannot_allow_for_it() {
    let sandbox = Sandbox::with(&[IMAGE_FINDER]);
    sandbox.write("hits.csv", "event,x,y,energy\n0,0,0,160\n0,20,0,20\n0,100,0,20\n0,-100,0,-20\n");
    sandbox.write("cut.toml", bgo_without_pileup() + "[response]\nthreshold = '25 MeV'");
    let of_images = "--model heatmap.safetensors";
    for (detector, model, is_named) in [("bgo", of_images, true), ("cut.toml", of_images, false), ("bgo", "", false)] {
        let run = sandbox
            .command(&format!("cluster hits.csv --detector {detector} {model} -o out.csv --force"))
            .output()
            .unwrap();
        assert!(run.status.success());
        assert_eq!(String::from_utf8_lossy(&run.stderr).contains("10% of the crystals' energy is noise"), is_named);
    }
}

#[test]
fn an_export_is_for_the_detector_that_was_named() {
    let sandbox = Sandbox::with(&[]);
    assert_eq!(sandbox.json("export --builtin cluster --detector padme -o padme.onnx")["detector"], "padme");
    sandbox.refuses("export heatmap --detector padme -o other.onnx", &["made for the detector bgo"]);
}

#[test]
fn a_clustering_study_tests_each_finder_on_events_that_none_has_seen() {
    let sandbox = Sandbox::with(&["assets/crystals.parquet"]);
    let study = r#"
        kind = "clustering"
        detector = "bgo"
        split = "5:2:3"
        published = true
        sample = [{ file = "crystals.parquet" }]
        model = [{ model = "autoencoder-1", upsample = 1, batch = 2, epochs = [1, 3], precision = "f32" }, { model = "clue" }]
    "#;
    sandbox.write("study.toml", study);
    let results = &sandbox.json("study study.toml -o study")["results"];
    let again = sandbox.json("evaluate crystals.parquet --model study/models/clue.safetensors -o report");
    assert_eq!(results["models"][1]["fake_fraction"], again["models"][0]["fake_fraction"]);
    let page = sandbox.read("study/index.html");
    assert!(page.contains("validation events has epochs 3") && page.contains("74.83"));
    sandbox.run("convert crystals.parquet -o bare.csv");
    for (right, wrong, cause) in [
        ("clue", "resnet", "resnet identifies particles"),
        ("crystals.parquet", "bare.csv", "has no true photons"),
        ("batch = 2", "vary = true", "mix `events` instead"),
        ("autoencoder-1", "heatmap", "`upsample` does not apply to heatmap"),
        ("kind = \"clustering\"", "", "kind = "),
    ] {
        sandbox.write("study.toml", study.replace(right, wrong));
        sandbox.refuses("study study.toml -o study --dry-run", &[cause]);
    }
}
