//! `evaluate` and `display`, on toy showers.

use std::{fmt::Write, fs};

use caloscope_core::Seed;
use rand::Rng;
use serde_json::Value;

use crate::sandbox::Sandbox;

/// `ahcal` events of two classes whose depths overlap, a third of them at the higher of two beam energies.
/// The last is of the second class, and has no hit above the threshold.
fn showers(seed: u64, events: usize, classes: [&str; 2]) -> String {
    let mut csv = String::from("event,class,beam_energy,x,y,z,energy\n");
    for event in 0..events {
        let mut random = Seed::from(seed).stream("toy", event as u64);
        let start = format!("{event},{},{}", classes[event % 2], if event % 3 == 0 { 10_000 } else { 5_000 });
        let depth = random.random_range(8..20) + 8 * (event % 2);
        let (hits, energies) = if event + 1 == events { (1, 0.1..0.2) } else { (40, 0.3..3.0) };
        for _ in 0..hits {
            let [x, y] = [(); 2].map(|()| 40.3 * (f64::from(random.random_range(-2..2)) + 0.5));
            let (z, energy) = (30 * random.random_range(0..depth), random.random_range(energies.clone()));
            writeln!(csv, "{start},{x},{y},{z},{energy}").unwrap();
        }
    }
    csv
}

/// Ten `bgo` events of three photons far apart, as hits.csv and truth.csv.
fn crystals() -> Sandbox {
    let (mut hits, mut truth) = (String::from("event,x,y,z,energy\n"), String::from("event,x,y,energy\n"));
    for event in 0..10 {
        for (x, energy) in [(-200, 150.0), (0, 300.0), (200, 450.0)] {
            let y = 20 * event - 100;
            writeln!(truth, "{event},{x},{y},{energy}").unwrap();
            for (right, up) in (-1..=1_i32).flat_map(|right| (-1..=1_i32).map(move |up| (right, up))) {
                let share = [0.76, 0.04, 0.01][(right.abs() + up.abs()) as usize];
                writeln!(hits, "{event},{},{},0,{}", x + 20 * right, y + 20 * up, share * energy).unwrap();
            }
        }
    }
    let sandbox = Sandbox::with(&[]);
    sandbox.write("hits.csv", hits);
    sandbox.write("truth.csv", truth);
    sandbox
}

fn with_trained_model(classes: [&str; 2]) -> Sandbox {
    let sandbox = Sandbox::with(&[]);
    sandbox.write("train.csv", showers(1, 200, classes));
    sandbox.write("test.csv", showers(2, 300, classes));
    sandbox.run("train train.csv --detector ahcal --model compact --epochs 2 -o toy.safetensors");
    sandbox
}

fn assert_near(estimate: &Value, due: f64) {
    assert!((estimate["value"].as_f64().unwrap() - due).abs() < 1e-5 * due.abs(), "{estimate} is not {due}");
}

#[test]
fn figures_follow_from_the_scores_that_identify_writes() {
    let sandbox = with_trained_model(["electron", "pion"]);
    sandbox.run("identify test.csv --model toy.safetensors -o scores.csv");
    // Each of the four groups of a class and an energy holds a quarter of the weight.
    let weight = |event: usize| if event.is_multiple_of(3) { 0.25 / 50.0 } else { 0.25 / 100.0 };
    let scores = sandbox.rows("scores.csv");
    let share = |keep: &dyn Fn(usize) -> bool| (0..300).filter(|&event| keep(event)).map(weight).sum::<f64>();
    let p_pion = |event: usize| scores[event]["p_pion"].parse().unwrap_or(0.0);

    let result = sandbox.json("evaluate test.csv --model toy.safetensors -o report");
    let model = &result["models"][0];
    assert_eq!((&result["events"]["evaluated"], &result["events"]["empty"]), (&300.into(), &1.into()));
    assert_eq!(model["confusion"]["pion"]["empty"]["passed"], 1);
    assert_near(&model["accuracy"], share(&|event| scores[event]["class"] == ["electron", "pion"][event % 2]));
    for point in model["against"][0]["working_points"].as_array().unwrap() {
        let kept = |class: usize, cut: f64| 2.0 * share(&|event| event % 2 == class && p_pion(event) >= cut);
        let efficiency = point["efficiency"].as_f64().unwrap();
        let cut = (0..300).map(p_pion).filter(|&cut| kept(1, cut) > efficiency - 1e-9).fold(0.0, f64::max);
        assert_near(&point["rejection"], 1.0 / kept(0, cut));
    }
}

#[test]
fn events_that_any_model_has_seen_are_left_out_for_all() {
    let sandbox = with_trained_model(["electron", "pion"]);
    sandbox.run("train test.csv --detector ahcal --model compact --epochs 1 --split 1:1:0 -o other.safetensors");
    let both = "--model toy.safetensors --model other.safetensors";
    let result = sandbox.json(&format!("evaluate train.csv test.csv {both} -o report"));
    let [evaluated, left_out] = ["evaluated", "left_out"].map(|key| result["events"][key].as_u64().unwrap());
    assert!((5..40).contains(&evaluated) && evaluated + left_out == 500, "{evaluated} {left_out}");
    assert!([0, 1].iter().all(|&model| result["models"][model]["accuracy"]["total"] == evaluated));
    assert!(sandbox.read("report/index.html").contains(&format!("{left_out} events that a model was trained")));
    assert_eq!(sandbox.rows("report/training-1.csv").len(), 2 * 2);
}

