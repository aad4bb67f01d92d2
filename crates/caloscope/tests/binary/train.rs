//! `train`, on Geant4 showers.

use std::fs;

use crate::{
    identify::{showers, write_first},
    job::{Job, wait_until},
    sandbox::Sandbox,
};

#[test]
fn a_killed_training_resumes_to_the_model_of_an_unbroken_one() {
    let sandbox = Sandbox::with(&["assets/showers.parquet"]);
    // So small a batch that it takes many seconds, and dropout and thinning to restore.
    let train = "train showers.parquet --model dgcnn --hits 8 --neighbours 3 --batch 4 --rate 1e-3 --epochs 6";
    let (arguments, checkpoint) =
        (format!("{train} --threads 1 -o out.safetensors"), sandbox.path("out.safetensors.checkpoint"));

    let job = Job::start(&sandbox, &arguments);
    wait_until("a checkpoint was written", || checkpoint.exists());
    drop(job);
    sandbox.refuses(
        &format!("{arguments} --seed 2"),
        &["out.safetensors.checkpoint", "other events or settings", "--force"],
    );

    let (before, mut job) = (fs::read(&checkpoint).unwrap(), Job::start(&sandbox, &arguments));
    wait_until("another was written", || fs::read(&checkpoint).unwrap() != before);
    job.press_ctrl_c();
    assert_eq!(job.0.wait().unwrap().code(), Some(130));
    assert!(!sandbox.path("out.safetensors").exists());

    let resumed = sandbox.command(&arguments).output().unwrap();
    assert!(String::from_utf8_lossy(&resumed.stderr).contains("Resuming"));
    sandbox.run(&format!("{train} --threads 2 -o unbroken.safetensors"));
    assert!(
        fs::read(sandbox.path("out.safetensors")).unwrap() == fs::read(sandbox.path("unbroken.safetensors")).unwrap()
    );
    assert!(!checkpoint.exists());
}

#[test]
fn fewer_epochs_end_an_interrupted_training_with_its_best_so_far() {
    let sandbox = Sandbox::with(&["assets/showers.parquet"]);
    let train = "train showers.parquet --model compact --split 1:1:30 -o out.safetensors --epochs";
    let job = Job::start(&sandbox, &format!("{train} 100000"));
    wait_until("a checkpoint was written", || sandbox.path("out.safetensors.checkpoint").exists());
    drop(job);
    assert!(sandbox.json(&format!("{train} 1"))["history"].as_array().unwrap().len() > 1);
}

#[test]
fn training_events_are_recognised_when_recalibrated_or_read_with_another_threshold() {
    let (sandbox, lines) = showers();
    sandbox.run("train showers.parquet --model bdt --epochs 2 -o m.safetensors");
    let recalibrated = lines.iter().map(|line| {
        let (start, energy) = line.rsplit_once(',').unwrap();
        format!("{start},{:.3}", 1.02 * energy.parse::<f64>().unwrap())
    });
    write_first(&sandbox, "recalibrated.csv", &recalibrated.collect::<Vec<_>>(), 1200);
    sandbox.write("higher.toml", String::from(caloscope::Detector::open("ahcal").unwrap()).replace("0.2305", "0.3"));
    let left_out = ["showers.parquet", "recalibrated.csv", "showers.parquet --detector higher.toml"].map(|events| {
        sandbox.json(&format!("evaluate {events} --model m.safetensors -o report --force"))["events"]["left_out"]
            .clone()
    });
    assert!(left_out[0].as_u64().unwrap() > 1000 && left_out.iter().all(|count| *count == left_out[0]), "{left_out:?}");
}

#[test]
fn training_is_in_bf16_where_the_cpu_has_it_and_the_model_says_so() {
    let sandbox = Sandbox::with(&["assets/showers.parquet"]);
    let train = "train showers.parquet --model compact --epochs 1 -o m.safetensors --force";
    let model = |options: &str| {
        let precision = sandbox.json(&format!("{train} {options}"))["precision"].as_str().unwrap().to_owned();
        let file = caloscope::task::model::ModelFile::read(&sandbox.path("m.safetensors")).unwrap();
        assert_eq!(file.header.precision().unwrap().to_string(), precision);
        (precision, file.weights.0)
    };
    let by_default = model("--threads 1");
    let in_f32 = model("--precision f32");
    assert_eq!(in_f32.0, "f32");
    if caloscope_nn::InstructionSet::best().has_bf16() {
        assert_eq!(by_default.0, "bf16");
        assert!(by_default.1 != in_f32.1 && by_default == model("--precision bf16 --threads 3"));
    } else {
        assert!(by_default == in_f32);
    }
    sandbox.refuses(&format!("{train} --precision bf16 --device portable"), &["AVX-512 BF16", "--precision f32"]);
    sandbox.refuses("train showers.parquet --model bdt --precision f32 -o b.safetensors", &["does not apply"]);
}

