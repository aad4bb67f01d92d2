//! The events that the network has learned from. Far beyond them it still answers, and may be wrong.

use serde::{Deserialize, Serialize};

use super::{census::LEVELS, seeds::SeededEvent};

/// An event is out of range if its highest pulse or its crowding exceeds that of the training events by this factor.
const MARGIN: f32 = 1.5;
/// For a thousand crystals. An event may have so many more pulses or clusters than those had, since small counts fluctuate.
const SPARE_COUNT: f32 = 6.0;
/// The first of the [`LEVELS`] that noise is judged at, and how many.
pub const FIRST_NOISE_LEVEL: usize = 1;
pub const NOISE_LEVELS: usize = LEVELS.len() - 3;
/// Showers have fewer than so many times more pulses above a level than above three times that. Noise has far more.
pub const SHOWER_SLOPE: f32 = 3.0;

/// The largest values among some events.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SeedRange {
    /// In MeV.
    pub pulse_energy: f32,
    /// For a thousand crystals: the bright pulses that are in time with a seed.
    pub crowding: f32,
    /// For a thousand crystals: the photons of a training event, or the clusters of any other.
    pub photons: f32,
    /// The dead crystals that touch a seed.
    pub dead_neighbours: usize,
    /// For a thousand crystals: the pulses above each level that showers do not explain.
    pub noise: [f32; NOISE_LEVELS],
}

impl SeedRange {
    /// `photons` are for a thousand crystals.
    pub fn of(SeededEvent { census, seeds, .. }: &SeededEvent, photons: f32) -> Self {
        let counts = &census.counts[FIRST_NOISE_LEVEL..];
        Self {
            pulse_energy: census.highest,
            photons,
            crowding: seeds.iter().map(|seed| seed.crowding[1]).fold(0.0, f32::max),
            dead_neighbours: seeds.iter().map(|seed| seed.dead_neighbours()).max().unwrap_or(0),
            noise: std::array::from_fn(|level| counts[level] - SHOWER_SLOPE * counts[level + 2]),
        }
    }

    pub fn including(self, other: Self) -> Self {
        Self {
            pulse_energy: self.pulse_energy.max(other.pulse_energy),
            photons: self.photons.max(other.photons),
            crowding: self.crowding.max(other.crowding),
            dead_neighbours: self.dead_neighbours.max(other.dead_neighbours),
            noise: std::array::from_fn(|level| self.noise[level].max(other.noise[level])),
        }
    }

    /// The most that an event within the range has.
    pub fn limits(self) -> Self {
        Self {
            pulse_energy: MARGIN * self.pulse_energy,
            crowding: MARGIN * self.crowding + SPARE_COUNT,
            photons: self.photons + SPARE_COUNT,
            dead_neighbours: self.dead_neighbours,
            noise: self.noise.map(|pulses| pulses + SPARE_COUNT),
        }
    }

    pub fn is_exceeded_by(self, event: Self) -> bool {
        let limits = self.limits();
        limits.including(event) != limits
    }
}
