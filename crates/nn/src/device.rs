//! What an executor offers, on whatever hardware.

use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::{Batch, Dropout, Graph, UpdateRule, Weights};

/// Hardware that can run a graph.
pub trait Device: Send + Sync {
    fn predictor(&self, graph: &Graph, weights: &Weights) -> Box<dyn Predictor>;

    /// `batch` is the usual number of events in a step.
    fn learner(&self, graph: &Graph, state: LearnerState, batch: usize) -> Box<dyn Learner>;

    /// Whether its driver silently drops terms of long sums, which gives large batches wrong gradients.
    fn truncates_long_sums(&self) -> bool {
        false
    }
}

/// A network with fixed weights: no dropout, and batch norms use their running statistics.
pub trait Predictor: Send + Sync {
    /// The outputs, with axes `[event, row, column, channel]`. An event's output does not depend on the other events.
    fn predict(&self, batch: &Batch) -> Vec<f32>;
}

/// A network in training.
pub trait Learner {
    /// Runs forward, lets `loss` turn the outputs into their gradient, and moves the weights by `rule`.
    /// `seed` decides dropout and the thinning of points.
    fn step(&mut self, batch: &Batch, seed: u64, rule: UpdateRule, loss: &mut dyn FnMut(&[f32], &mut [f32]));

    fn weights(&self) -> Weights;

    fn moments(&self) -> Vec<Weights>;
}

/// All that a learner needs to continue a training.
#[derive(Clone, Debug)]
pub struct LearnerState {
    pub weights: Weights,
    /// The optimiser's running moments of the gradient. There are as many as [`UpdateRule::moments`] says.
    pub moments: Vec<Weights>,
}

/// The dropout mask of a node in the training step with this seed. It is the same on every device.
pub fn dropout_at(node: usize, rate: f32, seed: u64) -> Dropout {
    Dropout { rate, seed: xxh3_64_with_seed(&(node as u64).to_le_bytes(), seed) as u32 }
}
