//! Events with their cells.

use caloscope_core::{Deposits, Event, Geometry, Origin, Progress, Result};
use caloscope_io::{BranchValue, Field};

use crate::EventBatches;

/// A larger share of noise in the crystals' energy makes clusters too energetic.
const MAX_NOISE_SHARE: f64 = 0.05;

#[derive(Clone, Debug)]
pub struct Shower {
    pub event: Event,
    pub deposits: Deposits,
    /// Its place in [`Source::files`](crate::Source::files).
    pub file: usize,
    /// How many rows of its file it takes up.
    pub rows: usize,
    /// The user's own branches, as far as they were asked for.
    pub branches: Vec<BranchValue>,
    /// Whether it fails the source's cut. Only [`ShowerBatches::with_cut_events`] gives such, without their hits.
    pub is_cut: bool,
}

/// Every event of a source with a detector, in order and in batches of bounded size. Nothing follows an error.
pub struct ShowerBatches {
    events: EventBatches,
    geometry: Geometry,
    origins: Vec<Option<Origin>>,
}

impl ShowerBatches {
    pub(crate) fn new(events: EventBatches, geometry: Geometry) -> Self {
        let origins = events.contents().iter().map(|contents| contents.header.origin.clone()).collect();
        Self { events, geometry, origins }
    }

    /// Also gives the events that fail the source's cut, since a friend tree needs their entries.
    pub fn with_cut_events(mut self) -> Self {
        self.events.gives_cut_events = true;
        self
    }

    pub fn geometry(&self) -> &Geometry {
        &self.geometry
    }

    /// How each file was simulated, where it says so.
    pub fn origins(&self) -> &[Option<Origin>] {
        &self.origins
    }

    /// How many events there are, where all files say so.
    pub fn total(&self) -> Option<u64> {
        self.events.total()
    }

    /// How many entries of its ROOT tree a shower takes up. In any other file, each event counts as one.
    pub fn entries(&self, shower: &Shower) -> usize {
        if self.events.contents()[shower.file].has_entries { shower.rows } else { 1 }
    }

    /// Warns where so much noise passes the crystals' threshold that clusters would suffer.
    pub fn note_noise(&self, progress: &dyn Progress) {
        if self.events.noise_share() > MAX_NOISE_SHARE {
            progress.note(&format!(
                "By their negative values, {:.0}% of the crystals' energy is noise, which makes clusters too energetic. \
                 Give a «detector» whose `threshold` is two or three times the noise.",
                100.0 * self.events.noise_share()
            ));
        }
    }

    /// Whether the hits of any file have times.
    pub fn has_times(&self) -> bool {
        self.events.contents().iter().any(|contents| contents.fields.contains_key(&Field::Time))
    }

    /// Whether any file has a column `run`.
    pub fn has_runs(&self) -> bool {
        self.events.fields().contains(&Field::Run)
    }
}

impl Iterator for ShowerBatches {
    type Item = Result<Vec<Shower>>;

    fn next(&mut self) -> Option<Self::Item> {
        self.events.next()
    }
}
