//! Events beyond a detector's own, so that a finder which learns from them holds on real data.

use caloscope_core::{Detector, Pulse, Stream};
use rand::Rng;
use rand_distr::StandardNormal;

use crate::{response::noise, source::ParticleSource};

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
    pub fn plain(source: &ParticleSource, random: &mut Stream) -> Self {
        Self { photons: source.multiplicity.draw(random), hard_share: 0.0, noise: 0.0, threshold: 0.0, dead_share: 0.0 }
    }

    /// Three in five are plain. The others have harder photons, or up to twice the most, and half of them have noise and
    /// dead crystals.
    pub fn varied(source: &ParticleSource, random: &mut Stream) -> Self {
        if random.random_bool(0.6) {
            return Self::plain(source, random);
        }
        let most = source.multiplicity.most();
        let (photons, hard_share) = match random.random_range(0..3) {
            0 => (random.random_range(1..=most.div_ceil(4)), 0.6),
            1 => (random.random_range(1..=most), 0.2),
            _ => (random.random_range(most..=2 * most), 0.0),
        };
        let faults = if random.random() { 1.0 } else { 0.0 };
        // Up to 0.5 MeV for photons of 200 MeV, and as usual the threshold is a few times the noise.
        let noise = faults * random.random::<f32>() * source.energies.mean() as f32 / 400.0;
        let threshold = noise * random.random_range(0.0..4.0);
        let dead_share = f64::from(faults) * random.random_range(0.0..0.04);
        Self { photons, hard_share, noise, threshold, dead_share }
    }

    /// Adds noise to the cells that exist, and drops those that are dead or below the threshold.
    pub fn add_noise_and_dead_cells(&self, pulses: Vec<Pulse>, detector: &Detector, random: &mut Stream) -> Vec<Pulse> {
        if self.noise == 0.0 {
            return pulses;
        }
        let duration = noise::duration(detector);
        let mut unread = pulses.into_iter().peekable();
        let mut read = Vec::new();
        for index in 0..detector.index_count() {
            let first = read.len();
            let mut own: Vec<Pulse> = std::iter::from_fn(|| unread.next_if(|pulse| pulse.index == index)).collect();
            let mut empty =
                own.is_empty().then(|| Pulse { index, energy: 0.0, time: noise::random_time(duration, random) });
            for pulse in own.iter_mut().chain(&mut empty) {
                pulse.energy += self.noise * random.sample::<f32, _>(StandardNormal);
                read.extend((pulse.energy > self.threshold && detector.has_cell(index)).then_some(*pulse));
            }
            if read.len() > first && random.random_bool(self.dead_share) {
                read.truncate(first);
            }
        }
        detector.read_out_pulses(read)
    }
}
