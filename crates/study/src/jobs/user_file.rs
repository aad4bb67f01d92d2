//! A file of the user's, which counts by the events that are read from it.

use std::path::PathBuf;

use caloscope_core::{Event, Geometry, Hit, Photon, Result, StableHash};
use serde::{Deserialize, Serialize};

use super::hashing::with_texts;
use caloscope_dataset::{self as reading, Source};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct UserFile {
    pub path: PathBuf,
    /// A file of reading options.
    pub reading: Option<PathBuf>,
    pub labels: Option<PathBuf>,
    pub truth: Option<PathBuf>,
    /// The [`EventsHash`] of its events. Only this is part of a job's name, so the file may move.
    pub events_hash: u64,
}

impl UserFile {
    pub fn source(&self, detector: &Geometry) -> Result<Source> {
        let options = self.reading.as_deref().map(reading::Options::read).transpose()?.unwrap_or_default();
        Ok(Source {
            files: Source::of([&self.path]).files,
            detector: Some(detector.clone()),
            labels: self.labels.clone(),
            truth: self.truth.clone(),
            ..options.source()?
        })
    }
}

/// A hash of all that a sequence of events holds.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct EventsHash(pub u64);

impl EventsHash {
    pub fn add(&mut self, event: &Event) {
        // Every field is named, so that a new one cannot be forgotten.
        let Event { number, run, hits, pdg, class, beam_energy, weight, split, photons } = event;
        let hit_times = hits.iter().map(|hit| hit.time);
        let times = hit_times.chain(photons.iter().flatten().map(|photon| photon.time));
        let hits = hits.iter().flat_map(|&Hit { x, y, z, energy, time: _ }| [x, y, z, energy]);
        let mut hash = StableHash::new("event", 1)
            .integer("earlier events", self.0)
            .integer("number", number.cast_unsigned())
            .bytes("hits", &as_bytes(hits))
            .optional_number("pdg", pdg.map(f64::from))
            .optional_number("beam_energy", beam_energy.map(f64::from))
            .optional_number("weight", weight.map(f64::from));
        if let Some(run) = run {
            hash = hash.integer("run", run.cast_unsigned());
        }
        if let Some(photons) = photons {
            hash = hash.bytes(
                "photons",
                &as_bytes(photons.iter().flat_map(|&Photon { x, y, energy, time: _ }| [x, y, energy])),
            );
        }
        // Events without times keep the hash that they have always had.
        if times.clone().any(|time| time.is_some()) {
            hash = hash.bytes("times", &as_bytes(times.map(|time| time.unwrap_or(f32::INFINITY))));
        }
        hash = with_texts(hash, "class", class);
        self.0 = with_texts(hash, "split", split.map(|split| split.to_string())).finish();
    }
}

fn as_bytes(numbers: impl Iterator<Item = f32>) -> Vec<u8> {
    numbers.flat_map(f32::to_le_bytes).collect()
}
