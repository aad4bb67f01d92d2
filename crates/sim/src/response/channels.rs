//! What sets each channel apart, in every event alike: its gain, and whether it works.

use caloscope_core::{Detector, Seed};
use rand::{Rng, seq::IndexedRandom};
use rand_distr::StandardNormal;

/// Each cell's gain, which is zero where it is dead or left out.
pub struct Channels(Vec<f32>);

impl Channels {
    pub fn of(detector: &Detector) -> Self {
        let response = detector.response();
        let seed = Seed::from(response.seed);
        let count = detector.grid().cell_count();
        let existing: Vec<u32> = (0..count as u32).filter(|&index| detector.has_cell(index)).collect();
        let mut gains = vec![0.0; count];
        let mut random = seed.stream("gains", 0);
        for &index in &existing {
            let offset = response.gain_spread.0 / 100.0 * random.sample::<f64, _>(StandardNormal);
            gains[index as usize] = (1.0 + offset).max(0.0) as f32;
        }
        let dead = (response.dead_fraction.0 / 100.0 * existing.len() as f64).round() as usize;
        existing.choose_multiple(&mut seed.stream("dead", 0), dead).for_each(|&index| gains[index as usize] = 0.0);
        Self(gains)
    }

    pub fn gain(&self, index: u32) -> f32 {
        self.0[index as usize]
    }
}
