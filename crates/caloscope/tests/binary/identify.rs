//! `identify` and `variables`, on Geant4 showers.

use std::{collections::BTreeMap, fs};

use caloscope_core::Seed;
use rand::seq::SliceRandom;

use crate::sandbox::{Row, Sandbox};

/// The bundled showers, and the lines of their CSV form after its heading.
pub fn showers() -> (Sandbox, Vec<String>) {
    let sandbox = Sandbox::with(&["assets/showers.parquet"]);
    sandbox.run("convert showers.parquet -o all.csv");
    let text = sandbox.read("all.csv");
    assert_eq!(text.lines().next(), Some(HEADING));
    (sandbox, text.lines().skip(1).map(str::to_owned).collect())
}

const HEADING: &str = "event,pdg,beam_energy,x,y,z,energy";

fn number(line: &str) -> usize {
    line.split(',').next().unwrap().parse().unwrap()
}

/// Writes the first so many events.
pub fn write_first(sandbox: &Sandbox, name: &str, lines: &[String], events: usize) {
    let kept: Vec<&str> = lines.iter().map(String::as_str).filter(|line| number(line) < events).collect();
    sandbox.write(name, format!("{HEADING}\n{}\n", kept.join("\n")));
}

fn pion_scores(sandbox: &Sandbox, arguments: &str) -> BTreeMap<String, f64> {
    sandbox.run(&format!("identify {arguments} --detector ahcal -o scores.csv --force"));
    sandbox.rows("scores.csv").iter().map(|row| (row["event"].clone(), row["p_pion"].parse().unwrap())).collect()
}

#[test]
fn every_classifier_gives_the_same_event_the_same_answer() {
    let (sandbox, mut lines) = showers();
    write_first(&sandbox, "train.csv", &lines, 60);
    // One hit; fewer than k, all alike and evenly spaced; and a block of equal distances with more hits than q.
    lines.retain(|line| number(line) < 12);
    let hit = |event, cell: usize| {
        let [x, y] = [cell % 6, cell / 6 % 6].map(|at| 40.3 * (at as f64 - 2.5));
        format!("{event},11,5000,{x},{y},{},1", 30 * (cell / 36))
    };
    lines.extend(
        [(12, 1), (13, 4), (14, 360)].into_iter().flat_map(|(event, hits)| (0..hits).map(move |cell| hit(event, cell))),
    );
    write_first(&sandbox, "ordered.csv", &lines, 15);
    lines.shuffle(&mut Seed::from(1).stream("hits", 0));
    lines.sort_by_key(|line| std::cmp::Reverse(number(line)));
    write_first(&sandbox, "shuffled.csv", &lines, 15);

    for model in ["bdt", "lenet", "alexnet", "resnet", "dgcnn", "gravnet", "dgres", "compact"] {
        sandbox.run(&format!(
            "train train.csv --detector ahcal --model {model} --epochs 2 --rate 1e-3 -o model.safetensors --force"
        ));
        let usual = pion_scores(&sandbox, "ordered.csv --model model.safetensors");
        assert!(usual.values().any(|&score| score != usual["0"]), "{model} ignores its input");
        let mut others = vec![pion_scores(&sandbox, "shuffled.csv --model model.safetensors --threads 1")];
        for event in [3, 12, 14] {
            let own: Vec<String> = lines.iter().filter(|line| number(line) == event).cloned().collect();
            write_first(&sandbox, "alone.csv", &own, 15);
            others.push(pion_scores(&sandbox, "alone.csv --model model.safetensors"));
        }
        for (event, score) in others.iter().flatten() {
            assert!((score - usual[event]).abs() < 1e-4, "{model}, event {event}: {score}, not {}", usual[event]);
        }
    }
}

#[test]
fn the_built_in_classifier_is_right_on_every_instruction_set() {
    let sandbox = Sandbox::with(&["assets/showers.parquet"]);
    let usual = pion_scores(&sandbox, "showers.parquet");
    let evaluation = sandbox.json("evaluate showers.parquet -o report");
    assert_eq!(evaluation["events"]["left_out"], 0);
    assert!(evaluation["models"][0]["against"][0]["two_class_accuracy"]["value"].as_f64().unwrap() > 0.99);
    for isa in caloscope_nn::InstructionSet::available() {
        let scores = pion_scores(&sandbox, &format!("showers.parquet --device {isa}"));
        assert!(scores.iter().all(|(event, score)| (score - usual[event]).abs() < 1e-4), "{isa}");
    }
}

