//! Our own output. Each quarter of a crystal is a slot for one photon: the chance that it holds one, the way to that
//! photon, its energy, and the errors of both.
//!
//! Training gives each photon to one slot alone, so two photons in one crystal are two slots. A cluster's score comes
//! from the chances around it, and its energy is its share of the crystals around it, with a small correction.

mod assignment;
mod loss;
mod onnx;
mod scores;

use caloscope_core::{Cell, Grid, Photon};
use caloscope_nn::onnx::Wire;
use scores::{LEAST_CHANCE, scores};
use serde::{Deserialize, Serialize};

use super::{Code, ENERGY_UNIT};
use crate::{
    Cluster, Map,
    crystals::{Crystals, Part},
    map::Bins,
    sharing::{share, total},
};

/// Slots along a crystal's side.
const FINE: usize = 2;

/// A slot's outputs: its logit, the offsets in x and y in slots, the root of its estimated energy, the correction of its
/// shared energy, and the errors of x, y and the energy.
const LOGIT: usize = 0;
const OFFSETS: usize = 1;
const ROOT: usize = 3;
const CORRECTION: usize = 4;
const ERRORS: usize = 5;
pub const OUTPUTS: usize = 8;

/// Added to the logit, so that an untrained network already expects most slots to be empty.
const PRIOR: f32 = -4.5;
/// Training measures the clusters above this score, whatever the cut.
const MEASURED_ABOVE: f32 = 0.5;
const LEAST_ROOT: f32 = 0.1;
/// The correction is exp(this × output), so that the network's own jitter does not spoil a lone photon's energy.
const CORRECTION_SCALE: f32 = 0.1;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Slots {
    /// The least score of a cluster.
    pub cut: f32,
}

/// One event's output.
struct Answer<'a> {
    slots: Bins,
    output: &'a [f32],
}

/// The slots above the cut.
struct Reading {
    slots: Vec<usize>,
    clusters: Vec<Cluster>,
    parts: Vec<Vec<Part>>,
}

fn sigmoid(logit: f32) -> f32 {
    1.0 / (1.0 + (-logit).exp())
}

impl<'a> Answer<'a> {
    fn new(grid: Grid, output: &'a [f32]) -> Self {
        Self { slots: Bins::new(grid, FINE), output }
    }

    /// Where a slot's outputs start: a crystal's channels hold its slots, row by row.
    fn start(&self, slot: usize) -> usize {
        let (row, column) = (slot / self.slots.columns, slot % self.slots.columns);
        let crystal = row / FINE * (self.slots.columns / FINE) + column / FINE;
        (crystal * FINE * FINE + row % FINE * FINE + column % FINE) * OUTPUTS
    }

    fn of(&self, slot: usize) -> &[f32] {
        &self.output[self.start(slot)..][..OUTPUTS]
    }

    fn logit(&self, slot: usize) -> f32 {
        self.of(slot)[LOGIT] + PRIOR
    }

    /// The least errors of x, y and the energy, each with what is added to its output.
    fn error_scales(&self) -> [(f32, f32); 3] {
        [(self.slots.side / 20.0, 2.0), (self.slots.side / 20.0, 2.0), (ENERGY_UNIT / 500.0, 4.5)]
    }

    /// With the slot's own chance, and the network's own estimate of the energy.
    fn estimate(&self, slot: usize) -> Cluster {
        let (centre, output, scales) = (self.slots.centre(slot), self.of(slot), self.error_scales());
        let [x, y] = [0, 1].map(|axis| {
            // Just inside the face.
            let half = ([self.slots.columns, self.slots.rows][axis] as f32 / 2.0 - 1e-3) * self.slots.side;
            (centre[axis] + output[OFFSETS + axis] * self.slots.side).clamp(-half, half)
        });
        let errors = [0, 1, 2].map(|at| scales[at].0 * (1.0 + (output[ERRORS + at] + scales[at].1).min(15.0).exp()));
        let energy = output[ROOT].max(LEAST_ROOT).powi(2) * ENERGY_UNIT;
        Cluster { x, y, energy, score: Some(sigmoid(self.logit(slot))), errors: Some(errors) }
    }

    fn read(&self, crystals: &Crystals, cut: f32) -> Reading {
        let floor = (LEAST_CHANCE / (1.0 - LEAST_CHANCE)).ln();
        let slots: Vec<usize> = (0..self.slots.count()).filter(|&slot| self.logit(slot) > floor).collect();
        let candidates: Vec<Cluster> = slots.iter().map(|&slot| self.estimate(slot)).collect();
        let scored = scores(&candidates, crystals.bins.side).into_iter().zip(slots).zip(candidates);
        let (slots, mut clusters): (Vec<usize>, Vec<Cluster>) = scored
            .filter(|&((score, _), _)| score > cut)
            .map(|((score, slot), cluster)| (slot, Cluster { score: Some(score), ..cluster }))
            .unzip();
        let parts = share(crystals, &clusters);
        for ((cluster, parts), &slot) in clusters.iter_mut().zip(&parts).zip(&slots) {
            cluster.energy = total(parts) * (CORRECTION_SCALE * self.of(slot)[CORRECTION]).min(3.0).exp();
        }
        Reading { slots, clusters, parts }
    }
}

impl Code for Slots {
    fn shape(&self, grid: Grid) -> [usize; 3] {
        [grid.rows, grid.columns, FINE * FINE * OUTPUTS]
    }

    fn loss(&self, grid: Grid, (cells, photons): (&[Cell], &[Photon]), output: &[f32], gradient: &mut [f32]) -> f64 {
        let answer = Answer::new(grid, output);
        gradient.fill(0.0);
        let crystals = Crystals::new(grid, cells.iter().copied());
        let reading = answer.read(&crystals, MEASURED_ABOVE);
        answer.finding_loss(photons, gradient) + answer.measuring_loss(&crystals, &reading, photons, gradient)
    }

    fn clusters(&self, grid: Grid, cells: &[Cell], output: &[f32]) -> Vec<Cluster> {
        let reading = Answer::new(grid, output).read(&Crystals::new(grid, cells.iter().copied()), self.cut);
        reading.clusters.into_iter().filter(|cluster| cluster.energy > 0.0).collect()
    }

    fn picture(&self, grid: Grid, output: &[f32]) -> Map {
        let answer = Answer::new(grid, output);
        answer.slots.map((0..answer.slots.count()).map(|slot| sigmoid(answer.logit(slot))).collect(), "Chance")
    }

    fn onnx<'a>(&self, grid: Grid, image: Wire<'a>, output: Wire<'a>) -> Vec<Wire<'a>> {
        onnx::quantities(grid, self.cut, image, output)
    }
}
