//! What makes a study run a job again, and what does not.

use std::{fs, process::Output};

use caloscope::Detector;
use serde_json::Value;

use crate::{sandbox::Sandbox, study::missing};

const FROM_FILE: &str = r#"
detector = "mine.toml"
split = "2:1:2"
sample = [{ file = "showers.parquet" }]
model = [{ model = "bdt", epochs = 5 }]
"#;

const SIMULATED: &str = r#"
detector = "mine.toml"
model = [{ model = "bdt" }]

[[sample]]
particles = ["e-", "pi-"]
energies = ["5GeV"]
events = 100
beam = "x=20mm"

[[sample]]
class = "pair"
particles = ["pi-"]
energies = ["2GeV..9GeV"]
events = 100
pairs_apart = "100 mm"

[[sample]]
class = "noise"
noise = true
events = 100
detector = "ahcal-beam"
"#;

fn with(study: &str) -> Sandbox {
    let sandbox = Sandbox::with(&["assets/showers.parquet"]);
    sandbox.write("study.toml", study);
    sandbox.write("mine.toml", String::from(Detector::open("ahcal").unwrap()));
    fs::create_dir(sandbox.path("bin")).unwrap();
    sandbox
}

fn edit(sandbox: &Sandbox, file: &str, old: &str, new: &str) {
    assert!(sandbox.read(file).contains(old), "{old}");
    sandbox.write(file, sandbox.read(file).replace(old, new));
}

/// Runs a command where `geant4-config` states this version, or is absent.
fn with_geant4(sandbox: &Sandbox, version: Option<&str>, variables: &[(&str, &str)], arguments: &str) -> Output {
    match version {
        Some(version) => sandbox.add_program("bin/geant4-config", &format!("[ $1 != --version ] || echo {version}")),
        None => drop(fs::remove_file(sandbox.path("bin/geant4-config"))),
    }
    let mut command = sandbox.command(arguments);
    command.env_clear().env("PATH", sandbox.path("bin")).envs(variables.iter().copied()).output().unwrap()
}

/// The names of the study's jobs, whose folders it writes.
fn prepare(sandbox: &Sandbox, version: Option<&str>, variables: &[(&str, &str)]) -> Vec<String> {
    let output = with_geant4(sandbox, version, variables, "study study.toml -o out --prepare --json");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    missing(&serde_json::from_slice(&output.stdout).unwrap(), "id")
}

fn definition(sandbox: &Sandbox, id: &str) -> Value {
    serde_json::from_str(&sandbox.read(&format!("out/jobs/{id}/job.json"))).unwrap()
}

fn seed(sandbox: &Sandbox, id: &str) -> Value {
    definition(sandbox, id)["settings"]["request"]["seed"]["number"].clone()
}

fn flip_a_bit(sandbox: &Sandbox, file: &str) {
    let mut bytes = fs::read(sandbox.path(file)).unwrap();
    let middle = bytes.len() / 2;
    bytes[middle] ^= 1;
    sandbox.write(file, bytes);
}

/// A change of these makes every user's study run again, and one of the seed gives it other events.
#[test]
fn names_and_seeds_are_pinned() {
    let sandbox = with(SIMULATED);
    let ids = prepare(&sandbox, Some("11.4.2"), &[]);
    assert_eq!(seed(&sandbox, &ids[0]), 7_706_271_343_213_749_057_u64);
    assert_eq!(
        ids[..7],
        [
            "simulate-1a3744b350d507ac",
            "simulate-dbaec5fe6d589972",
            "simulate-6bcf3d82cfcdb616",
            "pairs-3692ae0a22cce7c4",
            "noise-8814ebab48ea9fe1",
            "training-7863e4ad45f46883",
            "test-a0d819cdea7e215b"
        ]
    );
    sandbox.write("study.toml", FROM_FILE.replace("showers.parquet", "hits.csv"));
    sandbox.write("hits.csv", "event,pdg,x,y,z,energy\n1,11,20.15,20.15,0,1.5\n2,211,20.15,20.15,0,2.5\n");
    assert_eq!(prepare(&sandbox, None, &[])[0], "training-e7b9960b5b8c774d");
}

#[test]
fn comments_and_spelling_rename_no_simulation() {
    let sandbox = with(SIMULATED);
    let before = prepare(&sandbox, Some("11.4.2"), &[]);
    edit(&sandbox, "mine.toml", "\"40.3 mm\"", "\"4.03 cm\" # As measured.");
    assert_eq!(prepare(&sandbox, Some("11.4.2"), &[("G4WORKDIR", "/work")]), before);

    for (old, new) in [("5GeV", "5000 MeV"), ("\"e-\"", "'electron'"), ("x=20mm", "y=0mm, x=2cm")] {
        edit(&sandbox, "study.toml", old, new);
    }
    // Only the report changes, which quotes the file.
    let after = prepare(&sandbox, Some("11.4.2"), &[]);
    assert_eq!(after.split_last().unwrap().1, before.split_last().unwrap().1);

    edit(&sandbox, "study.toml", "x=2cm", "x=3cm");
    let moved = prepare(&sandbox, Some("11.4.2"), &[]);
    assert_ne!(seed(&sandbox, &moved[0]), seed(&sandbox, &before[0]));
}

