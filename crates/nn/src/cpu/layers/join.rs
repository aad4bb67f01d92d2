//! Operations with several inputs.

use std::ops::Range;

use caloscope_kernels::elementwise::{for_rows, map};

use super::{BackwardPass, Layer, LayerSetup};
use crate::{Batch, InstructionSet};

pub struct Add {
    pub isa: InstructionSet,
}

impl Layer for Add {
    fn forward(&self, _: &Batch, inputs: &[&[f32]], output: &mut [f32]) {
        map(self.isa, output, [inputs[0], inputs[1]], |_, [a, b]| a + b);
    }

    fn backward(&mut self, BackwardPass { gradient, input_gradients, .. }: BackwardPass) {
        let mut input_gradients = input_gradients.iter_mut().flatten();
        let Some(first) = input_gradients.next() else { return };
        input_gradients.for_each(|second| map(self.isa, second, [gradient], |_, [dy]| dy));
        std::mem::swap(first, gradient);
    }
}

pub struct Multiply {
    pub isa: InstructionSet,
    pub channels: usize,
}

impl Multiply {
    fn weigh_rows(&self, values: &[f32], weights: &[f32], output: &mut [f32]) {
        for_rows(
            self.isa,
            output,
            self.channels,
            #[inline(always)]
            |row, output| {
                let weight = weights[row];
                output
                    .iter_mut()
                    .zip(&values[row * self.channels..])
                    .for_each(|(output, value)| *output = weight * value);
            },
        );
    }
}

impl Layer for Multiply {
    fn forward(&self, _: &Batch, inputs: &[&[f32]], output: &mut [f32]) {
        self.weigh_rows(inputs[0], inputs[1], output);
    }

    fn backward(&mut self, BackwardPass { inputs, gradient, input_gradients, .. }: BackwardPass) {
        if let Some(of_values) = &mut input_gradients[0] {
            self.weigh_rows(gradient, inputs[1], of_values);
        }
        if let Some(of_weights) = &mut input_gradients[1] {
            let rows = gradient.chunks(self.channels).zip(inputs[0].chunks(self.channels));
            for (of_weight, (gradient, values)) in of_weights.iter_mut().zip(rows) {
                *of_weight = gradient.iter().zip(values).map(|(gradient, value)| gradient * value).sum();
            }
        }
    }
}

/// Rows are joined in blocks this small, so that they stay in cache from one input to the next.
const ROWS_AT_ONCE: usize = 64;

pub struct Concat {
    isa: InstructionSet,
    /// Each input's channels among the output's.
    parts: Vec<Range<usize>>,
    channels: usize,
}

impl Concat {
    pub fn new(setup: &LayerSetup, number: usize) -> Self {
        let nodes = setup.graph.nodes();
        let mut channels = 0;
        let part = |&input: &usize| {
            channels += nodes[input].shape.channels;
            channels - nodes[input].shape.channels..channels
        };
        Self { isa: setup.isa, parts: nodes[number].inputs.iter().map(part).collect(), channels }
    }
}

impl Layer for Concat {
    fn forward(&self, _: &Batch, inputs: &[&[f32]], output: &mut [f32]) {
        for_rows(self.isa, output, ROWS_AT_ONCE * self.channels, |block, output| {
            for (input, part) in inputs.iter().zip(&self.parts) {
                let rows = output.chunks_exact_mut(self.channels);
                let input = &input[block * ROWS_AT_ONCE * part.len()..];
                // Features have one channel each, and calling a copy for each value would cost more than the next
                // layer.
                match part.len() {
                    1 => rows.zip(input).for_each(|(row, value)| row[part.start] = *value),
                    len => {
                        rows.zip(input.chunks(len)).for_each(|(row, values)| row[part.clone()].copy_from_slice(values))
                    }
                }
            }
        });
    }

    fn backward(&mut self, BackwardPass { gradient, input_gradients, .. }: BackwardPass) {
        for (input_gradient, part) in input_gradients.iter_mut().zip(&self.parts) {
            let Some(input_gradient) = input_gradient else { continue };
            for_rows(self.isa, input_gradient, part.len(), |row, input_gradient| {
                input_gradient.copy_from_slice(&gradient[row * self.channels..][part.clone()]);
            });
        }
    }
}
