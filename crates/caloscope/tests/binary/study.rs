//! `study` and `job`, on Geant4 showers.

use std::{collections::BTreeSet, fs};

use serde_json::Value;

use crate::{
    identify::{showers, write_first},
    job::{Job, wait_until},
    sandbox::Sandbox,
};

const STUDY: &str = r#"
detector = "ahcal"
split = "2:1:2"

[[sample]]
file = "showers.parquet"

[[model]]
model = "bdt"
epochs = 20
"#;

const COMPACT: &str = "[[model]]\nmodel = 'compact'\nepochs = 2\n";

fn with(study: &str) -> Sandbox {
    let sandbox = Sandbox::with(&["assets/showers.parquet"]);
    sandbox.write("study.toml", study);
    sandbox
}

/// A field of each job that was not yet done.
pub fn missing(studied: &Value, field: &str) -> Vec<String> {
    let jobs = studied["jobs"].as_array().unwrap().iter().filter(|job| job["was_done"] == false);
    jobs.map(|job| job[field].as_str().unwrap().to_owned()).collect()
}

#[test]
fn a_change_reruns_just_what_depends_on_it() {
    let (sandbox, lines) = showers();
    write_first(&sandbox, "some.csv", &lines, 600);
    let study = STUDY.replace("showers.parquet", "some.csv") + COMPACT;
    let run = |study: &str, options: &str| {
        sandbox.write("study.toml", study);
        missing(&sandbox.json(&format!("study study.toml -o out {options}")), "title")
    };
    let listed = run(&study, "--dry-run");
    assert!(listed.len() == 7 && !sandbox.path("out").exists());
    assert_eq!(run(&study, ""), listed);
    // The default rate, a comment and another folder change nothing.
    fs::rename(sandbox.path("out"), sandbox.path("moved")).unwrap();
    assert!(missing(&sandbox.json("study study.toml -o moved"), "title").is_empty());
    fs::rename(sandbox.path("moved"), sandbox.path("out")).unwrap();
    assert!(run(&format!("{study}rate = 0.003 # as before"), "").is_empty());

    let added = ["Train compact, rate 0.01, seed 1", "Test compact, rate 0.01, seed 1", "Write the report"];
    assert_eq!(run(&format!("{study}rate = [0.003, 0.01]"), ""), added);
    assert!(sandbox.path("out/settings-2-validation.csv").exists());
    assert!(run(&study, "").is_empty() && !sandbox.path("out/settings-2-validation.csv").exists());
    write_first(&sandbox, "some.csv", &lines, 599);
    assert_eq!(run(&study, "--dry-run"), listed);
}

#[test]
fn validation_events_choose_and_a_diverged_run_is_only_marked() {
    let grid = "optimiser = 'sgd'\nrate = [1e30, 1e-7, 0.03]\nseeds = 2\n";
    let extras = "[robustness]\nenergy_scales = [0.3]\ndead_channels = [0.8]\nbeam_offsets = ['200 mm']\n";
    let lost = format!("{COMPACT}name = '<b>lost'\noptimiser = 'sgd'\nrate = 1e30\n");
    let sandbox = with(&format!("published = true\n{STUDY}{COMPACT}{grid}{lost}{extras}"));
    let results = &sandbox.json("study study.toml -o out")["results"];
    assert_eq!(results["chosen"]["compact"], "rate 0.03");
    assert_eq!(results["diverged"].as_array().unwrap().len(), 3);
    let page = sandbox.read("out/index.html");
    assert!(page.contains("compact, rate 1e30, seed 2") && page.contains("&lt;b&gt;lost, diverged"));
    assert!(page.contains("bdt, published") && !page.contains("NaN") && !page.contains("<b>"));
    for link in page.split("href=\"").skip(1).map(|rest| rest.split('"').next().unwrap()) {
        assert!(sandbox.path("out").join(link).is_file(), "{link}");
    }

    // `evaluate` leaves out what the models have seen, so it must come to the same events and figures.
    let models = "--model out/models/bdt.safetensors --model out/models/compact.safetensors";
    let evaluated = sandbox.json(&format!("evaluate showers.parquet {models} -o report"));
    assert_eq!((&evaluated["models"], &evaluated["paired"]), (&results["models"], &results["paired"]));
    let accuracy = |at: usize| results["robustness"]["bdt"][at]["accuracy"]["value"].as_f64().unwrap();
    assert_eq!(accuracy(0), results["models"][0]["against"][0]["two_class_accuracy"]["value"]);
    assert!((1..4).all(|fault| accuracy(fault) < accuracy(0)));
}