#[test]
fn a_last_batch_of_one_event_trains() {
    let (sandbox, lines) = showers();
    write_first(&sandbox, "few.csv", &lines, 40);
    let train = |batch| {
        sandbox.json(&format!(
            "train few.csv --detector ahcal --model resnet --epochs 1 --batch {batch} -o m.safetensors --force"
        ))
    };
    let events = train(64)["training_events"].as_u64().unwrap();
    for batch in [events - 1, 2] {
        assert!(train(batch)["history"][0]["validation_loss"].as_f64().unwrap().is_finite());
    }
}

#[test]
fn the_best_epoch_is_kept_and_not_the_last() {
    let sandbox = Sandbox::with(&["assets/showers.parquet"]);
    // With a constant rate, a shorter training is the start of a longer one. So few events overfit.
    let train = |epochs: u64| {
        let options = format!("--model compact --split 1:3:16 --batch 8 --schedule constant --epochs {epochs}");
        let trained = sandbox.json(&format!("train showers.parquet {options} -o m.safetensors --force"));
        sandbox.run("identify showers.parquet --model m.safetensors -o scores.csv --force");
        (trained["best_epoch"].as_u64().unwrap(), sandbox.read("scores.csv"))
    };
    let (best, scores) = train(30);
    assert!(best < 30);
    assert!(train(best) == (best, scores));
}

#[test]
fn any_number_of_classes_and_a_subset_of_variables() {
    let (sandbox, lines) = showers();
    let labelled = lines.iter().map(|line| {
        let cells: Vec<&str> = line.split(',').collect();
        format!("{line},{}{}\n", if cells[1] == "11" { "e" } else { "pi" }, cells[2].parse::<f64>().unwrap() / 1000.0)
    });
    sandbox.write("four.csv", format!("event,pdg,beam_energy,x,y,z,energy,class\n{}", labelled.collect::<String>()));
    for model in ["compact --epochs 4", "bdt --variables z_depth,HITS,shower_radius"] {
        let trained =
            sandbox.json(&format!("train four.csv --detector ahcal --model {model} -o m.safetensors --force"));
        let evaluation = sandbox.json("evaluate four.csv --model m.safetensors -o report --force");
        assert_eq!(evaluation["models"][0]["confusion"].as_object().unwrap().len(), 4);
        assert!(evaluation["models"][0]["accuracy"]["value"].as_f64().unwrap() > 0.85, "{evaluation}");
        assert_eq!(trained["importance"].as_array().map(Vec::len), model.starts_with("bdt").then_some(3));
    }
    assert_eq!(sandbox.rows("report/importance-1.csv").len(), 3);
}

#[test]
fn a_loss_that_is_not_finite_stops_it_with_the_cause() {
    let sandbox = Sandbox::with(&["assets/showers.parquet"]);
    sandbox.refuses(
        "train showers.parquet --model compact --optimiser sgd --rate 1e30 -o m.safetensors",
        &["not finite", "rate", "too high"],
    );
}

#[test]
fn what_cannot_train_is_refused() {
    let (sandbox, lines) = showers();
    write_first(&sandbox, "one.csv", &lines, 1);
    sandbox.write("taken.safetensors", "");
    sandbox.write("bare.csv", "event,x,y,z,energy\n1,20.15,20.15,0,1\n2,20.15,20.15,30,1\n");
    sandbox.write(
        "twice.csv",
        "split,event,pdg,x,y,z,energy\ntrain,1,11,20.15,20.15,0,1\nvalidation,2,11,20.15,20.15,0,1\n",
    );
    sandbox.write("marker.csv", "event,pdg,x,y,z,energy\n4,11,20.15,20.15,0,1e30\n");
    for (arguments, words) in [
        ("showers.parquet --model resnat", &["resnet"][..]),
        ("showers.parquet --model resnet --hits 64", &["--hits does not apply to resnet"]),
        ("showers.parquet --model bdt --batch 64", &["--batch does not apply to bdt"]),
        ("showers.parquet --model bdt --variables zdepth", &["Did you mean \"z_depth\""]),
        ("showers.parquet --model dgcnn --neighbours 0", &["--neighbours is 0", "from 1"]),
        ("showers.parquet --model compact --rate 0", &["--rate"]),
        ("showers.parquet --model compact --batch 100000", &["limit"]),
        ("showers.parquet --model resnet --batch 1", &["--batch 2"]),
        ("showers.parquet --model heatmap", &["one layer"]),
        ("--detector bgo --model autoencoder-1 --upsample 3", &["1, 2 or 4"]),
        ("--class pion=showers.parquet --model compact", &["all events are of the class \"pion\""]),
        ("one.csv --detector ahcal --model compact", &["give more events"]),
        ("bare.csv --detector ahcal --model compact", &["bare.csv: event", "no class", "--class"]),
        ("twice.csv --detector ahcal --model compact", &["1 for training, 0 for validation"]),
        ("marker.csv --detector ahcal --model compact", &["event 4", "1e30 MeV"]),
        ("--model compact", &["no file"]),
    ] {
        sandbox.refuses(&format!("train {arguments} -o m.safetensors"), words);
    }
    sandbox.refuses("train showers.parquet --model compact -o taken.safetensors", &["already exists"]);
    sandbox.refuses("train showers.parquet --model compact -o model.pt", &[".safetensors"]);
}

