//! Convolution to so few channels that most of a vector would idle. The lanes hold an input pixel's footprint instead:
//! all the outputs that it reaches. Each output then collects its products from the pixels around it.

use rayon::prelude::*;

use super::{
    BiasAndRelu, ConvAlgorithm, ConvShape,
    direct::Direct,
    filters::FilterLayout,
    gradient::{FilterGradient, Upcoming},
    stencil::Link,
    stencil::Stencil,
};
use crate::{
    AlignedBuffer, Arithmetic, InstructionSet, Precisions, Update,
    buffer::Scratch,
    reduction::{MAX_PARTS, part_range, sum_of_parts},
    vector::LANES,
};

/// The rows and columns of output pixels that one input pixel reaches.
fn footprint(shape: &ConvShape) -> [usize; 2] {
    shape.kernel.map(|taps| taps + shape.upsample - 1)
}

/// The lanes that are in use, with axes `[footprint's row, footprint's column, output]`.
fn lanes(shape: &ConvShape) -> usize {
    footprint(shape).iter().product::<usize>() * shape.outputs
}

pub fn suits(shape: &ConvShape) -> bool {
    shape.taps() > 1 && lanes(shape) <= LANES && shape.stride == 1
}

pub struct Narrow {
    isa: InstructionSet,
    shape: ConvShape,
    /// Takes a pixel's input channels to its products.
    dense: Direct,
    /// `[input pixel, lane]`: the output that each product goes to. One that goes nowhere points beyond the last output.
    outputs_of_products: Vec<u32>,
    /// `[term, output]`: the products that each output sums. Spare terms point to a zero after the last product.
    terms: Vec<u32>,
}

impl Narrow {
    pub fn new(isa: InstructionSet, shape: ConvShape) -> Self {
        let [sources, targets] = shape.pixels();
        let output_size = shape.output_size();
        let columns = footprint(&shape)[1];
        let output_of = |product: usize| {
            let source = product / LANES;
            let lane = Some(product % LANES).filter(|&lane| lane < lanes(&shape))?;
            let along = |axis: usize, source: usize, place: usize| {
                let target =
                    (source * shape.upsample + shape.padding[axis] + place + 1).checked_sub(shape.kernel[axis]);
                target.filter(|&target| target < output_size[axis])
            };
            let row = along(0, source / shape.size[1], lane / shape.outputs / columns)?;
            let column = along(1, source % shape.size[1], lane / shape.outputs % columns)?;
            Some((row * output_size[1] + column) * shape.outputs + lane % shape.outputs)
        };
        let output_len = targets * shape.outputs;
        let outputs_of_products = (0..sources * LANES).map(|product| output_of(product).unwrap_or(output_len) as u32);
        let most_terms: usize = footprint(&shape).iter().map(|side| side.div_ceil(shape.upsample)).product();
        let mut terms = vec![(sources * LANES) as u32; most_terms * output_len];
        let mut terms_so_far = vec![0; output_len];
        for (product, output) in (0..sources * LANES).filter_map(|product| Some((product, output_of(product)?))) {
            terms[terms_so_far[output] * output_len + output] = product as u32;
            terms_so_far[output] += 1;
        }
        let dense = Direct::new(isa, ConvShape::dense(shape.inputs, LANES), Precisions::F32);
        Self { isa, shape, dense, outputs_of_products: outputs_of_products.collect(), terms }
    }

    /// The number of floats in an event's input, in its products and in its output.
    fn event_lens(&self) -> [usize; 3] {
        let [sources, targets] = self.shape.pixels();
        [sources * self.shape.inputs, sources * LANES, targets * self.shape.outputs]
    }

    /// Each weight's index among the weights, with each index in the filter that it is a term of. There is one for each
    /// copy that upsampling makes of a pixel.
    fn weight_indices(&self) -> impl Iterator<Item = (usize, usize)> {
        let ConvShape { inputs, outputs, kernel, upsample, .. } = self.shape;
        let columns = footprint(&self.shape)[1];
        let place = move |tap: usize, copy: usize| {
            (copy / upsample + kernel[0] - 1 - tap / kernel[1]) * columns + copy % upsample + kernel[1]
                - 1
                - tap % kernel[1]
        };
        (0..self.shape.taps() * inputs).flat_map(move |row| {
            (0..upsample * upsample * outputs).map(move |term| {
                let output = term % outputs;
                (row * LANES + output, row % inputs * LANES + place(row / inputs, term / outputs) * outputs + output)
            })
        })
    }

