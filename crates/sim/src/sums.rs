//! Adds up the many small deposits of an event by cell and time, in memory that does not grow with the detector.

use std::{
    collections::HashMap,
    hash::{BuildHasherDefault, Hasher},
};

use caloscope_core::{Detector, Pulse};

/// Up to so many cells, an array of them all is faster than a table of those that are lit.
const MAX_ARRAY: u32 = 1 << 16;

/// The width in ns of the bins that keep a cell's deposits apart; `None` for a detector without timing.
///
/// It is an eighth of the time within which deposits merge, so that the bins hardly change which do.
pub fn time_bin(detector: &Detector) -> Option<f32> {
    Some(detector.timing()?.merge.map_or(f32::INFINITY, |merge| merge.0 as f32 / 8.0))
}

/// The number of the bin that a time is in.
#[inline]
pub fn bin_of(time: f32, width: Option<f32>) -> u32 {
    width.map_or(0, |width| (time / width) as u32)
}

pub enum CellSums {
    /// The energy of every cell, without times.
    Array(Vec<f32>),
    /// By cell and bin of time: the energy, and its product with the time.
    Table { sums: QuickMap<(u32, u32), (f32, f64)>, time_bin: Option<f32> },
}

impl CellSums {
    pub fn new(detector: &Detector) -> Self {
        match time_bin(detector) {
            None if detector.index_count() <= MAX_ARRAY => Self::Array(vec![0.0; detector.index_count() as usize]),
            time_bin => Self::Table { sums: QuickMap::default(), time_bin },
        }
    }

    #[inline]
    pub fn add(&mut self, Pulse { index, energy, time }: Pulse) {
        match self {
            Self::Array(energies) => energies[index as usize] += energy,
            Self::Table { sums, time_bin } => {
                let (sum, moment) = sums.entry((index, bin_of(time, *time_bin))).or_default();
                *sum += energy;
                *moment += f64::from(energy) * f64::from(time);
            }
        }
    }

    /// The sums that have energy, sorted by cell and time. It is empty afterwards.
    pub fn take(&mut self) -> Vec<Pulse> {
        match self {
            Self::Array(energies) => {
                let lit = (0..).zip(energies).filter(|(_, energy)| **energy > 0.0);
                lit.map(|(index, energy)| Pulse { index, energy: std::mem::take(energy), time: 0.0 }).collect()
            }
            Self::Table { sums, .. } => {
                let mut lit: Vec<_> = sums.drain().filter(|(_, (energy, _))| *energy > 0.0).collect();
                lit.sort_unstable_by_key(|&(key, _)| key);
                let pulse = |((index, _), (energy, moment)): ((u32, u32), (f32, f64))| Pulse {
                    index,
                    energy,
                    time: (moment / f64::from(energy)) as f32,
                };
                lit.into_iter().map(pulse).collect()
            }
        }
    }
}

/// A table whose keys are a few small integers of our own. The standard hash would take longer than the rest of a sum.
pub type QuickMap<K, V> = HashMap<K, V, BuildHasherDefault<QuickHasher>>;

/// Fibonacci hashing.
#[derive(Default)]
pub struct QuickHasher(u64);

impl Hasher for QuickHasher {
    fn write(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|&byte| self.write_u32(byte.into()));
    }

    #[inline]
    fn write_u32(&mut self, number: u32) {
        self.0 = (self.0 ^ u64::from(number)).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(26);
    }

    fn finish(&self) -> u64 {
        self.0
    }
}
