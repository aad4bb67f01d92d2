//! Convolution to so few channels that most of a vector would idle. The taps go into the lanes instead: each input
//! pixel is multiplied by all taps at once, and each output pixel then collects its products.

use rayon::prelude::*;

use super::{
    ConvShape, Finish, Method, direct::Direct, filters::Layout, gradient::Gradient, stencil::Link, stencil::Stencil,
};
use crate::{
    Buffer, Isa, Update,
    buffer::Scratch,
    reduction::{MAX_PARTS, share, sum_of_parts},
    vector::LANES,
};

pub fn suits(shape: &ConvShape) -> bool {
    shape.taps() > 1 && shape.taps() * shape.outputs <= LANES && shape.stride == 1
}

pub struct Narrow {
    isa: Isa,
    shape: ConvShape,
    /// From a pixel's inputs to its products, `[tap, output]`.
    dense: Direct,
    /// For each output value, the products that it sums. Missing ones point to a zero after the last product.
    terms: Vec<u32>,
}

impl Narrow {
    pub fn new(isa: Isa, shape: ConvShape) -> Self {
        let [sources, targets] = shape.pixels();
        let mut terms = vec![(sources * LANES) as u32; targets * shape.outputs * shape.taps()];
        for (value, terms) in terms.chunks_mut(shape.taps()).enumerate() {
            for (source, tap) in shape.reads(value / shape.outputs) {
                terms[tap] = (source * LANES + tap * shape.outputs + value % shape.outputs) as u32;
            }
        }
        Self { isa, shape, dense: Direct::new(isa, ConvShape::dense(shape.inputs, LANES)), terms }
    }

    /// The values in an event's input, products and output.
    fn lens(&self) -> [usize; 3] {
        let [sources, targets] = self.shape.pixels();
        [sources * self.shape.inputs, sources * LANES, targets * self.shape.outputs]
    }

    /// Where each weight is among the weights, and in the filter.
    fn places(&self) -> impl Iterator<Item = (usize, usize)> {
        let ConvShape { inputs, outputs, .. } = self.shape;
        (0..self.shape.taps() * inputs).flat_map(move |row| {
            (0..outputs)
                .map(move |output| (row * LANES + output, row % inputs * LANES + row / inputs * outputs + output))
        })
    }

    fn product_gradient(&self, output_gradient: &[f32]) -> Scratch {
        let mut products = Scratch::new(self.lens()[1] + 1);
        products.fill(0.0);
        let sums = &mut products[..];
        for (terms, gradient) in self.terms.chunks(self.shape.taps()).zip(output_gradient) {
            terms.iter().for_each(|&term| sums[term as usize] += gradient);
        }
        products
    }
}

impl Method for Narrow {
    fn derive(&self, weights: &[f32], filter: &mut Buffer) -> bool {
        filter.resize(self.shape.inputs * LANES);
        filter.fill(0.0);
        self.places().for_each(|(weight, place)| filter[place] = weights[weight]);
        true
    }

    fn forward(&self, filter: &[f32], input: &[f32], finish: Finish, output: &mut [f32]) {
        let [inputs, len, outputs] = self.lens();
        output.par_chunks_mut(outputs).zip(input.par_chunks(inputs)).for_each(|(output, input)| {
            let mut products = Scratch::new(len + 1);
            let products = &mut products[..];
            products[len] = 0.0;
            self.dense.forward(filter, input, Finish::default(), &mut products[..len]);
            let channels = (0..self.shape.outputs).cycle();
            for ((output, terms), channel) in output.iter_mut().zip(self.terms.chunks(self.shape.taps())).zip(channels)
            {
                let bias = finish.bias.get(channel).copied().unwrap_or(0.0);
                let sum = terms.iter().fold(bias, |sum, &term| sum + products[term as usize]);
                *output = if finish.relu && sum < 0.0 { 0.0 } else { sum };
            }
        });
    }

    fn input_gradient(&self, filter: &[f32], output_gradient: &[f32], input_gradient: &mut [f32]) {
        let [inputs, len, outputs] = self.lens();
        input_gradient.par_chunks_mut(inputs).zip(output_gradient.par_chunks(outputs)).for_each(|(to, from)| {
            self.dense.input_gradient(filter, &self.product_gradient(from)[..len], to);
        });
    }

    fn learn(&self, input: &[f32], output_gradient: &[f32], update: Update) {
        let (isa, [inputs, len, outputs]) = (self.isa, self.lens());
        let layout = Layout { filters: 1, depth: self.shape.inputs, width: LANES };
        let stencil = &Stencil::new([1, 1], 1, &[Link { target: 0, source: 0, filter: 0 }]);
        let sums = sum_of_parts(isa, MAX_PARTS, layout.len(), |part, sums| {
            for event in share(input.len() / inputs, part, MAX_PARTS) {
                let products = self.product_gradient(&output_gradient[event * outputs..][..outputs]);
                let source = &input[event * inputs..][..inputs];
                Gradient { isa, stencil, layout, source, target_gradient: &products[..len] }.add_all(sums);
            }
        });
        let mut gradient = vec![0.0; update.weights.len()];
        self.places().for_each(|(weight, place)| gradient[weight] = sums[place]);
        update.step(isa, &gradient);
    }
}
