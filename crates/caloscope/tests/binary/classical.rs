//! The classical methods on detectors that they were not tuned for.

use caloscope_core::Detector;

use crate::sandbox::Sandbox;

const METHODS: [&str; 4] = ["local-maxima", "island", "radius", "clue"];

const WALL: &str = r#"
name = "wall"
layer = [{ material = "G4_PbWO4", thickness = "230 mm", sensitive = true }]
grid = { layers = 1, rows = 41, columns = 41, pitch = "22 mm" }
"#;

/// Each event has a photon of 40 GeV in five crystals, a jet's 30 GeV in another, and one with 300 MeV of noise.
fn collisions() -> Sandbox {
    let sandbox = Sandbox::with(&[]);
    let mut hits = "event,row,column,energy\n".to_owned();
    let mut truth = "event,x,y,energy\n".to_owned();
    for event in 0..40 {
        let photon = [(20, 20, 32_000 + event), (19, 20, 2000), (21, 20, 2000), (20, 19, 2000), (20, 21, 2000)];
        for (row, column, energy) in photon.into_iter().chain([(5, 5, 30_000), (35, event, 300)]) {
            hits += &format!("{event},{row},{column},{energy}\n");
        }
        truth += &format!("{event},0,0,{}\n", 40_000 + event);
    }
    sandbox.write("wall.toml", WALL);
    sandbox.write("hits.csv", hits);
    sandbox.write("truth.csv", truth);
    sandbox
}

/// The energies of the first event's clusters, to the nearest MeV.
fn first_energies(sandbox: &Sandbox) -> Vec<f64> {
    let rows = sandbox.rows("clusters.csv").into_iter().filter(|row| row["event"] == "0");
    rows.map(|row| row["energy"].parse::<f64>().unwrap().round()).collect()
}

#[test]
fn a_method_asks_for_its_seed_and_then_reports_what_was_deposited() {
    let sandbox = collisions();
    for method in METHODS {
        let command = format!("cluster hits.csv --detector wall.toml -o clusters.csv --force --method {method}");
        sandbox.refuses(&command, &["wall states no threshold", &format!("{method},seed=1GeV")]);
        let said = sandbox.run(&format!("{command},seed=1GeV"));
        assert!(
            said.contains(&format!("Used {method},seed=1000MeV,hit=0MeV")) && said.contains("scale=1.000"),
            "{said}"
        );
        assert_eq!(first_energies(&sandbox), [40_000.0, 30_000.0], "{method}");
    }
}

#[test]
fn a_method_takes_its_thresholds_from_the_detector() {
    let sandbox = collisions();
    for (stated, thresholds) in [
        ("response = { threshold = '80 MeV' }", "seed=800MeV,hit=80MeV"),
        ("response = { noise = '100 MeV' }", "seed=500MeV,hit=0MeV"),
        ("pileup = { max_photons = 2, mean_energy = '40 GeV', energy_spread = '5 GeV' }", "seed=4000MeV,hit=0MeV"),
    ] {
        sandbox.write("stated.toml", format!("{WALL}{stated}"));
        let summary = sandbox.json("cluster hits.csv --detector stated.toml --method island -o clusters.csv --force");
        assert_eq!(summary["settings"], format!("island,{thresholds},log_weight=3,scale=1.000"));
        assert_eq!(first_energies(&sandbox), [40_000.0, 30_000.0], "{stated}");
    }
}

#[test]
fn the_tuned_settings_are_for_bgo_and_its_photons_alone() {
    let sandbox = Sandbox::with(&[]);
    sandbox.write("hits.csv", "event,row,column,energy\n0,14,20,1000\n");
    sandbox.write("hard.toml", String::from(Detector::open("bgo").unwrap()).replace("200 MeV", "5 GeV"));
    for (detector, energy) in [("bgo", 1102.0), ("padme", 1000.0), ("hard.toml", 1000.0)] {
        sandbox.run(&format!("cluster hits.csv --detector {detector} --method radius -o clusters.csv --force"));
        assert_eq!(first_energies(&sandbox), [energy], "{detector}");
    }
}

#[test]
fn other_energy_in_the_events_is_named_and_does_not_spoil_the_tuned_scale() {
    let sandbox = collisions();
    let events = "hits.csv --detector wall.toml --truth truth.csv";
    let evaluation = sandbox.json(&format!("evaluate {events} --method island,seed=1GeV -o report"));
    assert_eq!(evaluation["models"][0]["settings"], "island,seed=1000MeV,hit=0MeV,log_weight=3,scale=1.000");
    assert!(sandbox.read("report/index.html").contains("Clusters of the other energy count as fakes"));

    sandbox.run(&format!("train {events} --model radius --split 1:2:1 -o tuned.safetensors"));
    sandbox.run("cluster hits.csv --detector wall.toml --model tuned.safetensors -o clusters.csv");
    assert_eq!(first_energies(&sandbox)[..2], [40_000.0, 30_000.0]);
}
