//! What users stored with a released caloscope opens whole, and gives what it gave then.

use std::{fs, path::Path};

use caloscope_core::Event;
use caloscope_io::{EventReader, Layout};

use crate::sandbox::Sandbox;

fn released() -> Sandbox {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/released/format-1");
    let files: Vec<_> =
        fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path().display().to_string()).collect();
    Sandbox::with(&files.iter().map(String::as_str).collect::<Vec<_>>())
}

/// Every column of the released table must be there, with its texts equal and its numbers within the share `tolerance`.
fn assert_same_table(sandbox: &Sandbox, found: &str, released: &str, tolerance: f64) {
    let [found_rows, released_rows] = [found, released].map(|name| sandbox.rows(name));
    assert_eq!(found_rows.len(), released_rows.len(), "{released}");
    for (found, due) in found_rows.iter().zip(&released_rows) {
        for (column, text) in due {
            match (found[column].parse::<f64>(), text.parse::<f64>()) {
                (Ok(a), Ok(b)) => {
                    assert!((a - b).abs() <= tolerance * b.abs().max(1.0), "{released}: {found:?} {due:?}")
                }
                _ => assert_eq!(&found[column], text, "{released}"),
            }
        }
    }
}

#[test]
fn events_detectors_and_reading_options_give_the_same_events() {
    let sandbox = released();
    for (input, due, tolerance) in [
        ("showers.parquet", "showers.csv", 0.0),
        ("own.parquet", "own.csv", 0.0),
        ("own.root", "own.csv", 0.0),
        ("own.npz", "own.csv", 0.0),
        ("own.parquet --detector detector.toml", "own.csv", 0.0),
        ("raw.csv --reading reading.toml", "own.csv", 1e-5),
    ] {
        sandbox.run(&format!("convert {input} -o found.csv --force"));
        assert_same_table(&sandbox, "found.csv", due, tolerance);
    }
    let crystals = EventReader::open(&sandbox.path("crystals.parquet"), &Layout::default()).unwrap();
    let crystals: Vec<Event> = crystals.flat_map(Result::unwrap).collect();
    assert_eq!(crystals.iter().map(|event| event.hits.len()).sum::<usize>(), 8588);
    assert!(crystals.len() == 24 && crystals.iter().all(|event| event.photons.is_some()));
}

#[test]
fn models_give_the_same_results_and_know_their_training_events() {
    let sandbox = released();
    for (command, events, model, trained_on) in [
        ("identify", "showers", "compact", 91),
        ("identify", "showers", "bdt", 91),
        ("identify", "showers", "four-classes", 0),
        ("cluster", "crystals", "autoencoder", 20),
        ("cluster", "crystals", "island", 20),
        ("cluster", "crystals", "heatmap", 0),
    ] {
        let inputs = format!("{events}.parquet --model {model}.safetensors --force");
        sandbox.run(&format!("{command} {inputs} -o found.csv"));
        assert_same_table(&sandbox, "found.csv", &format!("{model}.csv"), 1e-4);
        assert_eq!(sandbox.json(&format!("evaluate {inputs} -o report"))["events"]["left_out"], trained_on, "{model}");
    }
}

#[test]
fn a_model_keeps_the_cuts_that_it_stored() {
    let sandbox = released();
    sandbox.run("identify showers.parquet --model four-classes.safetensors --keep pion --efficiency 90% -o found.csv");
    sandbox.run("convert kept.parquet -o kept.csv");
    assert_same_table(&sandbox, "found.csv", "kept.csv", 0.0);
}

#[test]
fn a_model_without_a_checksum_is_refused_when_it_has_lost_a_block() {
    let sandbox = released();
    let mut model = fs::read(sandbox.path("four-classes.safetensors")).unwrap();
    model[81_920..][..4096].fill(0);
    sandbox.write("damaged.safetensors", model);
    sandbox.refuses("identify showers.parquet --model damaged.safetensors -o found.csv", &["damaged", "all zeros"]);
}

#[test]
fn studies_run() {
    let sandbox = released();
    for (study, models) in [("identification", ["bdt", "compact"]), ("clustering", ["autoencoder-1", "island"])] {
        let printed = sandbox.run(&format!("study {study}.toml -o {study}"));
        for model in models {
            assert!(printed.contains(model) && sandbox.path(&format!("{study}/models/{model}.safetensors")).exists());
        }
        assert!(sandbox.read(&format!("{study}/index.html")).to_lowercase().contains("published"));
    }
}
