//! The photons of a detector that sees many at once.

use std::fmt;

use caloscope_core::{Context, Detector, Energy, Photon, Pileup, Result, Stream, invalid};
use rand::Rng;
use rand_distr::StandardNormal;

use crate::spectrum::check_energy;

#[derive(Clone, Copy)]
pub struct PhotonSource(pub Pileup);

impl PhotonSource {
    pub fn of(detector: &Detector) -> Result<Self> {
        let name = detector.name();
        let pileup =
            detector.pileup().ok_or_else(|| invalid!("{name} has no [pileup], so it has no photons to mix"))?;
        check_energy(Energy(pileup.mean_energy.0 + pileup.energy_spread.0)).at(format!("the [pileup] of {name}"))?;
        Ok(Self(pileup))
    }

    /// How many photons an event has.
    pub fn count(self, random: &mut Stream) -> u32 {
        random.random_range(0..=self.0.max_photons)
    }

    /// A photon anywhere within `half_size` of the axis.
    pub fn photon(self, half_size: [f64; 2], random: &mut Stream) -> Photon {
        let [x, y] = half_size.map(|half| (half * random.random_range(-1.0..1.0)) as f32);
        loop {
            let energy =
                (self.0.mean_energy.0 + self.0.energy_spread.0 * random.sample::<f64, _>(StandardNormal)) as f32;
            if energy > 0.0 {
                return Photon { x, y, energy };
            }
        }
    }
}

impl fmt::Display for PhotonSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Pileup { max_photons, mean_energy, energy_spread } = self.0;
        write!(f, "0 to {max_photons} photons of {} ± {energy_spread}", mean_energy.0)
    }
}
