//! What a method's developer does without a rebuild: other tools' results, networks of their own, and other sizes.

use caloscope::{CustomNetwork, nn};

use crate::sandbox::Sandbox;

fn sandbox() -> Sandbox {
    Sandbox::with(&["assets/showers.parquet", "assets/crystals.parquet"])
}

/// A model's figures, without what only our own models have.
fn figures(model: &serde_json::Value) -> serde_json::Value {
    let mut figures = model.clone();
    for key in ["name", "stored_working_points", "settings"] {
        figures.as_object_mut().unwrap().remove(key);
    }
    figures
}

#[test]
fn our_own_results_in_any_format_are_judged_as_the_model_is() {
    let sandbox = sandbox();
    for (command, events, model) in
        [("identify", "showers", "--model compact"), ("cluster", "crystals", "--method clue")]
    {
        let formats = ["a.csv", "b.parquet", "c.root"];
        formats
            .iter()
            .for_each(|file| drop(sandbox.run(&format!("{command} {events}.parquet {model} -o {file} --force"))));
        let results = formats.map(|file| format!("--results {file}")).join(" ");
        let evaluation = sandbox.json(&format!("evaluate {events}.parquet {model} {results} -o report --force"));
        for entry in 1..4 {
            assert_eq!(figures(&evaluation["models"][entry]), figures(&evaluation["models"][0]), "{events}, {entry}");
        }
    }
}

#[test]
fn another_tools_scores_get_a_paired_test_and_must_belong_to_the_events() {
    let sandbox = sandbox();
    // It calls every event a pion, and says so by row and with one probability.
    sandbox.write("theirs.csv", format!("p_pion\n{}", "0.9\n".repeat(1200)));
    let evaluation = sandbox.json("evaluate showers.parquet --results theirs.csv -o report");
    assert_eq!(evaluation["models"][1]["accuracy"]["passed"], 600);
    assert_eq!(evaluation["paired"][0]["models"], serde_json::json!(["compact", "theirs"]));
    assert!(evaluation["paired"][0]["significance"].as_f64().unwrap() > 20.0);
    sandbox.write("theirs.csv", format!("P_PION\n{}", "0.9\n".repeat(1200)));
    assert_eq!(sandbox.json("evaluate showers.parquet --results theirs.csv -o upper")["models"], evaluation["models"]);
    sandbox.write("compact.csv", format!("p_pion\n{}", "0.9\n".repeat(1200)));
    let same_name = sandbox.json("evaluate showers.parquet --results compact.csv -o same");
    assert_eq!(same_name["paired"][0]["models"], serde_json::json!(["built-in compact", "compact"]));

    let numbered = |events: std::ops::Range<i32>| events.map(|event| format!("{event},0.9\n")).collect::<String>();
    for (table, cause) in [
        (format!("p_pion\n{}", "0.9\n".repeat(1201)), "1201 rows for 1200 events"),
        (format!("p_pion\n{}", "3.2\n".repeat(1200)), "from 0 to 1"),
        (format!("event,p_pion\n{}", numbered(1..1200)), "no row for it"),
        (format!("event,p_pion\n{}", numbered(0..1201)), "1 events that are not there"),
        (format!("event,p_pion\n{}0,0.1\n", numbered(0..1200)), "2 rows for it"),
        (format!("event,score\n{}", numbered(0..1200)), "none of the columns"),
    ] {
        sandbox.write("theirs.csv", table);
        sandbox.refuses("evaluate showers.parquet --results theirs.csv -o other", &["theirs", cause]);
    }
    sandbox.write("theirs.csv", "x,y,energy\n0,0,100\n");
    sandbox.refuses("evaluate crystals.parquet --results theirs.csv -o other", &["needs a column `event`"]);
}

fn write_network(sandbox: &Sandbox, task: &str, volume: [usize; 3], layers: fn(&nn::Builder) -> nn::Value) {
    let net = nn::Builder::new(volume);
    let network =
        CustomNetwork { name: "mine".to_owned(), task: task.to_owned(), body: net.finish(layers(&net)).unwrap() };
    sandbox.write("mine.json", serde_json::to_string(&network).unwrap());
}

