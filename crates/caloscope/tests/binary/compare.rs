//! `compare`, on Geant4 showers.

use serde_json::Value;

use crate::{identify::showers, sandbox::Sandbox};

const HEADING: &str = "event,pdg,beam_energy,x,y,z,energy,weight\n";

/// Writes the events to which `change` gives a factor for their energies and a weight. They take turns: an electron
/// and a pion of 5 GeV, and the same of 30 GeV.
fn write(sandbox: &Sandbox, name: &str, lines: &[String], change: impl Fn(usize) -> Option<[f64; 2]>) {
    let line = |line: &String| {
        let [scale, weight] = change(line.split(',').next()?.parse().ok()?)?;
        let (start, energy) = line.rsplit_once(',')?;
        Some(format!("{start},{},{weight}\n", scale * energy.parse::<f64>().ok()?))
    };
    sandbox.write(name, HEADING.to_owned() + &lines.iter().filter_map(line).collect::<String>());
}

fn half(event: usize) -> usize {
    event / 4 % 2
}

fn pull(estimate: &Value, due: f64) -> f64 {
    let [value, high] = ["value", "high"].map(|key| estimate[key].as_f64().unwrap());
    (value - due) / (high - value)
}

#[test]
fn halves_of_one_sample_are_alike_whatever_their_mix() {
    let (sandbox, lines) = showers();
    write(&sandbox, "a.csv", &lines, |event| (half(event) == 0).then_some([1.0, 1.0]));
    // No pions of 30 GeV, and electrons that count ten times as much.
    write(&sandbox, "b.csv", &lines, |event| {
        (half(event) == 1 && event % 4 != 3).then_some([1.0, [10.0, 1.0][event % 2]])
    });
    let result = sandbox.json("compare a.csv b.csv --detector ahcal --model compact --epochs 1 -o report");
    let groups = result["groups"].as_array().unwrap();
    let names: Vec<_> = groups.iter().map(|group| group["name"].as_str().unwrap()).collect();
    assert_eq!(names, ["electron, 5 GeV", "electron, 30 GeV", "pion, 5 GeV"]);
    assert_eq!(result["files"][0]["unmatched"], 150);
    assert!([0, 1].iter().all(|&model| pull(&result["auc"][model], 0.5).abs() < 3.0), "{}", result["auc"]);
    assert!(groups.iter().all(|group| pull(&group["mean_energy"]["relative"], 0.0).abs() < 3.0));

    let energy = sandbox.rows("report/longitudinal-1.csv").into_iter().filter(|row| row["series"].starts_with('A'));
    let energy: f64 = energy.map(|row| row["value"].parse::<f64>().unwrap()).sum();
    assert!(pull(&groups[0]["mean_energy"]["a"], energy).abs() < 1e-6);
    assert!(!sandbox.read("report/index.html").contains("NaN"));
}

#[test]
fn another_energy_scale_is_measured_and_weights_can_hide_it() {
    let (sandbox, lines) = showers();
    write(&sandbox, "a.csv", &lines, |event| (event % 8 == 2).then_some([1.0, 1.0]));
    write(&sandbox, "b.csv", &lines, |event| (event % 8 == 6).then_some([1.1, 1.0]));
    let group = &sandbox.json("compare a.csv b.csv --detector ahcal -o report")["groups"][0];
    assert!(pull(&group["mean_energy"]["relative"], 0.1).abs() < 3.0 && pull(&group["auc"][0], 0.5) > 5.0, "{group}");

    write(&sandbox, "b.csv", &lines, |event| (event % 8 == 6).then_some([[1.1, 1e-6], [1.0, 1.0]][event / 8 % 2]));
    let group = &sandbox.json("compare a.csv b.csv --detector ahcal -o report --force")["groups"][0];
    assert!(pull(&group["mean_energy"]["relative"], 0.0).abs() < 3.0 && pull(&group["auc"][0], 0.5) < 3.0, "{group}");
}

#[test]
fn a_file_is_exactly_like_itself_also_in_one_layer() {
    let sandbox = Sandbox::with(&["assets/showers.parquet", "assets/crystals.parquet"]);
    for (file, groups) in [("showers", 4), ("crystals", 1)] {
        let result = sandbox.json(&format!("compare {file}.parquet {file}.parquet -o {file}"));
        assert_eq!(result["groups"].as_array().unwrap().len(), groups);
        assert!((result["auc"][0]["value"].as_f64().unwrap() - 0.5).abs() < 1e-9);
        assert_eq!(result["groups"][0]["mean_hits"]["relative"]["high"], 0.0);
        assert_eq!(sandbox.path(&format!("{file}/longitudinal-1.svg")).exists(), groups > 1);
    }
}

#[test]
fn what_cannot_be_compared_is_refused() {
    let (sandbox, lines) = showers();
    write(&sandbox, "electron.csv", &lines, |event| (event == 0).then_some([1.0, 1.0]));
    write(&sandbox, "pion.csv", &lines, |event| (event == 1).then_some([1.0, 1.0]));
    write(&sandbox, "negative.csv", &lines, |event| (event == 1).then_some([1.0, -1.0]));
    for (arguments, words) in [
        ("showers.parquet", &["two files"][..]),
        ("electron.csv pion.csv --detector ahcal", &["same particle"]),
        ("showers.parquet negative.csv", &["negative.csv", "weight"]),
        ("showers.parquet pion.csv --model compat", &["Did you mean \"compact\""]),
        ("showers.parquet pion.csv --detector points --model resnet", &["image", "compact"]),
    ] {
        sandbox.refuses(&format!("compare {arguments} -o report"), words);
    }
    assert!(sandbox.json("compare showers.parquet pion.csv -o report")["auc"][0]["value"].is_null());
}
