//! A tensor in training: its values and the optimiser's moments.

use caloscope_kernels::{Buffer, Update};

use super::Setup;
use crate::{Rule, Weights};

pub struct Parameter {
    /// Its place among the graph's tensors.
    pub tensor: usize,
    /// The values, and then the moments, of which those that are not kept are empty.
    pub copies: [Buffer; 3],
}

impl Parameter {
    pub fn new(setup: &Setup, tensor: usize) -> Self {
        Self::arranged(setup, tensor, |plain| plain.into())
    }

    pub fn arranged(setup: &Setup, tensor: usize, arrange: impl Fn(&[f32]) -> Buffer) -> Self {
        let copies = [Some(setup.weights), setup.moments.first(), setup.moments.get(1)];
        Self { tensor, copies: copies.map(|copy| copy.map(|weights| arrange(&weights.0[tensor])).unwrap_or_default()) }
    }

    pub fn values(&self) -> &[f32] {
        &self.copies[0]
    }

    pub fn update(&mut self, rule: Rule) -> Update<'_> {
        let [weights, first, second] = &mut self.copies;
        Update { rule, weights, moments: [first, second] }
    }

    pub fn store(&self, copy: usize, weights: &mut Weights) {
        weights.0[self.tensor].copy_from_slice(&self.copies[copy]);
    }
}
