//! `measure`, its models, their evaluation, and scans.

use std::fmt::Write;

use caloscope::{Event, Seed, Source};
use rand::Rng;
use serde_json::Value;

use crate::sandbox::Sandbox;

fn bundled(sandbox: &Sandbox) -> Vec<Event> {
    let batches = Source::of([sandbox.path("showers.parquet")]).showers(None).unwrap();
    batches.flat_map(Result::unwrap).map(|shower| shower.event).collect()
}

/// Writes events as CSV, each with its hits and its beam energy times a factor.
fn write_scaled<'a>(sandbox: &Sandbox, name: &str, events: impl Iterator<Item = (&'a Event, f32)>) {
    let mut text = "event,pdg,beam_energy,x,y,z,energy\n".to_owned();
    for (number, (event, factor)) in events.enumerate() {
        let truth = format!("{number},{},{}", event.pdg.unwrap(), factor * event.beam_energy.unwrap());
        event
            .hits
            .iter()
            .for_each(|hit| writeln!(text, "{truth},{},{},{},{}", hit.x, hit.y, hit.z, factor * hit.energy).unwrap());
    }
    sandbox.write(name, text);
}

/// The bundled showers, and `spectrum.csv`, in which they are stretched to fill all energies from 5 to 180 GeV.
fn with_spectrum() -> Sandbox {
    let sandbox = Sandbox::with(&["assets/showers.parquet"]);
    let mut random = Seed::from(1).stream("spectrum", 0);
    write_scaled(&sandbox, "spectrum.csv", bundled(&sandbox).iter().map(|event| (event, 6_f32.powf(random.random()))));
    sandbox
}

/// A figure of a model's events of one particle, at each energy.
fn at_each_energy(evaluation: &Value, model: usize, particle: &str, figure: &str) -> Vec<f64> {
    let energies = evaluation["models"][model]["particles"][particle]["energies"].as_array().unwrap();
    energies.iter().map(|point| point[figure]["value"].as_f64().unwrap()).collect()
}

#[test]
fn the_built_in_model_measures_pions_and_electrons_without_being_told_which() {
    let sandbox = Sandbox::with(&["assets/showers.parquet"]);
    let evaluation = sandbox.json("evaluate showers.parquet --task measure -o report");
    for (particle, limits) in [("pion", [0.15, 0.08]), ("electron", [0.10, 0.045])] {
        let figure = |name| at_each_energy(&evaluation, 0, particle, name);
        assert!(figure("rms90").iter().zip(limits).all(|(&found, limit)| found < limit), "{:?}", figure("rms90"));
        assert!(figure("bias").iter().all(|bias| bias.abs() < 0.03), "{:?}", figure("bias"));
        assert!(figure("within_error").iter().all(|share| (0.6..0.77).contains(share)), "{:?}", figure("within_error"));
    }

    // What `measure` writes is what `evaluate` judges, and another tool's energies need no «task».
    sandbox.run("measure showers.parquet -o energies.csv");
    let again = sandbox.json("evaluate showers.parquet --results energies.csv -o again");
    assert_eq!(again["models"][1]["particles"], evaluation["models"][0]["particles"]);
    sandbox.run("measure showers.parquet -o energies.root");
    assert_eq!(
        sandbox.json("evaluate showers.parquet --results energies.root -o tree")["models"][1]["particles"],
        again["models"][1]["particles"]
    );
}

#[test]
fn empty_events_keep_their_row_and_events_far_out_of_range_are_flagged() {
    let sandbox = Sandbox::with(&["assets/showers.parquet"]);
    let events = bundled(&sandbox);
    let hard = events.iter().find(|event| event.beam_energy == Some(30e3)).unwrap();
    let faint = Event { hits: hard.hits[..3].to_vec(), ..hard.clone() };
    let usual = events.iter().take(60).map(|event| (event, 1.0));
    write_scaled(&sandbox, "odd.csv", [(hard, 1e-9), (hard, 40.0), (&faint, 1.0)].into_iter().chain(usual));
    let summary = sandbox.json("measure odd.csv --detector ahcal -o energies.csv");
    assert_eq!([&summary["events"], &summary["empty"], &summary["out_of_range"]], [63, 1, 2]);
    let rows = sandbox.rows("energies.csv");
    assert_eq!((rows[0]["energy"].parse(), rows[0]["energy_error"].as_str()), (Ok(0.0), ""));
    assert!(rows.iter().enumerate().all(|(number, row)| (row["out_of_range"] == "1") == (number < 3)));
}