#[test]
fn a_fine_tuning_starts_from_its_parent_and_remembers_its_events() {
    let (sandbox, lines) = showers();
    write_first(&sandbox, "few.csv", &lines, 100);
    let parent = sandbox.json("train showers.parquet --model compact --epochs 3 -o parent.safetensors");
    let short = "few.csv --detector ahcal --epochs 1 --force -o child.safetensors";
    let loss = |start| sandbox.json(&format!("train {short} {start}"))["history"][0]["training_loss"].as_f64().unwrap();
    let fresh = loss("--model compact");
    assert!(loss("--from compact") < fresh / 2.0 && loss("--from parent.safetensors") < fresh / 2.0);
    let seen = parent["training_events"].as_u64().unwrap() + parent["validation_events"].as_u64().unwrap();
    assert_eq!(
        sandbox.json("evaluate showers.parquet --model child.safetensors -o report")["events"]["left_out"],
        seen
    );

    sandbox.refuses(&format!("train {short} --from compact --model resnet"), &["is a compact"]);
    sandbox.refuses(&format!("train {short} --from compact --class kaon=few.csv"), &["no class \"kaon\""]);
    sandbox.refuses("train few.csv --from parent.safetensors -o parent.safetensors --force", &["is an input"]);
}

#[test]
fn the_published_recipe_is_asked_for_and_a_loss_that_climbs_stops_with_its_cause() {
    let sandbox = Sandbox::with(&["assets/showers.parquet"]);
    let train = "train showers.parquet --model gravnet --hits 16 --force -o m.safetensors";
    let header = |options: &str| {
        sandbox.run(&format!("{train} --epochs 1 {options}"));
        String::from_utf8_lossy(&std::fs::read(sandbox.path("m.safetensors")).unwrap()).into_owned()
    };
    let [usual, published] = ["", "--recipe published"].map(header);
    assert!(usual.contains("adamw") && usual.contains("log1p"));
    assert!(published.contains("sgd") && !published.contains("log1p"));
    sandbox.refuses("train showers.parquet --model compact --recipe published -o c.safetensors", &["paper's networks"]);

    let too_fast = "train showers.parquet --model compact --rate 100 --schedule constant -o c.safetensors";
    let error = String::from_utf8(sandbox.command(too_fast).output().unwrap().stderr).unwrap();
    assert!(error.contains("has climbed") && error.contains("too high"), "{error}");
    assert!(!sandbox.path("c.safetensors").exists());
}

#[test]
fn mirrored_events_hide_left_and_right_but_not_the_depth() {
    let sandbox = Sandbox::with(&[]);
    let last_loss = |place_of: fn(bool) -> [f32; 2], options: &str| {
        let line = |event: usize| {
            let is_first = event.is_multiple_of(2);
            let [x, z] = place_of(is_first);
            let [y, z] = [40.3 * ((event / 2 % 10) as f32 - 4.5), z + 30.0 * (event / 20) as f32];
            format!("{event},{x},{y},{z},1,{}\n", if is_first { "a" } else { "b" })
        };
        sandbox.write("hits.csv", format!("event,x,y,z,energy,class\n{}", (0..120).map(line).collect::<String>()));
        let model = "--model dgcnn --hits 2 --neighbours 1 --epochs 10 --batch 16";
        let trained =
            sandbox.json(&format!("train hits.csv --detector ahcal {model} {options} --force -o m.safetensors"));
        trained["history"][9]["training_loss"].as_f64().unwrap()
    };
    let by_side = |is_first| [if is_first { -100.75 } else { 100.75 }, 1.5];
    let by_depth = |is_first| [100.75, if is_first { 1.5 } else { 601.5 }];
    assert!(last_loss(by_side, "") < 0.2);
    assert!(last_loss(by_side, "--mirror") > 0.5);
    assert!(last_loss(by_depth, "--mirror") < 0.2);
    sandbox
        .refuses("train hits.csv --detector points --model compact --mirror -o p.safetensors", &["--mirror", "grid"]);
}
