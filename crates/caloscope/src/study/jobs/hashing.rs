//! The hashes of settings that several kinds of job have. Tests pin them, since a change makes every study run again.

use caloscope_core::{Geometry, Seed, StableHash};

use crate::train::{Design, Optimiser, Schedule, Settings};

pub fn geometry_identity(geometry: &Geometry) -> u64 {
    let hash = StableHash::new("geometry", 1);
    match geometry.detector() {
        Some(detector) => hash.integer("detector", detector.identity()).finish(),
        None => hash.finish(),
    }
}

pub fn seed_identity(Seed { number, reserved }: Seed) -> u64 {
    StableHash::new("seed", 1).integer("number", number).integer("reserved", reserved.into()).finish()
}

/// Adds each of several texts, or of an optional one, under one name.
pub fn with_texts(hash: StableHash, name: &str, texts: impl IntoIterator<Item = impl AsRef<str>>) -> StableHash {
    texts.into_iter().fold(hash, |hash, text| hash.text(name, text.as_ref()))
}

/// Equal for settings that train the same, once their defaults are filled in.
pub fn training_identity(settings: &Settings) -> u64 {
    // Every field is named, so that a new one cannot be forgotten. A study fine-tunes nothing, and splits its events
    // itself. The device changes only the rounding.
    let Settings {
        model,
        epochs,
        batch,
        rate,
        optimiser,
        schedule,
        seed,
        events,
        design: Design { hits, neighbours, shortcuts },
        upsample,
        variables,
        vary,
        from: _,
        split: _,
        device: _,
    } = settings;
    let counts = [
        ("epochs", epochs.map(usize::from)),
        ("batch", batch.map(usize::from)),
        ("events", events.map(usize::from)),
        ("hits", *hits),
        ("neighbours", *neighbours),
        ("shortcuts", shortcuts.map(usize::from)),
        ("upsample", *upsample),
    ];
    let optimiser = optimiser.map(|optimiser| match optimiser {
        Optimiser::Sgd => "sgd",
        Optimiser::AdamW => "adamw",
    });
    let schedule = schedule.map(|schedule| match schedule {
        Schedule::Constant => "constant",
        Schedule::Cosine => "cosine",
        Schedule::OneCycle => "one-cycle",
    });
    let mut hash = StableHash::new("training settings", 1)
        .text("model", model)
        .optional_number("rate", rate.map(f64::from))
        .integer("seed", seed_identity(*seed))
        .integer("vary", (*vary).into());
    for (name, count) in counts {
        hash = hash.optional_number(name, count.map(|count| count as f64));
    }
    hash = with_texts(hash, "optimiser", optimiser);
    hash = with_texts(hash, "schedule", schedule);
    with_texts(hash, "variable", variables).finish()
}