#[test]
fn another_geant4_simulates_again_with_the_same_seeds() {
    let sandbox = with(SIMULATED);
    let before = prepare(&sandbox, Some("11.4.2"), &[]);
    for (version, variables) in [("11.3.0", &[][..]), ("11.4.2", &[("G4CASCADE_USE_PRECOMPOUND", "0")])] {
        let after = prepare(&sandbox, Some(version), variables);
        let kept: Vec<_> = after.iter().filter(|id| before.contains(id)).collect();
        assert!(matches!(kept[..], [id] if id.starts_with("noise")), "{kept:?}");
        assert_eq!(seed(&sandbox, &after[0]), seed(&sandbox, &before[0]));
        // Without Geant4, the study keeps to the last one.
        assert_eq!(prepare(&sandbox, None, &[]), after);

        let output = with_geant4(&sandbox, Some(version), variables, &format!("job out/jobs/{}", before[0]));
        let error = String::from_utf8_lossy(&output.stderr);
        assert!(error.contains("planned with Geant4 11.4.2") && error.contains(version), "{error}");
    }
    let output = with_geant4(&sandbox, None, &[], "study study.toml -o new");
    assert!(String::from_utf8_lossy(&output.stderr).contains("need Geant4") && !sandbox.path("new").exists());
}

#[test]
fn a_finder_that_mixes_its_events_trains_again_with_another_geant4() {
    let sandbox = Sandbox::with(&["assets/crystals.parquet"]);
    fs::create_dir(sandbox.path("bin")).unwrap();
    let lists =
        "sample = [{ file = 'crystals.parquet' }]\nmodel = [{ model = 'heatmap', events = 99 }, { model = 'clue' }]";
    sandbox.write("study.toml", format!("kind = 'clustering'\ndetector = 'bgo'\n{lists}"));
    let [before, after] = ["11.4.2", "11.3.0"].map(|version| prepare(&sandbox, Some(version), &[]));
    let is_kept: Vec<_> = after.iter().map(|id| before.contains(id)).collect();
    // The two selections, each finder's training and test, and the report.
    assert_eq!(is_kept, [true, true, false, false, true, true, false]);
}

#[test]
fn a_comment_or_a_moved_file_runs_nothing_again() {
    let sandbox = with(FROM_FILE);
    sandbox.run("study study.toml -o out");
    edit(&sandbox, "mine.toml", "\"40.3 mm\"", "\"4.03 cm\" # As measured.");
    edit(&sandbox, "study.toml", "2:1:2", "40:20:40");
    edit(&sandbox, "study.toml", "showers.parquet", "bin/showers.parquet");
    fs::rename(sandbox.path("showers.parquet"), sandbox.path("bin/showers.parquet")).unwrap();
    assert!(sandbox.run("study study.toml -o out").starts_with("Ran 0 of 5 jobs"));

    // A new job finds the file in its new place.
    edit(&sandbox, "study.toml", "40:20:40", "3:1:1");
    assert!(sandbox.run("study study.toml -o out").starts_with("Ran 5 of 5 jobs"));
}

#[test]
fn a_damaged_output_is_named_and_made_again() {
    let sandbox = with(FROM_FILE);
    let first = sandbox.json("study study.toml -o out");
    let ids = missing(&first, "id");
    let files = ["events.parquet", "figures.json", "model.safetensors", "results.safetensors", "report/index.html"];
    for (id, file) in ids.iter().zip(files).chain([(&ids[2], "done.json")]) {
        let path = format!("out/jobs/{id}/{file}");
        match file {
            "done.json" => sandbox.write(&path, "{"),
            _ => flip_a_bit(&sandbox, &path),
        }
        let named = format!("{path} is damaged");
        assert!(sandbox.run("study study.toml -o out --dry-run").contains(&named));
        let output = sandbox.command("study study.toml -o out --json").output().unwrap();
        assert!(String::from_utf8_lossy(&output.stderr).contains(&named));
        // It comes out as it was, so what followed from it stays.
        let again: Value = serde_json::from_slice(&output.stdout).unwrap();
        assert_eq!(missing(&again, "id"), [id.as_str()]);
        assert_eq!(again["results"], first["results"]);
    }

    flip_a_bit(&sandbox, &format!("out/jobs/{}/results.safetensors", ids[3]));
    sandbox.refuses(&format!("job out/jobs/{}", ids[4]), &["results.safetensors is damaged", &ids[3]]);
    sandbox.run(&format!("job out/jobs/{}", ids[3]));
    assert!(sandbox.run("study study.toml -o out").starts_with("Ran 0 of 5 jobs"));
}

#[test]
fn an_input_that_comes_out_differently_runs_what_follows_again() {
    let sandbox = with(&format!("{FROM_FILE}[timing]"));
    let ids = missing(&sandbox.json("study study.toml -o out"), "id");
    let [.., timing, report] = &ids[..] else { panic!("{ids:?}") };
    fs::remove_dir_all(sandbox.path(&format!("out/jobs/{timing}"))).unwrap();
    assert_eq!(missing(&sandbox.json("study study.toml -o out"), "id"), [timing.as_str(), report]);
}

#[test]
fn a_job_refuses_what_has_changed_since_it_was_named() {
    let sandbox = with(FROM_FILE);
    let ids = prepare(&sandbox, None, &[]);
    let definition = format!("out/jobs/{}/job.json", ids[2]);
    edit(&sandbox, &definition, "\"epochs\": 5", "\"epochs\": 7");
    sandbox.refuses(&format!("job out/jobs/{}", ids[2]), &["job.json was changed"]);

    let others = Sandbox::with(&["tests/data/hits.csv"]).read("hits.csv");
    sandbox.write("hits.csv", others);
    sandbox.run("convert hits.csv --detector ahcal -o showers.parquet --force");
    sandbox.refuses(&format!("job out/jobs/{}", ids[0]), &["showers.parquet has changed"]);

    fs::copy(Sandbox::with(&["assets/showers.parquet"]).path("showers.parquet"), sandbox.path("showers.parquet"))
        .unwrap();
    assert!(sandbox.run("study study.toml -o out").starts_with("Ran 5 of 5 jobs"));
}