#[test]
fn killed_or_job_by_job_it_comes_to_the_same_report() {
    let sandbox = with(&format!("{STUDY}{}", COMPACT.replace("epochs = 2", "epochs = 6\nvary = true")));
    let unbroken = sandbox.json("study study.toml -o unbroken");
    let jobs = missing(&unbroken, "id");

    for id in &jobs {
        let job = Job::start(&sandbox, "study study.toml -o killed --threads 1");
        wait_until("the job began", || sandbox.path(&format!("killed/jobs/{id}/log")).exists());
        drop(job);
    }
    assert_eq!(sandbox.json("study study.toml -o killed")["results"], unbroken["results"]);

    sandbox.run("study study.toml -o apart --prepare");
    sandbox.refuses(&format!("job apart/jobs/{}", jobs[2]), &["needs the job", &jobs[0]]);
    jobs.iter().for_each(|id| drop(sandbox.run(&format!("job apart/jobs/{id}"))));
    assert!(missing(&sandbox.json("study study.toml -o apart"), "id").is_empty());
    assert!(
        ["killed", "apart"]
            .iter()
            .all(|out| sandbox.read(&format!("{out}/index.html")) == sandbox.read("unbroken/index.html"))
    );
}

#[test]
fn a_check_loses_the_events_that_models_have_seen() {
    let sandbox = with(&format!("{STUDY}[[sample]]\ncheck = 'again'\nfile = 'showers.parquet'"));
    let results = &sandbox.json("study study.toml -o out")["results"];
    assert_eq!(results["checks"]["again"]["models"], results["models"]);

    let study = sandbox.read("study.toml");
    sandbox.write("study.toml", study + "\nclass = 'electron'");
    let model = &sandbox.json("study study.toml -o out")["results"]["checks"]["again"]["models"][0];
    assert!(model["accuracy"]["value"].as_f64().unwrap() < 0.6);
    assert_eq!(model["against"][0]["working_points"][0]["rejection"]["value"], Value::Null);
}

#[test]
fn copies_of_events_count_once() {
    let sandbox = with(STUDY);
    let once = sandbox.json("study study.toml -o out");
    fs::copy(sandbox.path("showers.parquet"), sandbox.path("copy.parquet")).unwrap();
    sandbox.write("study.toml", format!("{STUDY}[[sample]]\nfile = 'copy.parquet'"));
    assert_eq!(sandbox.json("study study.toml -o out")["results"], once["results"]);
    assert!(sandbox.read("out/index.html").contains("copies of earlier ones"));
}

#[test]
fn a_file_of_the_users_is_read_with_its_options_and_weights() {
    let (sandbox, lines) = showers();
    let weighted = lines.iter().map(|line| format!("{line},{}\n", if line.contains(",11,") { 1 } else { 3 }));
    sandbox.write("own.csv", format!("event,kind,beam,x,y,z,deposit,weight\n{}", weighted.collect::<String>()));
    sandbox.write("options.toml", "columns = { pdg = 'kind', energy = 'deposit' }");
    sandbox.write("study.toml", STUDY.replace("showers.parquet\"", "own.csv\"\nreading = 'options.toml'"));
    let model = &sandbox.json("study study.toml -o out")["results"]["models"][0];
    let count = |class: &str, key: &str| model["confusion"][class][class][key].as_f64().unwrap();
    let [right, all] = ["passed", "total"].map(|key| count("electron", key) + 3.0 * count("pion", key));
    assert!((model["accuracy"]["value"].as_f64().unwrap() - right / all).abs() < 1e-9);
}

#[test]
fn files_that_are_not_the_studys_are_not_overwritten() {
    let sandbox = with(&STUDY.replace("showers.parquet", "out/hits.csv"));
    fs::create_dir_all(sandbox.path("out/jobs")).unwrap();
    sandbox.run("convert showers.parquet -o out/hits.csv");
    sandbox.refuses("study study.toml -o out", &["already exists"]);
    sandbox.refuses("study study.toml -o out --force", &["hits.csv is an input"]);
    sandbox.write("study.toml", STUDY);
    sandbox.refuses("study study.toml -o out", &["hits.csv already exists"]);
    assert!(sandbox.read("out/hits.csv").starts_with("event,"));
}

