//! The photons of a detector that sees many at once.

use std::fmt;

use caloscope_core::{Context, Detector, Energy, Pileup, Result, Stream, invalid};
use rand::Rng;
use rand_distr::StandardNormal;

use crate::{geant4::Track, spectrum::check_energy};

#[derive(Clone, Copy)]
pub struct PhotonSource {
    pub pileup: Pileup,
    pitch: f64,
    entrance: f32,
}

impl PhotonSource {
    pub fn of(detector: &Detector) -> Result<Self> {
        let name = detector.name();
        let pileup =
            detector.pileup().ok_or_else(|| invalid!("{name} has no [pileup], so it has no photons to mix"))?;
        check_energy(Energy(pileup.mean_energy.0 + pileup.energy_spread.0)).at(format!("the [pileup] of {name}"))?;
        Ok(Self { pileup, pitch: detector.grid().pitch.0, entrance: Track::entrance(detector) })
    }

    /// A source whose photons reach more than ten times the mean energy of this one.
    pub fn harder(self) -> Self {
        let scale = self.pileup.mean_energy.0.max(self.pileup.energy_spread.0);
        Self {
            pileup: Pileup { mean_energy: Energy(5.0 * scale), energy_spread: Energy(4.0 * scale), ..self.pileup },
            ..self
        }
    }

    /// How many photons an event has.
    pub fn count(self, random: &mut Stream) -> u32 {
        random.random_range(0..=self.pileup.max_photons)
    }

    /// A photon anywhere on a cell that exists.
    pub fn photon(self, detector: &Detector, random: &mut Stream) -> Track {
        let grid = detector.grid();
        let face = detector.face();
        loop {
            let cell = random.random_range(0..face.len());
            if face[cell] {
                return self.photon_in(grid.centre(cell / grid.columns, cell % grid.columns), random);
            }
        }
    }

    /// A photon anywhere on a cell that lies on the axis.
    pub fn photon_in_middle(self, random: &mut Stream) -> Track {
        self.photon_in([0.0; 2], random)
    }

    fn photon_in(self, centre: [f64; 2], random: &mut Stream) -> Track {
        let Pileup { mean_energy, energy_spread, target_distance, .. } = self.pileup;
        let [x, y] = centre.map(|centre| (centre + self.pitch * random.random_range(-0.5..0.5)) as f32);
        let direction = target_distance.map_or([0.0, 0.0, 1.0], |distance| [x, y, distance.0 as f32]);
        loop {
            let energy = (mean_energy.0 + energy_spread.0 * random.sample::<f64, _>(StandardNormal)) as f32;
            if energy > 0.0 {
                return Track { pdg: 22, energy, position: [x, y, self.entrance], direction };
            }
        }
    }
}

impl fmt::Display for PhotonSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Pileup { max_photons, mean_energy, energy_spread, target_distance } = self.pileup;
        write!(f, "0 to {max_photons} photons of {} ± {energy_spread}", mean_energy.0)?;
        target_distance.map_or(Ok(()), |distance| write!(f, " from {distance} away"))
    }
}
