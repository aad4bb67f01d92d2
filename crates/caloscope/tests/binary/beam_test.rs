//! What a test beam asks of a classifier: flags, the beam's composition, and training on imperfect tags.

use std::collections::BTreeMap;

use caloscope_core::Seed;
use rand::Rng;

use crate::{
    identify::showers,
    sandbox::{Row, Sandbox},
};

#[derive(Clone)]
struct Shower {
    class: &'static str,
    beam_energy: f64,
    /// x, y, z and the energy.
    hits: Vec<[f64; 4]>,
}

/// The 1,200 bundled electrons and pions.
fn bundled() -> (Sandbox, Vec<Shower>) {
    let (sandbox, lines) = showers();
    let mut events = BTreeMap::<usize, Shower>::new();
    for line in lines {
        let numbers: Vec<f64> = line.split(',').map(|number| number.parse().unwrap()).collect();
        let class = if numbers[1] == 11.0 { "electron" } else { "pion" };
        let shower = Shower { class, beam_energy: numbers[2], hits: Vec::new() };
        events.entry(numbers[0] as usize).or_insert(shower).hits.push(numbers[3..].try_into().unwrap());
    }
    (sandbox, events.into_values().collect())
}

/// Straight tracks with a muon's tail of energies.
fn muons(count: u64) -> impl Iterator<Item = Shower> {
    (0..count).map(|number| {
        let mut random = Seed::from(1).stream("muon", number);
        let [x, y] = [(); 2].map(|()| 40.3 * (f64::from(random.random_range(-2..2)) + 0.5));
        let hit = |layer| [x, y, 30.0 * f64::from(layer), 0.42 - 0.13 * random.random::<f64>().ln()];
        Shower { class: "muon", beam_energy: 5000.0, hits: (0..40).map(hit).collect() }
    })
}

fn write(sandbox: &Sandbox, name: &str, showers: &[Shower]) {
    let mut text = "event,class,x,y,z,energy\n".to_owned();
    for (event, Shower { class, hits, .. }) in showers.iter().enumerate() {
        hits.iter().for_each(|[x, y, z, energy]| text += &format!("{event},{class},{x},{y},{z},{energy}\n"));
    }
    sandbox.write(name, text);
}

fn scores(sandbox: &Sandbox, arguments: &str) -> Vec<Row> {
    sandbox.run(&format!("identify {arguments} --detector ahcal -o scores.csv --force"));
    sandbox.rows("scores.csv")
}

#[test]
fn every_kind_of_classifier_flags_reversed_and_magnified_showers_and_few_others() {
    let (sandbox, mut events) = bundled();
    let (training, rest) = events.split_at_mut(800);
    write(&sandbox, "training.csv", training);
    // Only a few are changed, since a whole run of them is refused.
    for electron in rest.iter_mut().filter(|event| event.class == "electron").take(20) {
        electron.class = "reversed";
        electron.hits.iter_mut().for_each(|hit| hit[2] = 1170.0 - hit[2]);
    }
    for event in &mut rest[380..] {
        event.class = "magnified";
        event.hits.iter_mut().for_each(|hit| hit[3] *= 37.0);
    }
    write(&sandbox, "rest.csv", rest);
    for model in ["bdt", "lenet"] {
        sandbox.run(&format!("train training.csv --detector ahcal --model {model} --epochs 1 -o {model}.safetensors"));
    }
    for model in ["compact", "bdt.safetensors", "lenet.safetensors"] {
        let rows = scores(&sandbox, &format!("rest.csv --model {model}"));
        let flagged = |class: &str| {
            rest.iter().zip(&rows).filter(|(event, row)| event.class == class && row["out_of_range"] == "1").count()
        };
        let [reversed, magnified, electrons, pions] = ["reversed", "magnified", "electron", "pion"].map(flagged);
        // A reversed electron can look like a pion that showers late, above all in the wide region of a few hundred pions.
        let least = if model == "compact" { 16 } else { 8 };
        assert!(reversed >= least && magnified == 20 && electrons + pions <= 3, "{model}: {reversed}, {magnified}");
    }
    let summary = sandbox.run("identify rest.csv --detector ahcal -o scores.csv --force");
    assert!(summary.contains("That is many") && summary.contains("It fits badly"), "{summary}");
}

