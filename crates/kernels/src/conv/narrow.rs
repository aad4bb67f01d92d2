//! Convolution to so few channels that most of a vector would idle. The taps go into the lanes instead: each input
//! pixel is multiplied by all taps at once, and each output pixel then collects its products.

use rayon::prelude::*;

use super::{
    BiasAndRelu, ConvAlgorithm, ConvShape, direct::Direct, filters::FilterLayout, gradient::FilterGradient,
    stencil::Link, stencil::Stencil,
};
use crate::{
    AlignedBuffer, InstructionSet, Update,
    buffer::Scratch,
    reduction::{MAX_PARTS, part_range, sum_of_parts},
    vector::LANES,
};

pub fn suits(shape: &ConvShape) -> bool {
    shape.taps() > 1 && shape.taps() * shape.outputs <= LANES && shape.stride == 1
}

pub struct Narrow {
    isa: InstructionSet,
    shape: ConvShape,
    /// Takes a pixel's input channels to its products, which have axes `[tap, output]`.
    dense: Direct,
    /// `[pixel, output, tap]`: the indices of the products to sum. A tap on padding points to a zero after the last
    /// product.
    terms: Vec<u32>,
}

impl Narrow {
    pub fn new(isa: InstructionSet, shape: ConvShape) -> Self {
        let [sources, targets] = shape.pixels();
        let mut terms = vec![(sources * LANES) as u32; targets * shape.outputs * shape.taps()];
        for (value, terms) in terms.chunks_mut(shape.taps()).enumerate() {
            for (source, tap) in shape.reads(value / shape.outputs) {
                terms[tap] = (source * LANES + tap * shape.outputs + value % shape.outputs) as u32;
            }
        }
        Self { isa, shape, dense: Direct::new(isa, ConvShape::dense(shape.inputs, LANES)), terms }
    }

    /// The number of floats in an event's input, in its products and in its output.
    fn event_lens(&self) -> [usize; 3] {
        let [sources, targets] = self.shape.pixels();
        [sources * self.shape.inputs, sources * LANES, targets * self.shape.outputs]
    }

    /// Each weight's index among the weights, and its index in the filter.
    fn weight_indices(&self) -> impl Iterator<Item = (usize, usize)> {
        let ConvShape { inputs, outputs, .. } = self.shape;
        (0..self.shape.taps() * inputs).flat_map(move |row| {
            (0..outputs)
                .map(move |output| (row * LANES + output, row % inputs * LANES + row / inputs * outputs + output))
        })
    }

    fn product_gradient(&self, output_gradient: &[f32]) -> Scratch {
        let mut products = Scratch::new(self.event_lens()[1] + 1);
        products.fill(0.0);
        let sums = &mut products[..];
        for (terms, gradient) in self.terms.chunks(self.shape.taps()).zip(output_gradient) {
            terms.iter().for_each(|&term| sums[term as usize] += gradient);
        }
        products
    }
}

impl ConvAlgorithm for Narrow {
    fn derive(&self, weights: &[f32], filter: &mut AlignedBuffer) -> bool {
        filter.resize(self.shape.inputs * LANES);
        filter.fill(0.0);
        self.weight_indices().for_each(|(weight, in_filter)| filter[in_filter] = weights[weight]);
        true
    }

    fn forward(&self, filter: &[f32], input: &[f32], bias_and_relu: BiasAndRelu, output: &mut [f32]) {
        let [input_len, products_len, output_len] = self.event_lens();
        output.par_chunks_mut(output_len).zip(input.par_chunks(input_len)).for_each(|(output, input)| {
            let mut products = Scratch::new(products_len + 1);
            let products = &mut products[..];
            products[products_len] = 0.0;
            self.dense.forward(filter, input, BiasAndRelu::default(), &mut products[..products_len]);
            let channels = (0..self.shape.outputs).cycle();
            for ((output, terms), channel) in output.iter_mut().zip(self.terms.chunks(self.shape.taps())).zip(channels)
            {
                let bias = bias_and_relu.bias.get(channel).copied().unwrap_or(0.0);
                let sum = terms.iter().fold(bias, |sum, &term| sum + products[term as usize]);
                *output = if bias_and_relu.relu && sum < 0.0 { 0.0 } else { sum };
            }
        });
    }

    fn input_gradient(&self, filter: &[f32], output_gradient: &[f32], input_gradient: &mut [f32]) {
        let [input_len, products_len, output_len] = self.event_lens();
        input_gradient.par_chunks_mut(input_len).zip(output_gradient.par_chunks(output_len)).for_each(|(to, from)| {
            self.dense.input_gradient(filter, &self.product_gradient(from)[..products_len], to);
        });
    }

    fn learn(&self, input: &[f32], output_gradient: &[f32], update: Update) {
        let isa = self.isa;
        let [input_len, products_len, output_len] = self.event_lens();
        let layout = FilterLayout { filters: 1, input_channels: self.shape.inputs, output_channels: LANES };
        let stencil = &Stencil::new([1, 1], 1, &[Link { target: 0, source: 0, filter: 0 }]);
        let sums = sum_of_parts(isa, MAX_PARTS, layout.len(), |part, sums| {
            for event in part_range(input.len() / input_len, part, MAX_PARTS) {
                let products = self.product_gradient(&output_gradient[event * output_len..][..output_len]);
                let source = &input[event * input_len..][..input_len];
                FilterGradient { isa, stencil, layout, source, target_gradient: &products[..products_len] }
                    .add_all(sums);
            }
        });
        let mut gradient = vec![0.0; update.weights.len()];
        self.weight_indices().for_each(|(weight, in_filter)| gradient[weight] = sums[in_filter]);
        update.step(isa, &gradient);
    }
}
