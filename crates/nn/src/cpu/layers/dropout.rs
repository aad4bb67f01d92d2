//! Dropout in training. Its gradient is the same mask again.

use super::{BackwardPass, Layer, LayerSetup};
use crate::{Batch, Dropout, InstructionSet, Scope, Shape, dropout_at};

pub struct DropoutLayer {
    isa: InstructionSet,
    node: usize,
    shape: Shape,
    scope: Scope,
    mask: Dropout,
}

impl DropoutLayer {
    pub fn new(setup: &LayerSetup, node: usize, rate: f32, scope: Scope) -> Self {
        Self { isa: setup.isa, node, shape: setup.input_shape(node), scope, mask: dropout_at(node, rate, 0) }
    }
}

impl Layer for DropoutLayer {
    fn prepare(&mut self, _: &Batch, _: &[&[f32]], seed: u64) {
        self.mask = dropout_at(self.node, self.mask.rate, seed);
    }

    fn forward(&self, _: &Batch, inputs: &[&[f32]], output: &mut [f32]) {
        match (self.scope, self.shape) {
            (Scope::Channel, Shape { map: Some([rows, columns]), channels }) => {
                self.mask.drop_channels(self.isa, [rows * columns, channels], inputs[0], output);
            }
            _ => self.mask.drop_values(self.isa, inputs[0], output),
        }
    }

    fn backward(&mut self, BackwardPass { batch, gradient, input_gradients, .. }: BackwardPass) {
        input_gradients
            .iter_mut()
            .flatten()
            .for_each(|input_gradient| self.forward(batch, &[gradient], input_gradient));
    }
}