    fn product_gradient(&self, output_gradient: &[f32]) -> Scratch {
        let mut products = Scratch::new(self.outputs_of_products.len());
        for (product, &output) in products.iter_mut().zip(&self.outputs_of_products) {
            *product = output_gradient.get(output as usize).copied().unwrap_or(0.0);
        }
        products
    }
}

impl ConvAlgorithm for Narrow {
    fn derive(&self, weights: &[f32], filter: &mut AlignedBuffer) {
        filter.resize(self.shape.inputs * LANES);
        filter.fill(0.0);
        self.weight_indices().for_each(|(weight, in_filter)| filter[in_filter] += weights[weight]);
    }

    fn forward(&self, filter: &[f32], input: &[f32], bias_and_relu: BiasAndRelu, output: &mut [f32]) {
        let [input_len, products_len, output_len] = self.event_lens();
        output.par_chunks_mut(output_len).zip(input.par_chunks(input_len)).for_each(|(output, input)| {
            let mut products = Scratch::new(products_len + 1);
            let products = &mut products[..];
            products[products_len] = 0.0;
            self.dense.forward(filter, input, BiasAndRelu::default(), &mut products[..products_len]);
            let biases = (0..self.shape.outputs).map(|channel| bias_and_relu.bias.get(channel).copied().unwrap_or(0.0));
            output.iter_mut().zip(biases.cycle()).for_each(|(output, bias)| *output = bias);
            for terms in self.terms.chunks(output_len) {
                output.iter_mut().zip(terms).for_each(|(output, &term)| *output += products[term as usize]);
            }
            if bias_and_relu.relu {
                output.iter_mut().for_each(|output| *output = if *output < 0.0 { 0.0 } else { *output });
            }
        });
    }

    fn input_gradient(&self, filter: &[f32], output_gradient: &[f32], input_gradient: &mut [f32]) {
        let [input_len, _, output_len] = self.event_lens();
        input_gradient.par_chunks_mut(input_len).zip(output_gradient.par_chunks(output_len)).for_each(|(to, from)| {
            self.dense.input_gradient(filter, &self.product_gradient(from), to);
        });
    }

    fn learn(&self, input: &[f32], output_gradient: &[f32], mut update: Update, filter: &mut AlignedBuffer) {
        let isa = self.isa;
        let [input_len, _, output_len] = self.event_lens();
        let layout = FilterLayout { filters: 1, input_channels: self.shape.inputs, output_channels: LANES };
        let stencil = &Stencil::new([1, 1], 1, &[Link { target: 0, source: 0, filter: 0 }]);
        let sums = sum_of_parts(isa, MAX_PARTS, layout.len(), |part, sums| {
            for event in part_range(input.len() / input_len, part, MAX_PARTS) {
                let products = self.product_gradient(&output_gradient[event * output_len..][..output_len]);
                let source = &input[event * input_len..][..input_len];
                let upcoming =
                    Upcoming([&input[(event + 1) * input_len..], &output_gradient[(event + 1) * output_len..]]);
                FilterGradient {
                    arithmetic: Arithmetic::f32(isa),
                    stencil,
                    layout,
                    source,
                    target_gradient: &products,
                }
                .add_all(upcoming, sums);
            }
        });
        let mut gradient = vec![0.0; update.weights.len()];
        self.weight_indices().for_each(|(weight, in_filter)| gradient[weight] += sums[in_filter]);
        update.apply(isa, &gradient);
        self.derive(update.weights, filter);
    }

    fn multiplications(&self) -> usize {
        self.event_lens()[0] * lanes(&self.shape)
    }

    fn precisions(&self) -> Precisions {
        Precisions::F32
    }
}
