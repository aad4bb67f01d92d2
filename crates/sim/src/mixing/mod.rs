//! Fast simulation of crystals: events summed from a library of Geant4's single photons.

mod fixed;
mod library;
mod movable;
mod symmetry;

use caloscope_core::{Cell, Detector, Origin, Photon, Progress, Result, Seed, Split};
use library::Library;

use crate::{Readout, pileup::PhotonSource};

/// Makes any number of events for a detector with pile-up.
pub struct Mixer {
    detector: Detector,
    source: PhotonSource,
    library: Library,
    readout: Readout,
    seed: Seed,
}

impl Mixer {
    /// Builds the detector's library, unless it is in the cache. Reserved seeds share one, and all others another.
    pub fn open(detector: &Detector, seed: Seed, progress: &dyn Progress) -> Result<Self> {
        let source = PhotonSource::of(detector)?;
        let library = Library::open(detector, Seed { number: 0, ..seed }, progress)?;
        Ok(Self { detector: detector.clone(), source, library, readout: Readout::new(detector), seed })
    }

    pub fn origin(&self) -> Origin {
        Origin {
            geant4: self.library.geant4.clone(),
            seed: self.seed,
            library: Some(self.library.name.clone()),
            request: format!("events of {}", self.source),
        }
    }

    /// The cells and the true photons of an event. No shower is in the events of two splits.
    pub fn event(&self, split: Split, index: u64) -> (Vec<Cell>, Vec<Photon>) {
        let grid = self.detector.grid();
        let mut random = self.seed.stream(&format!("mixed {split}"), index);
        let mut energies = vec![0.0; grid.cell_count()];
        let count = self.source.count(&mut random);
        let photons = (0..count).map(|_| self.library.add_one(split, &mut energies, grid, &mut random)).collect();
        let lit = (0..).zip(energies).filter(|&(_, energy)| energy > 0.0).map(|(index, energy)| Cell { index, energy });
        (self.readout.apply(lit.collect(), &mut random), photons)
    }
}