#[test]
fn the_built_in_classifier_calls_noise_and_two_showers_other_and_has_working_points() {
    let (sandbox, lines) = showers();
    // Each of the first events twice, six tiles apart; and last a few scattered cells just above the threshold.
    let mut text = "event,x,y,z,energy\n".to_owned();
    for cells in lines.iter().filter(|line| number(line) < 20).map(|line| line.split(',').collect::<Vec<_>>()) {
        let places = [-120.9, 120.9].map(|shift| cells[3].parse::<f64>().unwrap() + shift);
        for x in places.into_iter().filter(|x| x.abs() < 350.0) {
            text += &format!("{},{x},{}\n", cells[0], cells[4..].join(","));
        }
    }
    sandbox.write("other.csv", text + "20,-302.25,100.75,210,0.25\n20,181.35,-20.15,930,0.24\n");
    assert_eq!(sandbox.json("identify other.csv -o scores.csv")["classes"]["other"], 21);

    sandbox.run("identify showers.parquet --keep pion --efficiency 95% -o pions.csv");
    let kept: BTreeMap<_, _> = sandbox.rows("pions.csv").into_iter().map(|row| (row["event"].clone(), row)).collect();
    let pions = kept.values().filter(|row| row["pdg"] == "-211").count();
    assert!((555..590).contains(&pions) && kept.len() - pions <= 1, "{pions} of {}", kept.len());
}

#[test]
fn an_event_without_hits_keeps_its_row_and_files_stay_apart() {
    let sandbox = Sandbox::with(&[]);
    let track: String = (0..40).map(|layer| format!("5,7,20.15,20.15,{},0.5\n", 30 * layer)).collect();
    sandbox.write("a.csv", format!("event,run,x,y,z,energy\n{track}6,7,20.15,20.15,0,0.01\n"));
    fs::copy(sandbox.path("a.csv"), sandbox.path("b.csv")).unwrap();
    sandbox.run("identify a.csv b.csv -o scores.csv");
    let text = sandbox.read("scores.csv");
    let lines: Vec<&str> = text.lines().collect();
    assert_eq!(
        [lines[0], lines[2], lines[4]],
        [
            "event,class,p_electron,p_muon,p_other,p_pion,out_of_range,run,file",
            "6,empty,,,,,1,7,a.csv",
            "6,empty,,,,,1,7,b.csv"
        ]
    );
    assert!(lines[1].starts_with("5,muon,"), "{text}");

    sandbox.run("variables a.csv --detector ahcal -o variables.csv");
    let rows = sandbox.rows("variables.csv");
    let pick = |row: &Row| ["hits", "shower_start", "fired_layers"].map(|name| row[name].clone());
    assert_eq!([pick(&rows[0]), pick(&rows[1])], [["40", "42", "40"], [""; 3]]);
}

#[test]
fn graph_networks_learn_on_tiles_of_two_sizes() {
    let (sandbox, mut lines) = showers();
    // From the eleventh layer on, four tiles are read as one.
    for line in &mut lines {
        let mut cells: Vec<f64> = line.split(',').map(|cell| cell.parse().unwrap()).collect();
        if cells[5] >= 300.0 {
            cells[3..5].iter_mut().for_each(|at| *at = ((*at / 80.6).floor() + 0.5) * 80.6);
        }
        *line = cells.iter().map(f64::to_string).collect::<Vec<_>>().join(",");
    }
    write_first(&sandbox, "tiles.csv", &lines, 1200);
    sandbox.refuses("identify tiles.csv -o scores.csv", &["off the grid"]);
    sandbox.refuses("train tiles.csv --detector points --model resnet -o m.safetensors", &["resnet needs", "dgres"]);
    sandbox.run(
        "train tiles.csv --detector points --model dgcnn --hits 32 --batch 16 --rate 0.01 --epochs 2 -o m.safetensors",
    );
    let evaluation = sandbox.json("evaluate tiles.csv --model m.safetensors -o report");
    assert!((90..150).contains(&evaluation["events"]["evaluated"].as_u64().unwrap()), "{evaluation}");
    assert!(evaluation["models"][0]["accuracy"]["value"].as_f64().unwrap() > 0.9, "{evaluation}");
    sandbox.refuses("identify tiles.csv --units GeV --model m.safetensors -o scores.csv", &["another unit"]);
    sandbox
        .refuses("identify tiles.csv --units cm --model m.safetensors -o scores.csv", &["positions", "another unit"]);
    sandbox.refuses("identify showers.parquet --model m.safetensors -o scores.csv", &["--detector points"]);
}

