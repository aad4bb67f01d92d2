//! The hashes of settings that several kinds of job have. Tests pin them, since a change makes every study run again.

use caloscope_core::{Geometry, Seed, StableHash};
use caloscope_task::Options;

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

/// Options have the names that users type, which never change.
pub fn with_options(hash: StableHash, options: &Options) -> StableHash {
    options.iter().fold(hash, |hash, (name, value)| hash.text(name, &value.to_string()))
}
