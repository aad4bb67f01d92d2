//! Our own output. Each quarter of a crystal is a slot for one photon: the probability that it holds one, the offset to
//! that photon, its energy, and the errors of both.
//!
//! Training gives each photon to one slot alone, so two photons in one crystal are two slots. A cluster's score comes
//! from the probabilities around it, and its energy is its share of the crystals around it, with a small correction.

mod assignment;
mod loss;
mod onnx;
pub mod scores;

use caloscope_core::{Cell, Grid, Photon};
use caloscope_nn::onnx::Wire;
pub use loss::huber;
use scores::{MIN_PROBABILITY, scores};
use serde::{Deserialize, Serialize};

use super::{Decode, ENERGY_UNIT};
use crate::{
    Cluster, FaceMap,
    crystals::Crystals,
    map::FaceBins,
    sharing::{share, total},
    signal::Part,
};

/// Slots along a crystal's side.
const SLOTS_PER_SIDE: usize = 2;

// These constants are indices among a slot's outputs.
/// The logit of the probability that the slot holds a photon.
const LOGIT: usize = 0;
/// The offsets in x and y from the slot's centre, in slots.
const OFFSETS: usize = 1;
/// The square root of the estimated energy, which decides the cluster's share of each crystal.
const SQRT_ENERGY: usize = 3;
/// The correction to the energy that the cluster gets from that sharing.
const CORRECTION: usize = 4;
/// The errors of x, y and the energy.
const ERRORS: usize = 5;
const OUTPUTS_PER_SLOT: usize = 8;
/// The outputs of all slots of a crystal.
pub const SLOT_CHANNELS: usize = SLOTS_PER_SIDE * SLOTS_PER_SIDE * OUTPUTS_PER_SLOT;

/// Added to the logit, so that an untrained network already expects most slots to be empty.
const LOGIT_BIAS: f32 = -4.5;
/// Training measures the clusters above this score, whatever the cut.
const TRAINING_SCORE_CUT: f32 = 0.5;
/// The root of the least estimated energy, in [`ENERGY_UNIT`]s.
const MIN_SQRT_ENERGY: f32 = 0.1;
/// The correction is exp(this × output), so that the network's own jitter does not spoil a lone photon's energy.
const CORRECTION_SCALE: f32 = 0.1;
/// The exponents of the correction and of the errors are cut off here, so that a wild output stays finite.
const MAX_LOG_CORRECTION: f32 = 3.0;
const MAX_LOG_ERROR: f32 = 15.0;
/// In slots. Clusters stay this far inside the face, so that each lies in a crystal.
const FACE_MARGIN: f32 = 1e-3;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct SlotDecoder {
    /// The least score of a cluster.
    pub cut: f32,
    /// Its least energy, in MeV.
    #[serde(default)]
    pub min_energy: f32,
}

/// The network's output for one event.
struct SlotOutputs<'a> {
    slots: FaceBins,
    output: &'a [f32],
}

/// The slots above the cut, each with its cluster and that cluster's parts of the crystals.
struct FoundSlots {
    slots: Vec<usize>,
    clusters: Vec<Cluster>,
    parts: Vec<Vec<Part>>,
}

/// An error is `minimum` × (1 + exp(output + `offset`)).
#[derive(Clone, Copy)]
struct ErrorScale {
    minimum: f32,
    offset: f32,
}

pub fn sigmoid(logit: f32) -> f32 {
    1.0 / (1.0 + (-logit).exp())
}

impl<'a> SlotOutputs<'a> {
    fn new(grid: Grid, output: &'a [f32]) -> Self {
        Self { slots: FaceBins::new(grid, SLOTS_PER_SIDE), output }
    }

    /// Where a slot's outputs start: a crystal's channels hold its slots, row by row.
    fn first_output(&self, slot: usize) -> usize {
        let row = slot / self.slots.columns;
        let column = slot % self.slots.columns;
        let crystal = row / SLOTS_PER_SIDE * (self.slots.columns / SLOTS_PER_SIDE) + column / SLOTS_PER_SIDE;
        (crystal * SLOTS_PER_SIDE * SLOTS_PER_SIDE + row % SLOTS_PER_SIDE * SLOTS_PER_SIDE + column % SLOTS_PER_SIDE)
            * OUTPUTS_PER_SLOT
    }

    fn outputs_of(&self, slot: usize) -> &[f32] {
        &self.output[self.first_output(slot)..][..OUTPUTS_PER_SLOT]
    }

