//! Convolutions of maps with axes `[event, row, column, channel]`, forward and backward.
//!
//! Three methods do the least arithmetic for different shapes: [`direct`], [`winograd`] and [`narrow`]. Each is a
//! [`stencil`] of matrix products, with or without a transform on either side, and all end in one register [`tile`].

mod direct;
mod filters;
mod gradient;
mod narrow;
mod product;
mod stencil;
mod tile;
mod transform;
mod winograd;

use filters::Layout;

use crate::{Buffer, Isa, Update, vector::Vector};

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

    fn layout(&self, filters: usize) -> Layout {
        Layout { filters, depth: self.inputs, width: self.outputs }
    }

    /// The taps of an output pixel that do not fall on padding, each after the input pixel that it reads.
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

/// What happens to each output while it is still in a register.
#[derive(Clone, Copy, Debug, Default)]
pub struct Finish<'a> {
    /// Empty for none.
    pub bias: &'a [f32],
    pub relu: bool,
}

impl Finish<'_> {
    /// The bias of sixteen channels.
    #[inline(always)]
    fn bias<V: Vector>(&self, channel: usize) -> V {
        V::read(self.bias.get(channel..).unwrap_or_default())
    }
}

trait Method: Send + Sync {
    /// Makes the filters that this method multiplies by. Returns false where those are the weights themselves.
    fn derive(&self, weights: &[f32], filters: &mut Buffer) -> bool;
    fn forward(&self, filters: &[f32], input: &[f32], finish: Finish, output: &mut [f32]);
    fn input_gradient(&self, filters: &[f32], output_gradient: &[f32], input_gradient: &mut [f32]);
    fn learn(&self, input: &[f32], output_gradient: &[f32], update: Update);
}

pub struct Convolution {
    shape: ConvShape,
    method: Box<dyn Method>,
}

impl Convolution {
    /// `batch` is the number of events between changes of the weights, if they change. It only guides the method.
    pub fn new(isa: Isa, mut shape: ConvShape, batch: Option<usize>) -> Self {
        if (shape.kernel, shape.stride, shape.padding, shape.upsample) == ([1, 1], 1, [0, 0], 1) {
            shape.size = [1, 1];
        }
        let method: Box<dyn Method> = if narrow::suits(&shape) {
            Box::new(narrow::Narrow::new(isa, shape))
        } else {
            let direct = direct::Direct::new(isa, shape);
            match winograd::Winograd::cheaper_than(direct.cost(), isa, shape, batch) {
                Some(winograd) => Box::new(winograd),
                None => Box::new(direct),
            }
        };
        Self { shape, method }
    }

    /// Puts weights with axes `[kernel row, kernel column, input, output]` in the order that the kernels read.
    pub fn arrange(&self, plain: &[f32]) -> Buffer {
        self.shape.layout(self.shape.taps()).arrange(plain)
    }

    /// Undoes [`Self::arrange`].
    pub fn restore(&self, weights: &[f32], plain: &mut [f32]) {
        self.shape.layout(self.shape.taps()).restore(weights, plain);
    }

    /// Fills `derived` with the filters for these weights, or empties it if they are the weights themselves.
    pub fn derive(&self, weights: &[f32], derived: &mut Buffer) {
        if !self.method.derive(weights, derived) {
            derived.resize(0);
        }
    }

    pub fn forward(&self, filters: &[f32], input: &[f32], finish: Finish, output: &mut [f32]) {
        self.check(input, output);
        self.method.forward(filters, input, finish, output);
    }

    pub fn input_gradient(&self, filters: &[f32], output_gradient: &[f32], input_gradient: &mut [f32]) {
        self.check(input_gradient, output_gradient);
        self.method.input_gradient(filters, output_gradient, input_gradient);
    }

    /// Computes the weights' gradient and takes the optimiser's step. Taps that only ever see padding do not move.
    pub fn learn(&self, input: &[f32], output_gradient: &[f32], update: Update) {
        self.check(input, output_gradient);
        self.method.learn(input, output_gradient, update);
    }

    fn check(&self, input: &[f32], output: &[f32]) {
        let [sources, targets] = self.shape.pixels();
        let events = input.len() / (sources * self.shape.inputs);
        assert_eq!(
            [input.len(), output.len()],
            [sources * self.shape.inputs, targets * self.shape.outputs].map(|n| n * events)
        );
    }
}
