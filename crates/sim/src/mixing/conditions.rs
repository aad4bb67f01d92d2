//! Events beyond a detector's own, so that a finder which learns from them holds on real data.

use caloscope_core::{Cell, Detector, Stream};
use rand::Rng;
use rand_distr::StandardNormal;

use crate::pileup::PhotonSource;

/// What one event is like.
pub struct EventConditions {
    pub photons: u32,
    /// The probability that a photon comes from the harder spectrum.
    pub hard_share: f64,
    /// In MeV.
    noise: f32,
    threshold: f32,
    dead_share: f64,
}

impl EventConditions {
    pub fn plain(source: PhotonSource, random: &mut Stream) -> Self {
        Self { photons: source.count(random), hard_share: 0.0, noise: 0.0, threshold: 0.0, dead_share: 0.0 }
    }

    /// Three in five are plain. The others have harder photons, or up to twice the most, and half of them have noise and
    /// dead crystals.
    pub fn varied(source: PhotonSource, random: &mut Stream) -> Self {
        if random.random_bool(0.6) {
            return Self::plain(source, random);
        }
        let most = source.pileup.max_photons;
        let (photons, hard_share) = match random.random_range(0..3) {
            0 => (random.random_range(1..=most.div_ceil(4)), 0.6),
            1 => (random.random_range(1..=most), 0.2),
            _ => (random.random_range(most..=2 * most), 0.0),
        };
        let faults = if random.random() { 1.0 } else { 0.0 };
        // Up to 0.5 MeV for photons of 200 MeV, and as usual the threshold is a few times the noise.
        let noise = faults * random.random::<f32>() * source.pileup.mean_energy.0 as f32 / 400.0;
        let threshold = noise * random.random_range(0.0..4.0);
        let dead_share = f64::from(faults) * random.random_range(0.0..0.04);
        Self { photons, hard_share, noise, threshold, dead_share }
    }

    /// Adds noise to the cells that exist, and drops those that are dead or below the threshold.
    pub fn add_noise_and_dead_cells(&self, cells: Vec<Cell>, detector: &Detector, random: &mut Stream) -> Vec<Cell> {
        if self.noise == 0.0 {
            return cells;
        }
        let face = detector.face();
        let mut energies = vec![0.0; face.len()];
        cells.iter().for_each(|cell| energies[cell.index as usize] = cell.energy);
        let read = |(index, energy): (u32, f32)| {
            let energy = energy + self.noise * random.sample::<f32, _>(StandardNormal);
            (face[index as usize] && energy > self.threshold && !random.random_bool(self.dead_share))
                .then_some(Cell { index, energy })
        };
        detector.read_out((0..).zip(energies).filter_map(read).collect())
    }
}