#[test]
fn a_classifier_of_ones_own_trains_exports_and_joins_a_study() {
    let sandbox = sandbox();
    write_network(&sandbox, "identify", [40, 18, 18], |net| {
        net.points(nn::Feature::Value).log1p().dense(8).relu().pool_layers(nn::Reduce::Sum).log1p().dense(16).relu()
    });
    sandbox.run("train showers.parquet --model mine.json --split 2:1:2 -o mine.safetensors");
    let evaluation = sandbox.json("evaluate showers.parquet --model mine.safetensors -o report");
    assert!(evaluation["models"][0]["accuracy"]["value"].as_f64().unwrap() > 0.9, "{evaluation}");
    assert!(sandbox.run("export mine.safetensors -o mine.onnx").contains("of electron, pion"));
    sandbox.run("train showers.parquet --from mine.safetensors --epochs 1 -o tuned.safetensors");

    let study =
        "detector = 'ahcal'\nsplit = '2:1:2'\n[[sample]]\nfile = 'showers.parquet'\n[[model]]\nmodel = 'mine.json'";
    sandbox.write("study.toml", study);
    assert_eq!(sandbox.json("study study.toml -o out")["results"]["models"], evaluation["models"]);
    // Another network in the same file must train anew.
    write_network(&sandbox, "identify", [40, 18, 18], |net| net.image().pool_all(nn::Reduce::Max));
    assert!(sandbox.run("study study.toml -o out --dry-run").contains("3 of 5 jobs are still to run"));
    sandbox.refuses("train crystals.parquet --model mine.json -o other.safetensors", &["another grid"]);
}

#[test]
fn a_finder_of_ones_own_finds_photons() {
    let sandbox = sandbox();
    write_network(&sandbox, "cluster", [1, 29, 29], |net| net.image().log1p().conv(16, 3).relu().conv(16, 3).relu());
    sandbox.run("train crystals.parquet --model mine.json --batch 2 --rate 0.02 -o mine.safetensors");
    let found = &sandbox.json("evaluate crystals.parquet --model mine.safetensors -o report")["models"][0];
    assert!(found["one_to_one"]["efficiency"]["value"].as_f64().unwrap() > 0.6, "{found}");
    assert!(found["fake_fraction"]["value"].as_f64().unwrap() < 0.1, "{found}");
}

#[test]
fn compact_and_heatmap_take_a_width_and_a_depth() {
    let sandbox = sandbox();
    let parameters = |arguments: &str| {
        sandbox.json(&format!("train {arguments} --epochs 1 -o m.safetensors --force"))["parameters"].clone()
    };
    // Two layers for hits, a convolution with its norm, and the head.
    assert_eq!(parameters("showers.parquet --model compact --width 6 --depth 0"), 40 + 20 + 78 + 12 + 104 + 18);
    // Three convolutions with their norms, and the head.
    assert_eq!(
        parameters("crystals.parquet --model heatmap-image --width 4 --depth 1"),
        252 + 2 * 144 + 3 * 8 + 40 + 288
    );
    // Four dense layers, from the 327 features of a seed to its 81 outputs.
    assert_eq!(parameters("crystals.parquet --model heatmap --width 4 --depth 1"), 328 * 4 + 2 * 20 + 5 * 81);
    sandbox.refuses(
        "train showers.parquet --model resnet --width 8 -o other.safetensors",
        &["--width does not apply to resnet"],
    );
}

#[test]
fn new_working_points_leave_the_scores_as_they_are() {
    let sandbox = Sandbox::with(&["assets/showers.parquet", "tests/released/format-1/four-classes.safetensors"]);
    sandbox.run(
        "train showers.parquet --from four-classes.safetensors --working-points-only --split 1:9:0 -o new.safetensors",
    );
    for model in ["four-classes", "new"] {
        sandbox.run(&format!("identify showers.parquet --model {model}.safetensors -o {model}.csv"));
    }
    let mut renewed = sandbox.rows("new.csv");
    assert!(renewed.iter_mut().all(|row| row.remove("out_of_range").is_some()));
    assert_eq!(renewed, sandbox.rows("four-classes.csv"));
    let kept = sandbox.run("identify showers.parquet --model new.safetensors --keep pion --efficiency 99% -o kept.csv");
    assert!(kept.contains("pion or electron as their class"), "{kept}");
}

#[test]
fn new_cuts_come_from_no_training_event() {
    let sandbox = Sandbox::with(&["assets/showers.parquet"]);
    let trained = sandbox.json("train showers.parquet --model bdt --split 2:1:1 -o old.safetensors");
    let count = |result: &serde_json::Value, name: &str| result[name].as_u64().unwrap();
    let recut = "train showers.parquet --from old.safetensors --working-points-only -o new.safetensors --force";
    let used = |split| count(&sandbox.json(&format!("{recut} --split {split}")), "validation_events");
    assert_eq!(used("2:1:1"), count(&trained, "validation_events"));
    assert_eq!(used("1:9:0"), 1200 - count(&trained, "training_events") - count(&trained, "validation_events"));
    sandbox.refuses(&format!("{recut} --split 1:1:8"), &["has learned from these events"]);
}
