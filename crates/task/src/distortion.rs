//! Events as a detector with a fault would have seen them: to test a model on, or to harden it with.

use caloscope_core::{Cell, Deposits, Detector, Stream};
use caloscope_dataset::Shower;
use rand::Rng;
use serde::{Deserialize, Serialize};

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

    /// The true photons move with their showers. The hits stay as they were read.
    pub fn apply_to_shower(self, detector: &Detector, shower: &mut Shower, random: &mut Stream) {
        shower.deposits = Deposits::Cells(self.apply(detector, shower.deposits.cells(), random).into());
        if let Some(photons) = &mut shower.event.photons {
            let grid = detector.grid();
            photons.iter_mut().for_each(|photon| photon.x += self.shift as f32 * grid.pitch.0 as f32);
            photons.retain(|photon| f64::from(photon.x.abs()) <= grid.half_size()[0]);
        }
    }
}

#[cfg(test)]
mod tests {
    use caloscope_core::Seed;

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
