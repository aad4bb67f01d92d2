//! The libraries that varied events draw on, beside the detector's own.

use caloscope_core::{Progress, Result, Seed, Spectrum, Stream};
use rand::{Rng, seq::IndexedRandom};

use super::library::PhotonLibrary;
use crate::source::{Energies, ParticleSource};

/// A network that sees the same showers too often learns them by heart. So a training of more events gets more libraries.
const LONG_TRAINING: usize = 1_500_000;
/// In MeV. The broad spectrum has these limits, unless the detector's own photons are far softer or harder.
const BROAD_SPECTRUM: [f64; 2] = [5.0, 10_000.0];
/// The hard part of that spectrum spans this factor. It has libraries of its own, since its showers are slow to simulate.
const HARD_SPAN: f64 = 25.0;

pub struct Variety {
    /// More of the detector's own spectrum.
    own: Vec<PhotonLibrary>,
    soft: Vec<PhotonLibrary>,
    hard: Vec<PhotonLibrary>,
    /// Of the broad spectrum, which is log-uniform.
    hard_share: f64,
}

impl Variety {
    pub fn open(source: &ParticleSource, seed: Seed, events: usize, progress: &dyn Progress) -> Result<Self> {
        let [own, hard] = if events > LONG_TRAINING { [2, 2] } else { [0, 1] };
        let scale = source.energies.scale();
        let low = BROAD_SPECTRUM[0].min(scale / 40.0);
        let high = BROAD_SPECTRUM[1].clamp(5.0 * scale, 50.0 * scale);
        let middle = high / HARD_SPAN;
        // Seeds of their own, so that no detector's events share their showers.
        let libraries = |energies: Energies, count: usize| -> Result<Vec<PhotonLibrary>> {
            let source = source.with_energies(energies);
            (1..=count as u64).map(|number| PhotonLibrary::open(&source, Seed { number, ..seed }, progress)).collect()
        };
        let between = |low: f64, high: f64| format!("{low}MeV..{high}MeV").parse::<Spectrum>().map(Energies::Spectrum);
        Ok(Self {
            own: libraries(source.energies, own)?,
            soft: libraries(between(low, middle)?, 1)?,
            hard: libraries(between(middle, high)?, hard)?,
            hard_share: HARD_SPAN.ln() / (high / low).ln(),
        })
    }

    /// The library of one photon. `None` stands for the detector's own.
    pub fn pick(&self, broad_share: f64, random: &mut Stream) -> Option<&PhotonLibrary> {
        if random.random_bool(broad_share) {
            (if random.random_bool(self.hard_share) { &self.hard } else { &self.soft }).choose(random)
        } else {
            self.own.get(random.random_range(0..=self.own.len()))
        }
    }
}
