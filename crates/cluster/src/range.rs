//! The events that a network knows. Far beyond them it still answers, and may be wrong.

use caloscope_core::Cell;
use caloscope_nn::onnx::Wire;
use serde::{Deserialize, Serialize};

/// How far beyond all of a sample an event may be.
const MARGIN: f32 = 1.5;

/// The most energy in a crystal and in an event, in MeV, and the most (Σ E)² / Σ E², which counts the crystals that
/// matter and so measures crowding.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Range([f32; 3]);

impl Range {
    fn of(cells: &[Cell]) -> [f32; 3] {
        let energies = || cells.iter().map(|cell| f64::from(cell.energy));
        let (sum, squares) = (energies().sum::<f64>(), energies().map(|energy| energy * energy).sum::<f64>());
        [energies().fold(0.0, f64::max), sum, sum * sum / squares.max(f64::MIN_POSITIVE)].map(|value| value as f32)
    }

    pub fn including(self, cells: &[Cell]) -> Self {
        let event = Self::of(cells);
        Self([0, 1, 2].map(|at| self.0[at].max(event[at])))
    }

    /// Far in energy, and not just in crowding, which mere noise can be.
    pub(crate) fn is_far_below(&self, cells: &[Cell]) -> bool {
        Self::of(cells).into_iter().zip(self.0).take(2).any(|(event, most)| event > MARGIN * most)
    }

    pub fn is_far_from(&self, cells: &[Cell]) -> bool {
        Self::of(cells).into_iter().zip(self.0).any(|(event, most)| event > MARGIN * most)
    }

    /// The same for each event of `energies`, which has axes `[event, crystal]`.
    pub(crate) fn onnx<'a>(&self, energies: Wire<'a>) -> Wire<'a> {
        let (sum, [peak, total, crowding]) = (energies.sum(1), self.0.map(|most| MARGIN * most));
        energies.largest(1).above(peak) | sum.above(total) | (sum * sum).above((energies * energies).sum(1) * crowding)
    }
}
