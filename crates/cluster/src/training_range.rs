//! The events that a network has learned from. Far beyond them it still answers, and may be wrong.

use caloscope_core::Cell;
use caloscope_nn::onnx::Wire;
use serde::{Deserialize, Serialize};

/// An event is out of range if it exceeds the largest of the training events by this factor.
const MARGIN: f32 = 1.5;

/// The largest values among some events. Model files store them as a list, in this order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "[f32; 3]", into = "[f32; 3]")]
pub struct TrainingRange {
    /// In MeV.
    crystal_energy: f32,
    /// In MeV.
    event_energy: f32,
    /// (Σ E)² / Σ E², which counts the crystals that matter.
    crowding: f32,
}

impl TrainingRange {
    fn of(cells: &[Cell]) -> Self {
        let energies = || cells.iter().map(|cell| f64::from(cell.energy));
        let sum: f64 = energies().sum();
        let squares: f64 = energies().map(|energy| energy * energy).sum();
        Self {
            crystal_energy: energies().fold(0.0, f64::max) as f32,
            event_energy: sum as f32,
            crowding: (sum * sum / squares.max(f64::MIN_POSITIVE)) as f32,
        }
    }

    pub fn including(self, cells: &[Cell]) -> Self {
        let event = Self::of(cells);
        Self {
            crystal_energy: self.crystal_energy.max(event.crystal_energy),
            event_energy: self.event_energy.max(event.event_energy),
            crowding: self.crowding.max(event.crowding),
        }
    }

    /// Whether an event has far too much energy. Mere noise can be too crowded, but not this.
    pub(crate) fn exceeds_energy(&self, cells: &[Cell]) -> bool {
        let event = Self::of(cells);
        event.crystal_energy > MARGIN * self.crystal_energy || event.event_energy > MARGIN * self.event_energy
    }

    pub fn is_exceeded_by(&self, cells: &[Cell]) -> bool {
        self.exceeds_energy(cells) || Self::of(cells).crowding > MARGIN * self.crowding
    }

    /// [`Self::is_exceeded_by`] for each event of `energies`, which has axes `[event, crystal]`.
    pub(crate) fn onnx<'a>(&self, energies: Wire<'a>) -> Wire<'a> {
        let sum = energies.sum(1);
        energies.largest(1).above(MARGIN * self.crystal_energy)
            | sum.above(MARGIN * self.event_energy)
            | (sum * sum).above((energies * energies).sum(1) * (MARGIN * self.crowding))
    }
}

impl From<[f32; 3]> for TrainingRange {
    fn from([crystal_energy, event_energy, crowding]: [f32; 3]) -> Self {
        Self { crystal_energy, event_energy, crowding }
    }
}

impl From<TrainingRange> for [f32; 3] {
    fn from(range: TrainingRange) -> Self {
        [range.crystal_energy, range.event_energy, range.crowding]
    }
}
