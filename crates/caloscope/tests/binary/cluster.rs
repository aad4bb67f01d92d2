//! `cluster`, and the training of finders, on Geant4 events.

use serde_json::Value;

use crate::sandbox::Sandbox;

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

#[test]
fn an_empty_event_has_no_cluster_and_two_equal_neighbours_have_one() {
    let sandbox = Sandbox::with(&[]);
    sandbox.write("hits.csv", "event,x,y,energy\n0,0,0,0\n1,40,-100,90\n1,60,-100,90\n2,-280,280,120\n2,-260,280,-3\n");
    assert_eq!(sandbox.json("cluster hits.csv -o clusters.csv")["events_without_clusters"], 1);
    let rows = sandbox.rows("clusters.csv");
    assert_eq!(rows.len(), 2, "{rows:?}");
    for (row, expected) in rows.iter().zip([[1.0, 50.0, -100.0, 180.0], [2.0, -280.0, 280.0, 120.0]]) {
        let found = ["event", "x", "y", "energy"].map(|name| row[name].parse::<f64>().unwrap());
        assert!((0..3).all(|at| (found[at] - expected[at]).abs() < 10.0), "{found:?}");
        // A real shower would have lit more crystals, and the finder allows for what it cannot see. A corner crystal
        // that is lit alone has lost much over the edge.
        let most = if found[0] == 1.0 { 1.2 } else { 2.0 };
        assert!((0.95..most).contains(&(found[3] / expected[3])), "{found:?}");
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
    use caloscope_core::{Event, Hit, Photon};
    let sandbox = Sandbox::with(&[]);
    let target = caloscope::Target::new(sandbox.path("mixed-up.parquet"));
    let mut file = caloscope_io::EventWriter::create(target.file(&[]).unwrap(), &Default::default()).unwrap();
    let (hits, photons) =
        (vec![Hit { x: 0.0, y: 0.0, z: 0.0, energy: 190.0 }], Some(vec![Photon { x: 0.0, y: 0.0, energy: 0.2 }]));
    file.write(&[Event { hits, photons, ..Event::default() }]).and_then(|()| file.finish()).unwrap();
    sandbox.refuses("evaluate mixed-up.parquet -o report", &["true photons", "same units"]);
}

#[test]
fn every_finder_learns_from_a_file() {
    let sandbox = Sandbox::with(&["assets/crystals.parquet"]);
    for model in ["heatmap --batch 2", "autoencoder-1 --upsample 1", "autoencoder-2 --batch 2"] {
        sandbox.run(&format!("train crystals.parquet --model {model} --epochs 4 -o finder.safetensors --force"));
        let evaluation = sandbox.json("evaluate crystals.parquet --model finder.safetensors -o report --force");
        assert!(figure(&evaluation, "one_to_one/efficiency") > 0.5, "{model}: {evaluation}");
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
    let bgo = String::from(caloscope_core::Detector::open("bgo").unwrap());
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
    for width in evaluation["models"][0]["pulls"].as_array().unwrap() {
        // The energy's has long tails, and so is known to only 0.1 from these few events.
        assert!(width["low"].as_f64().unwrap() < 1.15 && width["high"].as_f64().unwrap() > 0.9, "{width}");
    }
    sandbox.write("hits.csv", "event,x,y,energy\n0,0,0,1500\n0,20,0,150\n1,0,0,15000\n1,20,0,1500\n");
    assert_eq!(sandbox.json("cluster hits.csv -o clusters.csv")["events_out_of_range"], 1);
    assert!(sandbox.rows("clusters.csv").iter().all(|row| row["out_of_range"] == row["event"]));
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
        model = [{ model = "autoencoder-1", upsample = 1, batch = 2, epochs = [1, 3] }, { model = "clue" }]
    "#;
    sandbox.write("study.toml", study);
    let results = &sandbox.json("study study.toml -o study")["results"]["test"];
    let again = sandbox.json("evaluate crystals.parquet --model study/models/clue.safetensors -o report");
    assert_eq!(results["models"][1]["fake_fraction"], again["models"][0]["fake_fraction"]);
    let page = sandbox.read("study/index.html");
    assert!(page.contains("validation events has epochs 3") && page.contains("74.83"));
    sandbox.write("study.toml", study.replace("clue", "resnet"));
    sandbox.refuses("study study.toml -o study", &["finds no clusters"]);
}
