//! How often each cell of a detector is hit, and with what energies.

use caloscope_core::{Cell, Detector, Result};
use rayon::prelude::*;

use super::{Channels, MipPeak, mip_peak::TrackCells};
use crate::Shower;

pub struct Occupancy {
    detector: Detector,
    /// Whether the showers were read with this detector, and so already have its cells.
    is_named: bool,
    hits_per_cell: Vec<u64>,
    track_cells: TrackCells,
}

impl Occupancy {
    /// For showers that were read with this detector.
    pub fn of_named(detector: Detector) -> Self {
        let hits_per_cell = vec![0; detector.grid().cell_count()];
        Self { detector, is_named: true, hits_per_cell, track_cells: TrackCells::default() }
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
        cells.iter().for_each(|cell| self.hits_per_cell[cell.index as usize] += 1);
    }

    /// Whether the events can be taken to be from this detector. Hits that all fall in one cell fit any coarse grid.
    pub fn is_convincing(&self) -> bool {
        self.is_named || self.hits_per_cell.iter().filter(|&&hits| hits > 0).count() > 1
    }

    pub fn peak(&self) -> Option<MipPeak> {
        self.track_cells.peak(&self.detector)
    }

    pub fn channels(&self) -> Channels {
        Channels::judge(&self.detector, &self.hits_per_cell)
    }
}
