//! Convolutions of maps with axes `[event, row, column, channel]`, forward and backward.
//!
//! Three algorithms do the least arithmetic for different shapes: [`direct`], [`winograd`] and [`narrow`]. Each is a
//! [`stencil`] of matrix products, with or without a transform on either side, and all end in one register [`tile`].
//!
//! | Word | Meaning |
//! |---|---|
//! | tap | one position in the convolution's kernel |
//! | filter | a matrix of input by output channels: one tap's weights, or a weighted sum of several taps' |
//! | block | sixteen output channels, which fill one vector |
//! | panel | up to four blocks, which are computed together |
//! | row | one pixel of one event, with all its channels |
//! | word | the place of one float, which in [bf16](crate::precision) holds two terms of a sum |
//! | source, target | what a product reads and writes: the input and the output, or their gradients the other way round |

mod direct;
mod filters;
mod gradient;
mod interpolation;
mod narrow;
mod product;
mod stencil;
#[cfg(test)]
mod tests;
mod tile;
mod transform;
mod winograd;

use filters::FilterLayout;

use crate::{AlignedBuffer, InstructionSet, MultiplyAdds, Precision, Precisions, Update, vector::Vector};

/// A layer with fewer inputs or outputs stays in f32. It would gain no time, and it is mostly a network's first or last,
/// whose values are worth keeping exact.
const MIN_BF16_CHANNELS: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// It is always in f32.
    Inference,
    Training {
        /// The usual number of events in a step. It only guides the choice of the algorithm.
        batch: usize,
        /// With bf16, each layer still uses f32 where that is faster.
        precisions: Precisions,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ConvShape {
    /// The input's rows and columns.
    pub size: [usize; 2],
    pub inputs: usize,
    pub outputs: usize,
    pub kernel: [usize; 2],
    pub stride: usize,
    pub padding: [usize; 2],
    /// The input is first enlarged this many times, by repeating its pixels.
    pub upsample: usize,
}

impl ConvShape {
    pub fn dense(inputs: usize, outputs: usize) -> Self {
        Self { size: [1, 1], inputs, outputs, kernel: [1, 1], stride: 1, padding: [0, 0], upsample: 1 }
    }

    fn is_pointwise(&self) -> bool {
        self.kernel == [1, 1] && self.stride == 1 && self.padding == [0, 0] && self.upsample == 1
    }

    fn output_size(&self) -> [usize; 2] {
        [0, 1].map(|axis| {
            (self.size[axis] * self.upsample + 2 * self.padding[axis] - self.kernel[axis]) / self.stride + 1
        })
    }

    /// The number of input pixels and of output pixels in an event.
    fn pixels(&self) -> [usize; 2] {
        [self.size, self.output_size()].map(|[rows, columns]| rows * columns)
    }

    fn taps(&self) -> usize {
        self.kernel[0] * self.kernel[1]
    }

    fn layout(&self, filters: usize) -> FilterLayout {
        FilterLayout { filters, input_channels: self.inputs, output_channels: self.outputs }
    }

    /// For an output pixel, each `(input pixel, tap)` that does not fall on padding.
    fn reads(&self, pixel: usize) -> impl Iterator<Item = (usize, usize)> {
        let columns = self.output_size()[1];
        let along = move |axis: usize, place: usize| {
            (0..self.kernel[axis]).filter_map(move |tap| {
                let source = (place * self.stride + tap).checked_sub(self.padding[axis])? / self.upsample;
                (source < self.size[axis]).then_some((source, tap))
            })
        };
        along(0, pixel / columns).flat_map(move |(row, tap_row)| {
            along(1, pixel % columns)
                .map(move |(column, tap)| (row * self.size[1] + column, tap_row * self.kernel[1] + tap))
        })
    }
}

/// What is applied to each output while it is still in a register.
#[derive(Clone, Copy, Debug, Default)]
pub struct BiasAndRelu<'a> {
    /// One for each output channel, or empty for no bias.
    pub bias: &'a [f32],
    pub relu: bool,
}

impl BiasAndRelu<'_> {
    /// The biases of the sixteen channels from `channel` on.
    #[inline(always)]
    fn bias<V: Vector>(&self, channel: usize) -> V {
        if self.bias.is_empty() { V::splat(0.0) } else { V::read(&self.bias[channel..]) }
    }
}

