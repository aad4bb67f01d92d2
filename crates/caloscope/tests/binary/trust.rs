//! No number is silently wrong, and no work is lost: working points, copies, damage and a broken terminal.

use std::{collections::BTreeMap, fs, process::Stdio};

use crate::{
    identify::{showers, write_first},
    job::{Job, wait_until},
    sandbox::Sandbox,
};

/// How many of a file's events have each PDG code.
fn count_particles(sandbox: &Sandbox, name: &str) -> BTreeMap<String, u64> {
    let events: BTreeMap<_, _> = sandbox.rows(name).into_iter().map(|row| (row["event"].clone(), row)).collect();
    let mut counts = BTreeMap::new();
    events.values().for_each(|row| *counts.entry(row["pdg"].clone()).or_default() += 1);
    counts
}

#[test]
fn the_built_in_cut_vetoes_muons_and_keeps_what_evaluate_counts() {
    let (sandbox, mut lines) = showers();
    for (event, layer) in (1200..1250).flat_map(|event| (0..40).map(move |layer| (event, layer))) {
        let energy = 0.4 + f64::from((event * 31 + layer * layer * 17) % 53) / 200.0;
        lines.push(format!("{event},13,5000,20.15,{},{},{energy}", 20.15 + 40.3 * f64::from(event % 3), 30 * layer));
    }
    write_first(&sandbox, "beam.csv", &lines, 1250);
    let summary = sandbox.json("identify beam.csv --keep pion --efficiency 99% -o kept.csv");
    let kept = count_particles(&sandbox, "kept.csv");
    let count = |pdg: &str| kept.get(pdg).copied().unwrap_or(0);
    assert!(count("-211") >= 575 && count("11") <= 3 && count("13") <= 2, "{kept:?}");
    assert!(summary["passing"]["muon"].as_f64().unwrap() < 0.05, "{summary}");

    let evaluation = sandbox.json("evaluate beam.csv -o report");
    let stored = evaluation["models"][0]["stored_working_points"].as_array().unwrap();
    let passing = &stored.iter().find(|cut| cut["efficiency"] == 0.99).unwrap()["passing"];
    for (class, pdg) in [("pion", "-211"), ("electron", "11"), ("muon", "13")] {
        assert_eq!(passing[class]["passed"], count(pdg), "{class}");
    }
}

#[test]
fn copies_narrow_no_interval_and_weigh_once_in_training() {
    let sandbox = Sandbox::with(&["assets/showers.parquet", "assets/crystals.parquet"]);
    for (events, count) in [("showers", 1200), ("crystals", 200)] {
        sandbox.run(&format!("convert {events}.parquet -o copy.root --force"));
        let once = sandbox.json(&format!("evaluate {events}.parquet -o report --force"));
        let twice = sandbox.json(&format!("evaluate {events}.parquet copy.root -o report --force"));
        assert_eq!(twice["models"], once["models"]);
        assert!(once["events"]["copies"] == 0 && twice["events"]["copies"] == count);
    }
    let train = "train showers.parquet --model bdt --epochs 5 -o m.safetensors --force";
    assert_eq!(sandbox.json(&format!("{train} showers.parquet"))["history"], sandbox.json(train)["history"]);
    let told = sandbox.command(&format!("{train} showers.parquet")).output().unwrap().stderr;
    assert!(String::from_utf8_lossy(&told).contains("copies of earlier ones"));
}

#[test]
fn one_changed_bit_in_a_model_or_a_checkpoint_is_refused() {
    let sandbox = Sandbox::with(&["assets/showers.parquet"]);
    let flip = |name: &str| {
        let mut bytes = fs::read(sandbox.path(name)).unwrap();
        let middle = bytes.len() / 2;
        bytes[middle] ^= 1;
        sandbox.write(name, bytes);
    };
    sandbox.run("train showers.parquet --model compact --epochs 1 -o m.safetensors");
    flip("m.safetensors");
    sandbox.refuses("identify showers.parquet --model m.safetensors -o scores.csv", &["m.safetensors", "checksum"]);

    let train = "train showers.parquet --model compact --epochs 10000 -o long.safetensors";
    let job = Job::start(&sandbox, train);
    wait_until("there is a checkpoint", || sandbox.path("long.safetensors.checkpoint").exists());
    drop(job);
    flip("long.safetensors.checkpoint");
    sandbox.refuses(train, &["long.safetensors.checkpoint", "checksum", "--force"]);
}

#[test]
fn a_full_or_closed_standard_error_loses_no_model() {
    let sandbox = Sandbox::with(&["assets/showers.parquet"]);
    let (reader, closed) = std::io::pipe().unwrap();
    drop(reader);
    let full = fs::File::options().write(true).open("/dev/full").unwrap();
    for (name, errors) in [("closed", Stdio::from(closed)), ("full", Stdio::from(full))] {
        let mut train =
            sandbox.command(&format!("train showers.parquet --model compact --epochs 1 -o {name}.safetensors"));
        assert!(train.stderr(errors).output().unwrap().status.success(), "{name}");
        sandbox.run(&format!("identify showers.parquet --model {name}.safetensors -o {name}.csv"));
    }
}

#[test]
fn as_many_classes_as_train_can_be_evaluated() {
    let sandbox = Sandbox::with(&["assets/showers.parquet"]);
    let split = |event| {
        if event < 750 {
            "train"
        } else if event < 900 {
            "validation"
        } else {
            "test"
        }
    };
    let labels: String = (0..1200).map(|event| format!("{event},c{},{}\n", event % 250, split(event))).collect();
    sandbox.write("labels.csv", format!("event,class,split\n{labels}"));
    sandbox.run("train showers.parquet --labels labels.csv --model compact --epochs 1 -o m.safetensors");
    let evaluation = sandbox.json("evaluate showers.parquet --labels labels.csv --model m.safetensors -o report");
    assert_eq!(evaluation["models"][0]["against"].as_array().unwrap().len(), 249);
    assert!(sandbox.read("report/index.html").len() < 10_000_000);
}

#[test]
fn exported_trees_take_their_variables_in_the_order_given() {
    let sandbox = Sandbox::with(&["assets/showers.parquet"]);
    sandbox.run("train showers.parquet --model bdt --epochs 3 --variables z_depth,hits,fd_1 -o m.safetensors");
    assert!(sandbox.run("export m.safetensors -o m.json").contains("in this order: z_depth, hits, fd_1"));
    assert!(sandbox.read("m.json").contains(r#""feature_names":["z_depth","hits","fd_1"]"#));
}