#[test]
fn compensation_beats_the_sum_on_fixed_energies_which_a_network_refuses() {
    let sandbox = Sandbox::with(&["assets/showers.parquet"]);
    for model in ["compact", "bdt", "lenet"] {
        let train = format!("train showers.parquet --task measure --model {model} -o m.safetensors");
        sandbox.refuses(&train, &["few fixed energies", "--model compensation"]);
    }
    for model in ["sum", "compensation"] {
        sandbox.run(&format!("train showers.parquet --model {model} --split 4:1:5 -o {model}.safetensors"));
    }
    let evaluation =
        sandbox.json("evaluate showers.parquet --model sum.safetensors --model compensation.safetensors -o report");
    let [sum, compensated] = [0, 1].map(|model| at_each_energy(&evaluation, model, "pion", "rms90")[1]);
    assert!(compensated < 0.95 * sum, "{compensated} {sum}");

    // A network is only calibrated on them, so it answers any other energy as before, but for a smooth factor.
    sandbox.run("train showers.parquet --from energy -o calibrated.safetensors");
    sandbox.run("measure showers.parquet -o before.csv");
    sandbox.run("measure showers.parquet --model calibrated.safetensors -o after.csv");
    let [before, after] = ["before.csv", "after.csv"].map(|name| sandbox.rows(name));
    let ratio = |at: usize| after[at]["energy"].parse::<f32>().unwrap() / before[at]["energy"].parse::<f32>().unwrap();
    assert!((0..before.len()).filter(|&at| before[at]["out_of_range"] == "0").all(|at| (ratio(at) - 1.0).abs() < 0.04));
}

#[test]
fn every_family_learns_a_spectrum_in_a_detector_and_on_points() {
    let sandbox = with_spectrum();
    for detector in ["ahcal", "points"] {
        let mut evaluate = format!("evaluate spectrum.csv --detector {detector} -o {detector}");
        for model in ["sum", "compensation", "bdt --epochs 60", "compact --epochs 6", "gravnet --epochs 1 --hits 16"] {
            let file = format!("{detector}-{}.safetensors", &model[..model.find(' ').unwrap_or(model.len())]);
            sandbox.run(&format!(
                "train spectrum.csv --detector {detector} --task measure --model {model} --split 5:2:3 -o {file}"
            ));
            write!(evaluate, " --model {file}").unwrap();
        }
        let evaluation = sandbox.json(&evaluate);
        for model in 0..5 {
            let resolutions = at_each_energy(&evaluation, model, "pion", "rms90");
            assert!(resolutions.iter().all(|&rms90| rms90 < 0.22), "{detector} {model}: {resolutions:?}");
        }
    }
}

#[test]
fn a_run_of_one_energy_that_stores_none_is_given_it_and_has_no_fit() {
    let sandbox = Sandbox::with(&["assets/showers.parquet"]);
    let events = bundled(&sandbox);
    let pions = events.iter().filter(|event| event.beam_energy == Some(30e3) && event.pdg == Some(-211));
    write_scaled(&sandbox, "run.csv", pions.map(|event| (event, 1.0)));
    let evaluate = "evaluate run.csv --detector ahcal --task measure -o report";
    sandbox.refuses(
        &format!("{evaluate} --beam-energy 10GeV"),
        &["run.csv: event 0", "stores a beam energy of 30000 MeV"],
    );
    sandbox.write("run.csv", sandbox.read("run.csv").replacen("beam_energy", "other", 1));
    sandbox.refuses(evaluate, &["true energy is unknown", "--beam-energy 30GeV"]);
    assert!(
        sandbox
            .run(&format!("{evaluate} --beam-energy 30GeV"))
            .contains("there is one energy, 30 GeV, so there is no fit")
    );
    sandbox.refuses("measure run.csv --model compact -o out.csv", &["identifies particles"]);
    sandbox.refuses("train run.csv --task identify --model sum -o m.safetensors", &["measures energies", "compact"]);
}

#[test]
fn a_scan_reports_both_tasks_against_its_setting_and_runs_only_what_is_new() {
    let sandbox = Sandbox::with(&["assets/showers.parquet"]);
    let study = |thresholds: &str| {
        let scan = format!(
            "kind = 'energy'\ndetector = 'ahcal'\nsplit = '4:1:5'\n[scan]\nresponse.threshold = [{thresholds}]\n"
        );
        let rest = "[[sample]]\nfile = 'showers.parquet'\n[[model]]\nmodel = 'sum'\n[[model]]\nmodel = 'bdt'\ntask = 'identify'\nepochs = 10";
        sandbox.write("scan.toml", scan + rest);
        sandbox.json("study scan.toml -o scan")
    };
    let first = study("'0.25 MeV', '3 MeV'");
    let second = study("'0.25 MeV', '3 MeV', '1 MeV'");
    let jobs = |study: &Value, was_done: bool| {
        study["jobs"].as_array().unwrap().iter().filter(|job| job["was_done"] == was_done).count()
    };
    // Both tasks share the two jobs that select each value's events.
    assert_eq!([jobs(&first, false), jobs(&second, true), jobs(&second, false)], [2 * 8 + 1, 2 * 8, 8 + 1]);

    let resolutions = sandbox.rows("scan/measure-5-pion_rms90.csv");
    let column = |name: &str| resolutions.iter().map(|row| row[name].parse().unwrap()).collect::<Vec<f64>>();
    assert_eq!(column("response.threshold [MeV]"), [0.25, 1.0, 3.0]);
    assert!(column("value")[2] > 1.2 * column("value")[0], "{resolutions:?}");
    assert!(sandbox.read("scan/index.html").contains("Rejection at 99%"));
    assert!(sandbox.read("scan/identify-3/index.html").contains("response.threshold = 1 MeV"));
}