#[test]
fn no_two_shards_of_the_papers_study_share_a_random_stream() {
    let sandbox = Sandbox::with(&[]);
    let jobs = missing(&sandbox.json("study identification-paper -o out --prepare"), "id");
    let mut streams = BTreeSet::new();
    let mut events = 0;
    for id in jobs.iter().filter(|id| id.starts_with("simulate")) {
        let job: Value = serde_json::from_str(&sandbox.read(&format!("out/jobs/{id}/job.json"))).unwrap();
        let request = &job["settings"]["request"];
        assert!(streams.insert(format!("{} {} {}", request["seed"], request["particles"], request["energies"])));
        events += request["events"].as_u64().unwrap();
    }
    assert_eq!(events, 960_000 + 20_000 + 320_000);
    for name in ["identification-quick", "identification"] {
        assert!(sandbox.run(&format!("study {name} -o other --dry-run")).contains("Train dgres"));
    }
}

#[test]
#[ignore = "needs Geant4"]
fn simulated_samples_with_noise_and_pairs() {
    let beam = "particles = ['e-', 'pi-']\nenergies = ['300MeV..600MeV']\nevents = 40\nbeam = 'half_width=300mm'";
    let samples = format!(
        "{beam}\n[[sample]]\n{beam}\nclass = 'pair'\npairs_apart = '200 mm'\n\
         [[sample]]\nclass = 'noise'\nnoise = true\nevents = 80\ndetector = 'ahcal-beam'"
    );
    let sandbox = with(&STUDY.replace("file = \"showers.parquet\"", &samples));
    let results = &sandbox.json("study study.toml -o out")["results"];
    let confusion = results["models"][0]["confusion"].as_object().unwrap();
    assert_eq!(confusion.keys().collect::<Vec<_>>(), ["electron", "noise", "pair", "pion"]);
    assert!(confusion["noise"]["noise"]["value"].as_f64().unwrap() > 0.5, "{confusion:?}");
}

#[test]
fn a_faulty_study_is_refused_before_any_work() {
    let sandbox = with("");
    let simulated = "particles = ['e-', 'pi-']\nenergies = ['5GeV']\nevents = 10";
    for (right, wrong, words) in [
        ("epochs", "epoks", &["study.toml: line 10", "Did you mean \"epochs\""][..]),
        ("\"bdt\"", "'resnat'", &["Did you mean \"resnet\""]),
        ("\"bdt\"", "'heatmap'", &["heatmap"]),
        ("epochs = 20", "batch = [8, 16]", &["line 10", "`batch` does not apply to bdt"]),
        ("\"bdt\"", "'compact'\noptimiser = 'adam'", &["line 10", "adamw"]),
        ("epochs = 20", "rate = []", &["`rate` needs at least one"]),
        ("epochs = 20", "seeds = 1000000000000", &["limit"]),
        ("epochs = 20", "[[model]]\nmodel = 'BDT'", &["two models", "`name`"]),
        ("epochs = 20", "[robustness]\ndead_channels = [7]", &["shares below 1"]),
        ("split", "signal = 'kaon'\nsplit", &["no events of the class \"kaon\""]),
        ("split", "kind = 'identifcation'\nsplit", &["Did you mean \"identification\""]),
        ("2:1:2", "2:1:0", &["no test events"]),
        ("showers.parquet\"", "absent.parquet\"", &["sample 1", "absent.parquet"]),
        ("file =", "class = 'pion'\nfile =", &["another class"]),
        ("file =", "fast = true\nfile =", &["`fast` does not apply"]),
        ("file = \"showers.parquet\"", &simulated.replace("5GeV", "5"), &["no unit"]),
        ("file = \"showers.parquet\"", &simulated.replace("= 10", "= 0"), &["line 8"]),
        ("file = \"showers.parquet\"", &format!("{simulated}\n[[sample]]\n{simulated}"), &["sample 2", "`seed`"]),
        ("file = \"showers.parquet\"", "class = 'other'\nnoise = true\nevents = 10", &["no noise"]),
    ] {
        sandbox.write("study.toml", STUDY.replace(right, wrong));
        sandbox.refuses("study study.toml -o out", words);
    }
    sandbox.refuses("study identification-quik -o out", &["Did you mean \"identification-quick\""]);
    sandbox.refuses("study identification-quick -o .", &["already exists", "--force"]);
}
