//! Each operation, forward and backward, on the kernels.

mod conv;
mod dropout;
mod function;
mod input;
mod join;
mod neighbours;
mod norm;
mod parameter;
mod pool;

use caloscope_kernels::Buffer;
use rayon::prelude::*;

use crate::{Batch, Graph, Isa, Op, Rule, Shape, Weights, coordinates};

/// What layers are made from.
pub struct Setup<'a> {
    pub isa: Isa,
    pub graph: &'a Graph,
    pub weights: &'a Weights,
    pub moments: &'a [Weights],
    /// The events in a training step; `None` for inference.
    pub batch: Option<usize>,
}

impl Setup<'_> {
    fn input_shape(&self, node: usize) -> Shape {
        self.graph.nodes()[self.graph.nodes()[node].inputs[0]].shape
    }
}

/// The neighbours that a convolution or a batch norm takes over.
#[derive(Clone, Copy)]
pub struct Fused {
    pub upsample: usize,
    /// The node of a batch norm, for inference only.
    pub norm: Option<usize>,
    /// Of the activation below zero: 0 for a ReLU, and 1 for none.
    pub slope: f32,
}

pub trait Layer: Send + Sync {
    /// Comes before each forward pass in training.
    fn prepare(&mut self, _batch: &Batch, _inputs: &[&[f32]], _seed: u64) {}

    fn forward(&self, batch: &Batch, inputs: &[&[f32]], output: &mut [f32]);

    fn backward(&mut self, _pass: Backward) {}

    /// Writes its tensors: the weights as copy 0, and then each moment.
    fn store(&self, _copy: usize, _weights: &mut Weights) {}
}

pub struct Backward<'a> {
    pub batch: &'a Batch,
    pub rule: Rule,
    pub inputs: &'a [&'a [f32]],
    pub output: &'a [f32],
    /// The output's gradient, which the layer may spoil or take.
    pub gradient: &'a mut Buffer,
    /// To be overwritten with each input's gradient, where it is needed.
    pub to_inputs: &'a mut [Option<Buffer>],
}

pub fn layer(setup: &Setup, number: usize, fused: Fused) -> Box<dyn Layer> {
    let (isa, node) = (setup.isa, &setup.graph.nodes()[number]);
    let shapes = || neighbours::Shapes::new(setup, number);
    match node.op {
        Op::Image => Box::new(input::Image(setup.graph.volume())),
        Op::Coordinates => Box::new(input::Constant(coordinates(setup.graph.volume()))),
        Op::Points(feature) => Box::new(input::Points(feature)),
        Op::Conv { window, .. } => Box::new(conv::Conv::new(setup, number, window, fused)),
        Op::BatchNorm => Box::new(norm::BatchNorm::new(setup, number).with_slope(fused.slope)),
        Op::Apply(function) => Box::new(function::Apply { isa, function }),
        Op::Dropout { rate, scope } => Box::new(dropout::Drop::new(setup, number, rate, scope)),
        Op::Add => Box::new(join::Add(isa)),
        Op::Concat => Box::new(join::Concat::new(setup, number)),
        Op::Pool { reduce, over } => Box::new(pool::Pool::new(setup, number, reduce, over)),
        Op::Nearest(_) => Box::new(neighbours::Nearest(shapes())),
        Op::EdgeMax { slope } => {
            Box::new(neighbours::EdgeMax { shapes: shapes(), norm: norm::BatchNorm::new(setup, number), slope })
        }
        Op::EdgeImage(size) => Box::new(neighbours::EdgeImage(shapes(), size)),
        Op::Gravity => Box::new(neighbours::Gravity(shapes())),
        Op::Spread => Box::new(pool::Pool::spread(setup, number)),
        Op::Upsample(factor) => Box::new(pool::Pool::upsample(setup, number, factor)),
    }
}

fn event_of<'a>(values: &'a [f32], shape: Shape, batch: &Batch, event: usize) -> &'a [f32] {
    &values[shape.rows_before(batch, event) * shape.channels..shape.rows_before(batch, event + 1) * shape.channels]
}

/// Each event's number and its share of `values`.
fn events<'a>(
    mut values: &'a mut [f32],
    shape: Shape,
    batch: &Batch,
) -> impl IndexedParallelIterator<Item = (usize, &'a mut [f32])> + use<'a> {
    let split = |event: usize| {
        let rows = shape.rows_before(batch, event + 1) - shape.rows_before(batch, event);
        values.split_off_mut(..rows * shape.channels).unwrap_or_default()
    };
    (0..batch.events()).map(split).collect::<Vec<_>>().into_par_iter().enumerate()
}