#[test]
fn the_report_stands_alone_and_names_stay_text() {
    let sandbox = with_trained_model(["<script>a&b", "=1+1"]);
    fs::rename(sandbox.path("toy.safetensors"), sandbox.path("@<script>.safetensors")).unwrap();
    sandbox.run("evaluate test.csv --model @<script>.safetensors -o report");
    sandbox.run("display test.csv --model @<script>.safetensors -o report/event.svg");
    let page = sandbox.read("report/index.html");
    assert!(page.contains("&lt;script&gt;a&amp;b") && !page.contains("src="));
    for link in page.split("href=\"").skip(1).map(|rest| rest.split('"').next().unwrap()) {
        assert!(sandbox.path("report").join(link).is_file(), "{link}");
    }
    for path in fs::read_dir(sandbox.path("report")).unwrap().map(|entry| entry.unwrap().path()) {
        let text = fs::read_to_string(&path).unwrap();
        if path.extension().unwrap() == "csv" {
            assert!(!text.split([',', '\n']).any(|field| field.starts_with(['=', '@'])), "{text}");
        } else {
            assert!(!text.contains("<script") && !text.contains("NaN"), "{}", path.display());
        }
    }
}

#[test]
fn lone_photons_are_found_and_closure_follows_from_the_clusters() {
    let sandbox = crystals();
    sandbox.run("cluster hits.csv --detector bgo -o clusters.csv");
    let energies = sandbox.rows("clusters.csv").into_iter().map(|row| row["energy"].parse::<f64>().unwrap());
    let result = sandbox.json("evaluate hits.csv --detector bgo --truth truth.csv -o report");
    let model = &result["models"][0];
    assert_near(&model["energy_closure"], energies.filter(|&energy| energy >= 10.0).sum::<f64>() / 9000.0);
    assert_near(&model["one_to_one"]["efficiency"], 1.0);
    assert!(model["close_pair_efficiency"]["value"].is_null());
    let shares = sandbox.rows("report/residuals-r.csv").into_iter().map(|row| row["value"].parse::<f64>().unwrap());
    assert!((shares.sum::<f64>() - 1.0).abs() < 1e-9);
}

#[test]
fn a_display_has_the_panels_that_the_event_allows() {
    let sandbox = crystals();
    sandbox.run("display hits.csv --detector bgo --truth truth.csv --event 3 -o truth.svg");
    sandbox.run("display hits.csv --detector bgo --event 3 -o data.svg");
    let (truth, data) = (sandbox.read("truth.svg"), sandbox.read("data.svg"));
    assert!(
        truth.contains("Event 3 in bgo: 3 photons with 900.0 MeV") && truth.contains("(d) Clusters and their cells")
    );
    assert!(data.contains("(c) Clusters and their cells") && !data.contains("true photon"));

    sandbox.write("showers.csv", showers(1, 4, ["electron", "pion"]));
    for (event, words) in [(1, "p(pion)"), (3, "0 cells")] {
        sandbox.run(&format!("display showers.csv --event {event} -o shower.svg --force"));
        let shower = sandbox.read("shower.svg");
        assert!(shower.contains(words) && shower.contains("z [mm]") && !shower.contains("NaN"), "{event}");
    }
}

#[test]
fn what_cannot_be_judged_or_drawn_is_refused() {
    let sandbox = crystals();
    sandbox.write("showers.csv", showers(1, 20, ["electron", "pion"]));
    sandbox.write("renamed.csv", showers(1, 20, ["e", "pi"]));
    sandbox.write("unlabelled.csv", "event,x,y,z,energy\n7,20.15,20.15,0,1\n");
    sandbox.write("negative.csv", "event,pdg,weight,x,y,z,energy\n7,11,-1,20.15,20.15,0,1\n");
    for (arguments, words) in [
        ("evaluate hits.csv --detector bgo -o report", ["hits.csv: event 0", "--truth"]),
        ("evaluate hits.csv --detector bgo --truth truth.csv --signal pion -o report", ["finder", "--signal"]),
        ("evaluate unlabelled.csv -o report", ["unlabelled.csv: event 7", "--class"]),
        ("evaluate negative.csv -o report", ["negative.csv", "weight"]),
        ("evaluate renamed.csv -o report", ["the events are e, pi", "knows electron"]),
        ("evaluate showers.csv --signal poin -o report", ["\"poin\"", "pion"]),
        ("evaluate showers.csv --model absent.safetensors -o report", ["absent.safetensors", "os error"]),
        ("evaluate showers.csv -o .", ["already exists", "--force"]),
        ("display showers.csv --event 20 -o event.svg", ["no event 20", "from 0 to 19"]),
        ("display showers.csv -o event.jpg", ["event.jpg", ".svg"]),
    ] {
        sandbox.refuses(arguments, &words);
    }
}
