//! Fast simulation of crystals: events summed from a library of Geant4's single photons.

mod conditions;
mod fixed;
mod library;
mod movable;
mod symmetry;

use caloscope_core::{Cell, Detector, Origin, Photon, Progress, Result, Seed, Split};
use conditions::EventConditions;
use library::PhotonLibrary;
use rand::Rng;

use crate::{Readout, pileup::PhotonSource};

/// Makes any number of events for a detector with pile-up.
pub struct Mixer {
    detector: Detector,
    source: PhotonSource,
    library: PhotonLibrary,
    /// The more energetic photons that varied events have too.
    harder: Option<PhotonLibrary>,
    readout: Readout,
    seed: Seed,
}

impl Mixer {
    /// Builds the detector's library, unless it is in the cache. Reserved seeds share one, and all others another.
    pub fn open(detector: &Detector, seed: Seed, progress: &dyn Progress) -> Result<Self> {
        let source = PhotonSource::of(detector)?;
        let library = PhotonLibrary::open(detector, source, Seed { number: 0, ..seed }, progress)?;
        Ok(Self { detector: detector.clone(), source, library, harder: None, readout: Readout::new(detector), seed })
    }

    /// For training: some events have fewer, more or harder photons than the detector's own, noise, and dead crystals.
    /// It takes a second library.
    pub fn varied(self, progress: &dyn Progress) -> Result<Self> {
        // A seed of its own, so that no detector's events share its showers.
        let harder =
            PhotonLibrary::open(&self.detector, self.source.harder(), Seed { number: 1, ..self.seed }, progress)?;
        Ok(Self { harder: Some(harder), ..self })
    }

    pub fn origin(&self) -> Origin {
        Origin {
            geant4: self.library.geant4.clone(),
            seed: self.seed,
            library: Some(self.library.name.clone()),
            request: format!("events of {}{}", self.source, if self.harder.is_some() { ", varied" } else { "" }),
        }
    }

    /// The cells and the true photons of an event. No shower is in the events of two splits.
    pub fn event(&self, split: Split, index: u64) -> (Vec<Cell>, Vec<Photon>) {
        let grid = self.detector.grid();
        let mut random = self.seed.stream(&format!("mixed {split}"), index);
        let mut energies = vec![0.0; grid.cell_count()];
        let conditions = match self.harder {
            Some(_) => EventConditions::varied(self.source, &mut random),
            None => EventConditions::plain(self.source, &mut random),
        };
        let photons = (0..conditions.photons).map(|_| {
            let library = self.harder.as_ref().filter(|_| random.random_bool(conditions.hard_share));
            library.unwrap_or(&self.library).add_one(split, &mut energies, grid, &mut random)
        });
        let photons = photons.collect();
        let lit = (0..).zip(energies).filter(|&(_, energy)| energy > 0.0).map(|(index, energy)| Cell { index, energy });
        let cells = self.readout.apply(lit.collect(), &mut random);
        (conditions.add_noise_and_dead_cells(cells, &self.detector, &mut random), photons)
    }
}
