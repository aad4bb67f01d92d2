//! How often each cell of a detector is hit, and with what energies.

use std::fmt;

use caloscope_core::{Cell, Detector, Histogram, Result};
use rayon::prelude::*;
use serde::Serialize;

use super::Channels;
use crate::reading::Shower;

/// The spectrum's bins, and its end in MIPs.
const BINS: usize = 200;
const REACH: f64 = 10.0;
/// Fewer cells than this have a peak only by chance.
const MIN_CELLS: f64 = 100.0;

pub struct Survey {
    detector: Detector,
    /// Whether the showers' cells are already this detector's.
    has_cells: bool,
    counts: Vec<u64>,
    /// In MeV, where the detector knows a MIP.
    spectrum: Option<Histogram>,
}

/// The most probable energy of a cell. Where calibration and units are right, that is about a MIP.
#[derive(Debug, Serialize)]
pub struct Peak {
    /// In MeV.
    pub energy: f64,
    pub mips: f64,
}

impl Survey {
    /// For showers that were read with this detector.
    pub fn of_cells(detector: Detector) -> Self {
        let spectrum = detector.response().mip.map(|mip| Histogram::new(BINS, 0.0, REACH * mip.0));
        Self { counts: vec![0; detector.grid().cell_count()], has_cells: true, spectrum, detector }
    }

    /// For showers that may or may not be from this detector.
    pub fn of_hits(detector: Detector) -> Self {
        Self { has_cells: false, ..Self::of_cells(detector) }
    }

    pub fn detector(&self) -> &Detector {
        &self.detector
    }

    /// Fails if a hit is off the grid.
    pub fn add(&mut self, showers: &[Shower]) -> Result<()> {
        if self.has_cells {
            showers.iter().for_each(|shower| self.count(shower.deposits.cells()));
        } else {
            let cells = showers.par_iter().map(|shower| self.detector.cells(&shower.event.hits));
            cells.collect::<Result<Vec<_>>>()?.iter().for_each(|cells| self.count(cells));
        }
        Ok(())
    }

    fn count(&mut self, cells: &[Cell]) {
        for cell in cells {
            self.counts[cell.index as usize] += 1;
            self.spectrum.iter_mut().for_each(|spectrum| spectrum.fill(cell.energy.into(), 1.0));
        }
    }

    /// Hits that all fall in one cell fit any grid that is coarse enough.
    pub fn is_telling(&self) -> bool {
        self.has_cells || self.counts.iter().filter(|&&count| count > 0).count() > 1
    }

    /// The mean energy in the three adjacent bins that hold the most.
    pub fn peak(&self) -> Option<Peak> {
        let spectrum = self.spectrum.as_ref().filter(|spectrum| spectrum.counts.iter().sum::<f64>() >= MIN_CELLS)?;
        let sums = spectrum.counts.windows(3).map(|bins| bins.iter().sum::<f64>());
        let (first, sum) = sums.enumerate().max_by(|a, b| a.1.total_cmp(&b.1))?;
        let energy = (first..first + 3).map(|bin| spectrum.centre(bin) * spectrum.counts[bin]).sum::<f64>() / sum;
        Some(Peak { energy, mips: energy / spectrum.high * REACH })
    }

    pub fn channels(&self) -> Channels {
        Channels::judge(&self.detector, &self.counts)
    }
}

impl fmt::Display for Peak {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "peaks at {:.2} MeV, which is {:.2} MIP", self.energy, self.mips)?;
        // A peak at the number 1 is what energies in MIPs look like.
        if (0.8..1.2).contains(&self.energy) && !(0.7..1.4).contains(&self.mips) {
            f.write_str(". If the file's energies are in MIPs, add --units MIP")?;
        }
        Ok(())
    }
}
