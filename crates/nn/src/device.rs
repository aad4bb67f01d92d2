//! What an executor offers, on whatever hardware.

use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::{Batch, Dropout, Graph, MultiplyAdds, Precision, UpdateRule, Weights};

/// Hardware that can run a graph.
pub trait Device: Send + Sync {
    fn predictor(&self, graph: &Graph, weights: &Weights) -> Box<dyn Predictor>;

    /// `batch` is the usual number of events in a step. `precision` is that of the products' factors: weights, sums and
    /// all else are f32.
    fn learner(&self, graph: &Graph, state: LearnerState, batch: usize, precision: Precision) -> Box<dyn Learner>;

    /// bf16 where it has instructions for that, and otherwise f32.
    fn fastest_precision(&self) -> Precision {
        Precision::F32
    }

    /// Keeps this thread busy with nothing but multiply-adds for about a millisecond, and returns their number. It is
    /// `None` where the device's peak cannot be measured so.
    fn multiply_add_loop(&self, _precision: Precision) -> Option<u64> {
        None
    }

    /// Whether its driver silently drops terms of long sums, which gives large batches wrong gradients.
    fn truncates_long_sums(&self) -> bool {
        false
    }
}

/// A network with fixed weights: no dropout, and batch norms use their running statistics.
pub trait Predictor: Send + Sync {
    /// The outputs, with axes `[event, row, column, channel]`. An event's output does not depend on the other events.
    fn predict(&self, batch: &Batch) -> Vec<f32>;

    /// Those in the matrix products and the searches for neighbours of [`Self::predict`], if the device can count them.
    fn multiply_adds(&self, _batch: &Batch) -> Option<MultiplyAdds> {
        None
    }
}

/// A network in training.
pub trait Learner {
    /// Runs forward, lets `loss` turn the outputs into their gradient, and moves the weights by `rule`.
    /// `seed` decides dropout and the thinning of points.
    fn step(&mut self, batch: &Batch, seed: u64, rule: UpdateRule, loss: &mut dyn FnMut(&[f32], &mut [f32]));

    fn weights(&self) -> Weights;

    fn moments(&self) -> Vec<Weights>;

    /// As [`Predictor::multiply_adds`], for a whole step.
    fn multiply_adds(&self, _batch: &Batch) -> Option<MultiplyAdds> {
        None
    }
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
