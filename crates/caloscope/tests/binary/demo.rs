//! `demo` and `bench`, which need no files.

use std::fs;

use crate::sandbox::Sandbox;

#[test]
fn the_demo_needs_no_other_program_and_its_commands_repeat_it() {
    let sandbox = Sandbox::with(&[]);
    let output = sandbox.command("demo -o . --json").env("PATH", "").output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let demo: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    for model in demo["identification"]["models"].as_array().unwrap() {
        assert!(model["accuracy"]["value"].as_f64().unwrap() > 0.97, "{model}");
    }
    let made = [
        "mine.safetensors",
        "scores.csv",
        "clusters.csv",
        "shower.svg",
        "crystals.svg",
        "identification/index.html",
        "clustering/index.html",
    ];
    let contents = || made.map(|name| fs::read(sandbox.path(name)).unwrap());
    let before = contents();
    made.iter().for_each(|name| fs::remove_file(sandbox.path(name)).unwrap());
    for command in demo["commands"].as_array().unwrap() {
        sandbox.run(command.as_str().unwrap().strip_prefix("caloscope ").unwrap());
    }
    assert!(contents() == before);
    sandbox.refuses("demo -o .", &["already exists", "--force"]);
}

#[test]
fn bench_lists_sizes_and_holds_another_device_against_the_default() {
    let sandbox = Sandbox::with(&[]);
    let bench = sandbox.json("bench resnet heatmap --batch 2,3 --seconds 0 --device portable");
    let rows = bench["rows"].as_array().unwrap();
    assert_eq!((rows.len(), &rows[1]["parameters"], &rows[1]["training"]["batch"]), (4, &14_066_306.into(), &3.into()));
    if caloscope_nn::InstructionSet::available().len() > 1 {
        assert!((1e-9..1e-4).contains(&rows[0]["difference"]["outputs"].as_f64().unwrap()), "{bench}");
    }
    // Counting the arithmetic by its definition would put these over 100%.
    let bench = sandbox.json("bench autoencoder-1 dgres --seconds 0 --batch 8 --threads 1");
    for rate in bench["rows"].as_array().unwrap().iter().flat_map(|row| [&row["training"], &row["inference"]]) {
        assert!((1e-3..1.0).contains(&rate["share_of_peak"].as_f64().unwrap()), "{bench}");
    }
    sandbox.refuses("bench --precision bf16 --device portable", &["AVX-512 BF16"]);
    sandbox.refuses("bench resnat", &["Did you mean \"resnet\""]);
    sandbox.refuses("bench --device tpu", &["unknown device"]);
    if !cfg!(feature = "cuda") {
        sandbox.refuses("bench --device cuda", &["--features cuda"]);
    }
}
