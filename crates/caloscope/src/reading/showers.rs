//! Events with their cells.

use caloscope_core::{Cell, Detector, Event, Origin, Result};
use caloscope_io::Field;

use super::Events;

#[derive(Clone, Debug)]
pub struct Shower {
    pub event: Event,
    pub cells: Vec<Cell>,
    /// Its place in [`Source::files`](super::Source::files).
    pub file: usize,
}

/// Every event of every file, in order and in batches of bounded size. Nothing follows an error.
pub struct Showers {
    events: Events,
    detector: Detector,
    origins: Vec<Option<Origin>>,
}

impl Showers {
    pub(super) fn new(events: Events, detector: Detector) -> Self {
        let origins = events.contents().iter().map(|contents| contents.header.origin.clone()).collect();
        Self { events, detector, origins }
    }

    pub fn detector(&self) -> &Detector {
        &self.detector
    }

    /// How each file was simulated, where it says so.
    pub fn origins(&self) -> &[Option<Origin>] {
        &self.origins
    }

    /// How many events there are, where all files say so.
    pub fn total(&self) -> Option<u64> {
        self.events.total()
    }

    /// Whether any file has a column `run`.
    pub fn has_runs(&self) -> bool {
        self.events.fields().contains(&Field::Run)
    }
}

impl Iterator for Showers {
    type Item = Result<Vec<Shower>>;

    fn next(&mut self) -> Option<Self::Item> {
        self.events.next()
    }
}