#[test]
fn a_model_that_does_not_fit_is_refused() {
    let sandbox = Sandbox::with(&["assets/showers.parquet", "assets/crystals.parquet", "assets/compact.safetensors"]);
    let model = fs::read(sandbox.path("compact.safetensors")).unwrap();
    let changed = |from: &str, to: &str| {
        let at = model.windows(from.len()).position(|bytes| bytes == from.as_bytes()).unwrap();
        [&model[..at], to.as_bytes(), &model[at + from.len()..]].concat()
    };
    for (content, cause) in [
        (Vec::new(), "cut off"),
        (model[..100].to_vec(), "cut off"),
        (model[..model.len() - 1].to_vec(), "cut off"),
        (changed(r#"format\":2"#, r#"format\":9"#), "Update caloscope"),
        ([&model[..80_000], &[0; 4096], &model[84_096..]].concat(), "damaged"),
        (changed(r#"channels\":32"#, r#"channels\":33"#), "damaged"),
        (changed("[40,18,18]", "[40,18,17]"), "damaged"),
    ] {
        sandbox.write("bad.safetensors", content);
        sandbox.refuses("identify showers.parquet --model bad.safetensors -o scores.csv", &["bad.safetensors", cause]);
    }
    sandbox.refuses("identify showers.parquet --model missing.safetensors -o scores.csv", &["missing.safetensors"]);
    sandbox.refuses("identify showers.parquet --model resnet -o scores.csv", &["not built in", "caloscope train"]);
    sandbox.refuses("identify crystals.parquet -o scores.csv", &["bgo", "ahcal", "--model"]);
    sandbox.refuses("identify crystals.parquet --model heatmap -o scores.csv", &["`cluster`"]);
    sandbox.refuses("cluster showers.parquet --model heatmap -o clusters.csv", &["bgo", "ahcal", "--method clue"]);
    sandbox.refuses("identify showers.parquet -o crystals.parquet", &["already exists", "--force"]);
    sandbox.refuses("identify showers.parquet -o showers.parquet --force", &["is an input"]);
}

#[test]
fn a_working_point_keeps_its_share_of_new_events() {
    // Half of each particle at each energy trains, and the other half is new.
    let (sandbox, lines) = showers();
    let (seen, new): (Vec<_>, Vec<_>) = lines.into_iter().partition(|line| number(line) % 300 < 150);
    write_first(&sandbox, "seen.csv", &seen, 1200);
    write_first(&sandbox, "new.csv", &new, 1200);
    sandbox.run("train seen.csv --detector ahcal --model bdt --split 1:3:0 -o m.safetensors");
    let keep = "identify new.csv --model m.safetensors -o kept.csv --force --keep";
    let kept = sandbox.json(&format!("{keep} pion --efficiency 70%"));
    let events: BTreeMap<_, _> = sandbox.rows("kept.csv").into_iter().map(|row| (row["event"].clone(), row)).collect();
    assert_eq!(kept["kept"], events.len());
    // 70% of 300 pions, within two standard deviations of the two samples together.
    assert!((186..=234).contains(&events.len()) && events.values().all(|row| row["pdg"] == "-211"), "{kept}");
    sandbox.refuses(&format!("{keep} pion --efficiency 99.9%"), &["no working point", "99.5%"]);
    sandbox.refuses(&format!("{keep} poin --efficiency 99%"), &["\"poin\"", "pion"]);
    sandbox.refuses(&format!("{keep} pion --efficiency 0.99"), &["percent sign"]);
}
