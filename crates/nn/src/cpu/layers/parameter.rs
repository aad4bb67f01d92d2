//! A tensor in training: its values and the optimiser's moments.

use caloscope_kernels::{AlignedBuffer, Update};

use super::{LayerSetup, StatePart};
use crate::{UpdateRule, Weights};

pub struct Parameter {
    /// Its place among the graph's tensors.
    pub tensor: usize,
    pub values: AlignedBuffer,
    /// A moment that the optimiser does not keep is empty.
    pub moments: [AlignedBuffer; 2],
}

impl Parameter {
    pub fn new(setup: &LayerSetup, tensor: usize) -> Self {
        Self::arranged(setup, tensor, |plain| plain.into())
    }

    /// `arrange` puts the values, and each moment, in the order that a kernel reads.
    pub fn arranged(setup: &LayerSetup, tensor: usize, arrange: impl Fn(&[f32]) -> AlignedBuffer) -> Self {
        let arranged = |weights: &Weights| arrange(&weights.0[tensor]);
        let moments = [0, 1].map(|moment| setup.moments.get(moment).map(arranged).unwrap_or_default());
        Self { tensor, values: arranged(setup.weights), moments }
    }

    pub fn values(&self) -> &[f32] {
        &self.values
    }

    pub fn part(&self, part: StatePart) -> &[f32] {
        match part {
            StatePart::Weights => &self.values,
            StatePart::Moment(moment) => &self.moments[moment],
        }
    }

    pub fn update(&mut self, rule: UpdateRule) -> Update<'_> {
        let [first, second] = &mut self.moments;
        Update { rule, weights: &mut self.values, moments: [first, second] }
    }

    pub fn store(&self, part: StatePart, weights: &mut Weights) {
        weights.0[self.tensor].copy_from_slice(self.part(part));
    }
}