#[test]
fn the_composition_takes_pions_that_pass_through_for_pions() {
    let (sandbox, events) = bundled();
    let composition = |showers: &[Shower]| {
        write(&sandbox, "run.csv", showers);
        sandbox.json("identify run.csv --detector ahcal -o scores.csv --force")
    };
    let pions: Vec<_> = events.iter().filter(|event| event.class == "pion").cloned().collect();
    let pure = composition(&pions);
    let called_muons = pure["classes"]["muon"].as_f64().unwrap() / 600.0;
    assert!(
        called_muons > 0.005 && pure["composition"]["muon"]["low"].as_f64().unwrap() < called_muons / 3.0,
        "{pure}"
    );

    let at_5_gev = events.into_iter().filter(|event| event.beam_energy == 5000.0);
    let mixed = composition(&at_5_gev.chain(muons(150)).collect::<Vec<_>>());
    for (class, share) in [("electron", 0.4), ("muon", 0.2), ("other", 0.0), ("pion", 0.4)] {
        let [low, high] = ["low", "high"].map(|end| mixed["composition"][class][end].as_f64().unwrap());
        assert!((low..=high).contains(&share) && high - low < 0.04, "{class}: {mixed}");
    }
    let fit = &mixed["composition_fit"];
    assert!(fit["is_good"] == true && (4500.0..5500.0).contains(&fit["beam_energy"].as_f64().unwrap()), "{fit}");
}

#[test]
fn tuning_on_imperfect_tags_leaves_a_cut_as_tight_as_it_was() {
    let (sandbox, mut events) = bundled();
    events.extend(muons(200));
    write(&sandbox, "true.csv", &events);
    let mut random = Seed::from(1).stream("tags", 0);
    for event in &mut events {
        let has_light = random.random_bool(if event.class == "electron" { 0.95 } else { 0.02 });
        event.class = if has_light { "electron" } else { "pion" };
    }
    write(&sandbox, "tagged.csv", &events);
    let tune = "train tagged.csv --detector ahcal --from compact --split 1:1:0 --force -o tuned.safetensors";
    for options in ["--epochs 3", "--epochs 3 --mistag Electron=5%,pion=2%", "--working-points-only"] {
        sandbox.run(&format!("{tune} {options}"));
        let keep = "identify true.csv --detector ahcal --keep pion --efficiency 99% -o pions.parquet --force";
        let kept = sandbox.json(&format!("{keep} --model tuned.safetensors"))["by_class"].take();
        let [electrons, muons, pions] = ["electron", "muon", "pion"].map(|class| kept[class][0].as_u64().unwrap());
        assert!(electrons <= 3 && muons <= 2 && pions >= 570, "{options}: {kept}");
    }
    sandbox.refuses(&format!("{tune} --mistag electorn=5%"), &["Did you mean \"electron\""]);
    sandbox.refuses(&format!("{tune} --mistag 0.05"), &["electron=5%"]);
}

#[test]
fn a_tuned_model_learns_its_labels_and_keeps_the_classes_that_they_lack() {
    let (sandbox, mut events) = bundled();
    // Labels that the built-in model cannot know.
    events.iter_mut().for_each(|event| event.class = if event.beam_energy == 5000.0 { "electron" } else { "pion" });
    write(&sandbox, "new.csv", &events);
    events.extend(muons(20));
    write(&sandbox, "all.csv", &events);
    let before = scores(&sandbox, "all.csv");
    for (start, tuned) in [("compact", "once.safetensors"), ("once.safetensors", "twice.safetensors")] {
        sandbox.run(&format!(
            "train new.csv --detector ahcal --from {start} --epochs 3 --batch 16 --rate 2e-3 -o {tuned}"
        ));
        let after = scores(&sandbox, &format!("all.csv --model {tuned}"));
        let right = events.iter().zip(&after).filter(|(event, row)| row["class"] == event.class).count();
        assert!(right > 1150, "{right}");
        for (before, after) in before.iter().zip(&after) {
            let [before, after] = [before, after].map(|row| row["p_muon"].parse::<f64>().unwrap());
            assert!((before - after).abs() < 1e-4);
        }
        assert!(after[1200..].iter().all(|row| row["out_of_range"] == "0"));
    }
    sandbox
        .run("identify all.csv --detector ahcal --model twice.safetensors --keep muon --efficiency 90% -o muons.csv");
}

#[test]
#[ignore = "needs Geant4"]
fn the_built_in_classifiers_know_inclined_beams() {
    let sandbox = Sandbox::with(&[]);
    for (detector, angle) in [("ahcal", 25), ("cepc", 15)] {
        let beam = format!("--particle e-,pi-,mu- --energy 4GeV --beam angle={angle}deg --events 40");
        sandbox.run(&format!("simulate --detector {detector} {beam} -o run.parquet --force"));
        let found = sandbox.json("identify run.parquet -o scores.csv --force");
        let count = |class: &str| found["classes"][class].as_i64().unwrap();
        assert!((count("electron") - 40).abs() <= 2 && (38..=48).contains(&count("muon")), "{detector}: {found}");
        assert!(found["out_of_range"].as_u64().unwrap() <= 2, "{detector}: {found}");
    }
}
