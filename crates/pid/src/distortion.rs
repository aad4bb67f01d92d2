//! Events as a detector with a fault would have seen them: to test a classifier on, or to harden it with.

use std::ops::RangeInclusive;

use caloscope_core::{Cell, Deposits, Detector, Seed, Stream};
use caloscope_nn::{Batch, Examples, Loss};
use rand::Rng;
use serde::{Deserialize, Serialize};

use crate::{Sample, classifier::batch};

const ENERGY_SCALES: RangeInclusive<f32> = 0.85..=1.15;
/// What falls below zero is none, so that a third of the events stay whole.
const DEAD_CHANNELS: RangeInclusive<f32> = -0.06..=0.12;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Distortion {
    /// A factor on every cell. The threshold applies again, but what was below it cannot come back.
    pub energy_scale: f32,
    /// Their share. They are drawn anew for each event, so a result is the mean over all such detectors.
    pub dead_channels: f32,
    /// Columns along x. What leaves the grid is lost.
    pub shift: i32,
}

impl Distortion {
    pub const NONE: Self = Self { energy_scale: 1.0, dead_channels: 0.0, shift: 0 };

    pub fn apply(self, detector: &Detector, cells: &[Cell], random: &mut Stream) -> Vec<Cell> {
        let grid = detector.grid();
        let moved = |cell: &Cell| {
            let [layer, row, column] = grid.place(cell.index);
            let column = column.checked_add_signed(self.shift as isize).filter(|&column| column < grid.columns)?;
            Some(Cell { index: grid.index([layer, row, column]), energy: self.energy_scale * cell.energy })
        };
        detector
            .read_out(cells.iter().filter(|_| random.random::<f32>() >= self.dead_channels).filter_map(moved).collect())
    }
}

/// A sample whose events get another energy scale and other dead channels in each epoch.
pub struct Varied<'a> {
    pub sample: Sample<'a>,
    pub detector: &'a Detector,
    pub seed: Seed,
}

impl Examples for Varied<'_> {
    type Truth = Vec<(usize, f32)>;

    fn count(&self) -> usize {
        self.sample.count()
    }

    fn batch(&self, numbers: &[usize], epoch: usize) -> (Batch, Self::Truth) {
        let vary = |&number: &usize| {
            let mut random = self.seed.stream("response", (epoch * self.count() + number) as u64);
            let [energy_scale, dead_channels] = [ENERGY_SCALES, DEAD_CHANNELS].map(|range| random.random_range(range));
            let deposits = &self.sample.showers[number].deposits;
            let cells = Distortion { energy_scale, dead_channels, shift: 0 }.apply(
                self.detector,
                deposits.cells(),
                &mut random,
            );
            // A network is never asked about an event without hits.
            if cells.is_empty() { deposits.clone() } else { Deposits::Cells(cells.into()) }
        };
        (batch(self.sample.grid, numbers.iter().map(vary).collect::<Vec<_>>().iter()), self.sample.truth(numbers))
    }

    fn loss(&self, outputs: &[f32], truth: &Self::Truth, gradient: &mut [f32]) -> Loss {
        self.sample.loss(outputs, truth, gradient)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cells_are_lost_to_the_threshold_to_dead_channels_and_over_the_edge() {
        let (ahcal, mut random) = (Detector::open("ahcal").unwrap(), Seed::from(1).stream("test", 0));
        let cells: Vec<_> = (0..12_960).map(|index| Cell { index, energy: [0.25, 1.0][index as usize % 2] }).collect();
        let mut left = |distortion: Distortion| distortion.apply(&ahcal, &cells, &mut random).len();
        assert_eq!(left(Distortion::NONE), 12_960);
        assert_eq!(left(Distortion { energy_scale: 0.9, ..Distortion::NONE }), 6_480);
        assert_eq!(left(Distortion { shift: -6, ..Distortion::NONE }), 8_640);
        assert!(left(Distortion { dead_channels: 0.25, ..Distortion::NONE }).abs_diff(9_720) < 200);
    }
}
