//! What a whole event tells about its noise, its threshold and its crowding.
//!
//! It needs nothing but the event's own hits, so a detector's file does not have to state the noise.

use caloscope_core::{Geometry, Grid, Pulse, Result};
use caloscope_task::NetworkInput;

use crate::wall::{flat_wall, square_wall};

/// In MeV. Pulses are counted above each of these. Every second one is three times as high.
pub const LEVELS: [f32; 10] = [0.0, 1.0, 1.732, 3.0, 5.196, 9.0, 15.59, 27.0, 46.77, 81.0];
/// In MeV. It stands for the noise where the hits set no lower limit to it.
pub const MAX_NOISE: f32 = 8.0;
/// At most so many of the highest pulses limit the noise, and only those of this share of the crystals.
const MAX_RANKS: usize = 4096;
const MAX_RANK_SHARE: f32 = 0.4;

/// The crystals of a square grid.
pub struct Wall {
    pub grid: Grid,
    has_crystal: Vec<bool>,
    /// Turns a count into one for a thousand crystals.
    pub per_thousand: f32,
    /// For the highest pulse, the second and so on: how many σ noise alone would nearly always make it.
    pub noise_sigmas: Vec<f32>,
}

pub struct Census {
    /// The pulses above each of the [`LEVELS`], for a thousand crystals.
    pub counts: [f32; LEVELS.len()],
    /// In MeV, of the pulses.
    pub lowest: f32,
    pub highest: f32,
    pub total: f32,
    /// In MeV. More noise than this would have made more or higher pulses. Showers can only raise it.
    pub noise_limit: f32,
    /// The limit from the lowest rank alone. Where nearly all hits are noise, it scatters less.
    pub bulk_noise: f32,
}

impl Wall {
    /// It is an error if the network `model` cannot run on this geometry.
    pub fn of(geometry: &Geometry, model: &str) -> Result<Self> {
        let grid = square_wall(geometry, model)?;
        NetworkInput::image_for(geometry, model)?;
        let detector = flat_wall(geometry, model)?;
        let crystals = detector.cell_count() as f32;
        let shares = (1..=MAX_RANKS).map(|rank| (rank as f32 + 1.5 * (rank as f32).sqrt() + 1.0) / crystals);
        Ok(Self {
            grid,
            has_crystal: (0..detector.index_count()).map(|index| detector.has_cell(index)).collect(),
            per_thousand: 1000.0 / crystals,
            noise_sigmas: shares.take_while(|&share| share < MAX_RANK_SHARE).map(sigmas_of_tail).collect(),
        })
    }

    /// The index of the crystal at `[column, row]`, if the wall has one there.
    pub fn crystal_at(&self, [column, row]: [i32; 2]) -> Option<u32> {
        let is_inside = (0..self.grid.columns as i32).contains(&column) && (0..self.grid.rows as i32).contains(&row);
        is_inside.then(|| (row * self.grid.columns as i32 + column) as u32).filter(|&at| self.has_crystal[at as usize])
    }
}

/// How many σ a Gaussian exceeds with this probability, by Abramowitz and Stegun's 26.2.23.
fn sigmas_of_tail(probability: f32) -> f32 {
    let t = (-2.0 * probability.ln()).sqrt();
    t - (2.515517 + t * (0.802853 + t * 0.010328)) / (1.0 + t * (1.432788 + t * (0.189269 + t * 0.001308)))
}

impl Census {
    /// `threshold` is the one that the detector states, or zero.
    pub fn new(wall: &Wall, pulses: &[Pulse], threshold: f32) -> Self {
        // Positive floats sort as their bits do.
        let mut energies: Vec<f32> = pulses.iter().map(|pulse| pulse.energy).collect();
        energies.sort_unstable_by_key(|energy| std::cmp::Reverse(energy.to_bits()));
        // The next pulse after the lowest would have been below the threshold.
        let ranked = energies.iter().copied().chain((threshold > 0.0).then_some(threshold));
        let limits = ranked.zip(&wall.noise_sigmas).map(|(energy, sigmas)| energy / sigmas);
        Self {
            counts: LEVELS.map(|level| energies.partition_point(|&energy| energy > level) as f32 * wall.per_thousand),
            lowest: energies.last().copied().unwrap_or(0.0),
            highest: energies.first().copied().unwrap_or(0.0),
            total: energies.iter().sum(),
            noise_limit: limits.clone().fold(MAX_NOISE, f32::min),
            bulk_noise: limits.take(energies.len()).last().unwrap_or(MAX_NOISE).min(MAX_NOISE),
        }
    }
}

#[cfg(test)]
mod tests {
    use caloscope_core::Seed;
    use rand::Rng;

    use super::*;

    #[test]
    fn the_limit_lies_a_little_above_the_noise_under_any_threshold() {
        let wall = Wall::of(&"bgo".parse().unwrap(), "heatmap").unwrap();
        let mut random = Seed::from(1).stream("noise", 0);
        for (noise, threshold) in [(0.3, 0.0), (2.0, 1.0), (2.0, 5.0), (3.0, 6.0), (5.0, 0.0)] {
            let mut limits = [0.0; 101].map(|_| {
                let mut gaussian = || (0..12).map(|_| random.random::<f32>()).sum::<f32>() - 6.0;
                let pulses = (0..841).map(|index| Pulse { index, energy: noise * gaussian(), time: 0.0 });
                let pulses: Vec<_> = pulses.filter(|pulse| pulse.energy > threshold).collect();
                Census::new(&wall, &pulses, 0.0).noise_limit / noise
            });
            limits.sort_by(f32::total_cmp);
            assert!(limits[2] > 0.8 && (0.95..1.2).contains(&limits[50]), "{noise}, {threshold}: {limits:?}");
        }
    }
}