    fn logit(&self, slot: usize) -> f32 {
        self.outputs_of(slot)[LOGIT] + LOGIT_BIAS
    }

    /// The scales of the errors of x, y and the energy.
    fn error_scales(&self) -> [ErrorScale; 3] {
        let position = ErrorScale { minimum: self.slots.side / 20.0, offset: 2.0 };
        [position, position, ErrorScale { minimum: ENERGY_UNIT / 500.0, offset: 4.5 }]
    }

    /// A slot's cluster before scoring and sharing: it has the slot's own probability, and the network's estimate of
    /// the energy.
    fn estimate(&self, slot: usize) -> Cluster {
        let centre = self.slots.centre(slot);
        let output = self.outputs_of(slot);
        let scales = self.error_scales();
        let [x, y] = [0, 1].map(|axis| {
            let half = ([self.slots.columns, self.slots.rows][axis] as f32 / 2.0 - FACE_MARGIN) * self.slots.side;
            (centre[axis] + output[OFFSETS + axis] * self.slots.side).clamp(-half, half)
        });
        let errors = [0, 1, 2].map(|quantity| {
            let ErrorScale { minimum, offset } = scales[quantity];
            minimum * (1.0 + (output[ERRORS + quantity] + offset).min(MAX_LOG_ERROR).exp())
        });
        let energy = output[SQRT_ENERGY].max(MIN_SQRT_ENERGY).powi(2) * ENERGY_UNIT;
        Cluster { score: Some(sigmoid(self.logit(slot))), errors: Some(errors), ..Cluster::new(x, y, energy) }
    }

    /// Scores the likely slots, and shares the crystals among those above the cut.
    fn decode(&self, crystals: &Crystals, cut: f32) -> FoundSlots {
        let floor = (MIN_PROBABILITY / (1.0 - MIN_PROBABILITY)).ln();
        let slots: Vec<usize> = (0..self.slots.count()).filter(|&slot| self.logit(slot) > floor).collect();
        let candidates: Vec<Cluster> = slots.iter().map(|&slot| self.estimate(slot)).collect();
        let scored = scores(&candidates, crystals.bins.side, 0.0).into_iter().zip(slots).zip(candidates);
        let (slots, mut clusters): (Vec<usize>, Vec<Cluster>) = scored
            .filter(|&((score, _), _)| score > cut)
            .map(|((score, slot), cluster)| (slot, Cluster { score: Some(score), ..cluster }))
            .unzip();
        let parts = share(crystals, &clusters);
        for ((cluster, parts), &slot) in clusters.iter_mut().zip(&parts).zip(&slots) {
            cluster.energy =
                total(parts) * (CORRECTION_SCALE * self.outputs_of(slot)[CORRECTION]).min(MAX_LOG_CORRECTION).exp();
        }
        FoundSlots { slots, clusters, parts }
    }
}

impl Decode for SlotDecoder {
    fn shape(&self, grid: Grid) -> [usize; 3] {
        [grid.rows, grid.columns, SLOT_CHANNELS]
    }

    fn loss(&self, grid: Grid, (cells, photons): (&[Cell], &[Photon]), output: &[f32], gradient: &mut [f32]) -> f64 {
        let slot_outputs = SlotOutputs::new(grid, output);
        gradient.fill(0.0);
        let crystals = Crystals::new(grid, cells.iter().copied());
        let found = slot_outputs.decode(&crystals, TRAINING_SCORE_CUT);
        slot_outputs.detection_loss(photons, gradient)
            + slot_outputs.measurement_loss(&crystals, &found, photons, gradient)
    }

    fn clusters(&self, grid: Grid, cells: &[Cell], output: &[f32]) -> Vec<Cluster> {
        let found = SlotOutputs::new(grid, output).decode(&Crystals::new(grid, cells.iter().copied()), self.cut);
        found.clusters.into_iter().filter(|cluster| cluster.energy > self.min_energy).collect()
    }

    fn output_map(&self, grid: Grid, output: &[f32]) -> FaceMap {
        let slot_outputs = SlotOutputs::new(grid, output);
        slot_outputs
            .slots
            .map((0..slot_outputs.slots.count()).map(|slot| sigmoid(slot_outputs.logit(slot))).collect(), "Probability")
    }

    fn onnx<'a>(&self, grid: Grid, image: Wire<'a>, output: Wire<'a>) -> Vec<Wire<'a>> {
        let mut quantities = onnx::quantities(grid, self.cut, image, output);
        quantities[2] = quantities[2].above(self.min_energy).choose(quantities[2], 0.0);
        quantities
    }
}
