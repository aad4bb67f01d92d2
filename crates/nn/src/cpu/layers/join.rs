//! Operations with several inputs.

use std::ops::Range;

use caloscope_kernels::elementwise::{for_rows, map};

use super::{Backward, Layer, Setup};
use crate::{Batch, Isa};

pub struct Add(pub Isa);

impl Layer for Add {
    fn forward(&self, _: &Batch, inputs: &[&[f32]], output: &mut [f32]) {
        map(self.0, output, [inputs[0], inputs[1]], |_, [a, b]| a + b);
    }

    fn backward(&mut self, Backward { gradient, to_inputs, .. }: Backward) {
        let mut to_inputs = to_inputs.iter_mut().flatten();
        let Some(first) = to_inputs.next() else { return };
        to_inputs.for_each(|second| map(self.0, second, [gradient], |_, [dy]| dy));
        std::mem::swap(first, gradient);
    }
}

/// So few that they stay in the cache from one input to the next.
const ROWS_AT_ONCE: usize = 64;

pub struct Concat {
    isa: Isa,
    /// Each input's channels among the output's.
    parts: Vec<Range<usize>>,
    channels: usize,
}

impl Concat {
    pub fn new(setup: &Setup, number: usize) -> Self {
        let (nodes, mut channels) = (setup.graph.nodes(), 0);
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
                let (rows, input) =
                    (output.chunks_exact_mut(self.channels), &input[block * ROWS_AT_ONCE * part.len()..]);
                // Features come one at a time, and a call to copy each would cost more than the layer after them.
                match part.len() {
                    1 => rows.zip(input).for_each(|(row, value)| row[part.start] = *value),
                    len => {
                        rows.zip(input.chunks(len)).for_each(|(row, values)| row[part.clone()].copy_from_slice(values))
                    }
                }
            }
        });
    }

    fn backward(&mut self, Backward { gradient, to_inputs, .. }: Backward) {
        for (to_input, part) in to_inputs.iter_mut().zip(&self.parts) {
            let Some(to_input) = to_input else { continue };
            for_rows(self.isa, to_input, part.len(), |row, to_input| {
                to_input.copy_from_slice(&gradient[row * self.channels..][part.clone()]);
            });
        }
    }
}