trait ConvAlgorithm: Send + Sync {
    /// Makes the filters that this algorithm multiplies by, unless those are the weights themselves.
    fn derive(&self, weights: &[f32], filters: &mut AlignedBuffer);
    fn forward(&self, filters: &[f32], input: &[f32], bias_and_relu: BiasAndRelu, output: &mut [f32]);
    fn input_gradient(&self, filters: &[f32], output_gradient: &[f32], input_gradient: &mut [f32]);
    fn learn(&self, input: &[f32], output_gradient: &[f32], update: Update, filters: &mut AlignedBuffer);
    /// The multiplications for one event, in the forward pass and equally in each of the two backward ones.
    fn multiplications(&self) -> usize;
    fn precisions(&self) -> Precisions;
}

pub struct Convolution {
    shape: ConvShape,
    algorithm: Box<dyn ConvAlgorithm>,
}

impl Convolution {
    pub fn new(isa: InstructionSet, mut shape: ConvShape, purpose: Purpose) -> Self {
        let (training_batch, precisions) = match purpose {
            Purpose::Inference => (None, Precisions::F32),
            Purpose::Training { batch, .. } if shape.inputs.min(shape.outputs) < MIN_BF16_CHANNELS => {
                (Some(batch), Precisions::F32)
            }
            Purpose::Training { batch, precisions } => (Some(batch), precisions),
        };
        if shape.is_pointwise() {
            // No pixel sees another, so each can be treated as an event of its own.
            shape.size = [1, 1];
        }
        let algorithm: Box<dyn ConvAlgorithm> = if narrow::suits(&shape) {
            Box::new(narrow::Narrow::new(isa, shape))
        } else {
            let direct = direct::Direct::new(isa, shape, precisions);
            match winograd::cheapest_step(&shape, precisions, training_batch) {
                Some((step, cost)) if cost < direct.cost() => {
                    Box::new(winograd::Winograd::new(isa, shape, precisions, step))
                }
                _ => Box::new(direct),
            }
        };
        Self { shape, algorithm }
    }

    /// Puts weights with axes `[kernel row, kernel column, input, output]` in the order that the kernels read.
    pub fn arrange(&self, plain: &[f32]) -> AlignedBuffer {
        self.shape.layout(self.shape.taps()).arrange(plain)
    }

    /// Undoes [`Self::arrange`].
    pub fn restore(&self, weights: &[f32], plain: &mut [f32]) {
        self.shape.layout(self.shape.taps()).restore(weights, plain);
    }

    /// The filters for these weights. It is empty if they are the weights themselves.
    pub fn derive(&self, weights: &[f32]) -> AlignedBuffer {
        let mut derived = AlignedBuffer::default();
        self.algorithm.derive(weights, &mut derived);
        derived
    }

    pub fn forward(&self, filters: &[f32], input: &[f32], bias_and_relu: BiasAndRelu, output: &mut [f32]) {
        self.check_lengths(input, output);
        self.algorithm.forward(filters, input, bias_and_relu, output);
    }

    pub fn input_gradient(&self, filters: &[f32], output_gradient: &[f32], input_gradient: &mut [f32]) {
        self.check_lengths(input_gradient, output_gradient);
        self.algorithm.input_gradient(filters, output_gradient, input_gradient);
    }

    /// Computes the weights' gradient, takes the optimiser's step, and renews what [`Self::derive`] gave. Taps that
    /// only ever see padding do not move.
    pub fn learn(&self, input: &[f32], output_gradient: &[f32], update: Update, derived: &mut AlignedBuffer) {
        self.check_lengths(input, output_gradient);
        self.algorithm.learn(input, output_gradient, update, derived);
    }

    /// Those of [`Self::forward`], for an output of this many values.
    pub fn forward_multiply_adds(&self, output_len: usize) -> MultiplyAdds {
        self.multiply_adds(self.algorithm.precisions().forward, output_len)
    }

    /// Those of [`Self::input_gradient`], and equally of [`Self::learn`].
    pub fn backward_multiply_adds(&self, output_len: usize) -> MultiplyAdds {
        self.multiply_adds(self.algorithm.precisions().backward, output_len)
    }

    fn multiply_adds(&self, precision: Precision, output_len: usize) -> MultiplyAdds {
        let events = output_len / (self.shape.pixels()[1] * self.shape.outputs);
        MultiplyAdds::new(precision, events * self.algorithm.multiplications())
    }

    fn check_lengths(&self, input: &[f32], output: &[f32]) {
        let [sources, targets] = self.shape.pixels();
        let events = input.len() / (sources * self.shape.inputs);
        assert_eq!(
            [input.len(), output.len()],
            [sources * self.shape.inputs, targets * self.shape.outputs].map(|n| n * events)
        );
    }
}
