//! How often each cell of a detector is hit, and with what energies.

use caloscope_core::{Cell, Detector, Result};
use rayon::prelude::*;

use super::{Channels, SectionSummary, hit_counts::HitCounts, mip_peak::TrackCells};
use crate::Shower;

pub struct Occupancy {
    detector: Detector,
    /// Whether the showers were read with this detector, and so already have its cells.
    is_named: bool,
    counts: HitCounts,
    sections: Vec<SectionSummary>,
    track_cells: TrackCells,
}

impl Occupancy {
    /// For showers that were read with this detector.
    pub fn of_named(detector: Detector) -> Self {
        let sections = detector.sections().iter().map(SectionSummary::new).collect();
        let track_cells = TrackCells::new(&detector);
        Self { detector, is_named: true, counts: HitCounts::default(), sections, track_cells }
    }

    /// For showers that may or may not be from this detector.
    pub fn of_candidate(detector: Detector) -> Self {
        Self { is_named: false, ..Self::of_named(detector) }
    }

    pub fn detector(&self) -> &Detector {
        &self.detector
    }

    /// Fails if a hit is off the grid.
    pub fn add(&mut self, showers: &[Shower]) -> Result<()> {
        if self.is_named {
            showers.iter().for_each(|shower| self.count(shower.deposits.cells()));
        } else {
            let cells = showers.par_iter().map(|shower| self.detector.cells(&shower.event.hits));
            cells.collect::<Result<Vec<_>>>()?.iter().for_each(|cells| self.count(cells));
        }
        showers.iter().for_each(|shower| self.track_cells.add(&shower.event.hits, &self.detector));
        Ok(())
    }

    fn count(&mut self, cells: &[Cell]) {
        for cell in cells {
            self.counts.add(cell.index);
            self.sections[self.detector.section_number(cell.index)].add(cell.energy);
        }
    }

    /// Whether the events can be taken to be from this detector. Hits that all fall in one cell fit any coarse grid.
    pub fn is_convincing(&self) -> bool {
        self.is_named || self.counts.cells_with(1).nth(1).is_some()
    }

    pub fn sections(&self) -> Vec<SectionSummary> {
        let peaks = self.track_cells.peaks(&self.detector);
        self.sections.iter().zip(peaks).map(|(section, peak)| SectionSummary { peak, ..section.clone() }).collect()
    }

    pub fn channels(&self) -> Channels {
        Channels::judge(&self.detector, &self.counts)
    }
}
