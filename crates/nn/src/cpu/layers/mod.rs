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

use caloscope_kernels::{AlignedBuffer, Precisions, Purpose};
use rayon::prelude::*;

use crate::{Batch, Graph, InstructionSet, MultiplyAdds, Op, Precision, Shape, UpdateRule, Weights, coordinates};

/// What layers are made from.
pub struct LayerSetup<'a> {
    pub isa: InstructionSet,
    pub graph: &'a Graph,
    pub weights: &'a Weights,
    pub moments: &'a [Weights],
    pub purpose: Purpose,
}

impl LayerSetup<'_> {
    pub fn is_training(&self) -> bool {
        self.purpose != Purpose::Inference
    }

    /// What a node's products are for. In bf16 they would pick other neighbours than inference does, so whatever a search
    /// for neighbours depends on runs forward in f32.
    fn purpose_of(&self, node: usize) -> Purpose {
        match self.purpose {
            Purpose::Training { batch, precisions } if self.decides_neighbours(node) => {
                Purpose::Training { batch, precisions: Precisions { forward: Precision::F32, ..precisions } }
            }
            purpose => purpose,
        }
    }

    fn decides_neighbours(&self, node: usize) -> bool {
        let nodes = self.graph.nodes();
        let mut depends = vec![false; nodes.len()];
        depends[node] = true;
        (node + 1..nodes.len()).any(|later| {
            depends[later] = nodes[later].inputs.iter().any(|&input| depends[input]);
            depends[later] && matches!(nodes[later].op, Op::Nearest(_))
        })
    }

    fn input_shape(&self, node: usize) -> Shape {
        self.graph.nodes()[self.graph.nodes()[node].inputs[0]].shape
    }
}

/// The operations before and after a convolution or a batch norm that its layer does too, at no extra cost.
#[derive(Clone, Copy)]
pub struct FusedOps {
    /// The factor of the upsampling before it, or 1 for none.
    pub upsample: usize,
    /// The node of the batch norm after it. It is fused only in inference.
    pub norm: Option<usize>,
    /// The slope below zero of the activation after it: 0 for a ReLU, and 1 for none.
    pub slope: f32,
    /// The node and the rate of a dropout of single values, after a convolution's ReLU.
    pub dropout: Option<(usize, f32)>,
}

/// One of the sets of tensors that make up a [`LearnerState`](crate::LearnerState).
#[derive(Clone, Copy)]
pub enum StatePart {
    Weights,
    /// The optimiser's moment with this index.
    Moment(usize),
}

/// Inputs and outputs have axes `[pixel or point of any event, channel]`.
pub trait Layer: Send + Sync {
    /// Runs before each forward pass in training, to renew what depends on the batch, the seed or the weights.
    fn prepare(&mut self, _batch: &Batch, _inputs: &[&[f32]], _seed: u64) {}

    fn forward(&self, batch: &Batch, inputs: &[&[f32]], output: &mut [f32]);

    /// Passes the gradient on to the inputs, and moves the layer's own weights.
    fn backward(&mut self, _pass: BackwardPass) {}

    /// Copies one part of its state into its own tensors of `weights`.
    fn store(&self, _part: StatePart, _weights: &mut Weights) {}

    /// Those of its forward pass, which gives so many values. Only matrix products and searches count theirs.
    fn multiply_adds(&self, _batch: &Batch, _values: usize) -> MultiplyAdds {
        MultiplyAdds::default()
    }

    /// Those of its weights' gradient, and equally of its input's.
    fn gradient_multiply_adds(&self, _values: usize) -> MultiplyAdds {
        MultiplyAdds::default()
    }
}

pub struct BackwardPass<'a> {
    pub batch: &'a Batch,
    pub rule: UpdateRule,
    pub inputs: &'a [&'a [f32]],
    pub output: &'a [f32],
    /// The output's gradient. The layer may overwrite it, or swap it for another buffer.
    pub gradient: &'a mut AlignedBuffer,
    /// The layer writes each input's gradient here. `None` stands for an input that needs none.
    pub input_gradients: &'a mut [Option<AlignedBuffer>],
}

pub fn build_layer(setup: &LayerSetup, number: usize, fused: FusedOps) -> Box<dyn Layer> {
    let isa = setup.isa;
    let node = &setup.graph.nodes()[number];
    let shapes = || neighbours::LayerShapes::new(setup, number);
    match node.op {
        Op::Image => Box::new(input::ImageInput { volume: setup.graph.volume() }),
        Op::Coordinates => Box::new(input::ConstantInput { map: coordinates(setup.graph.volume()) }),
        Op::Points(feature) => Box::new(input::FeatureInput { feature }),
        Op::Conv { window, .. } => Box::new(conv::Conv::new(setup, number, window, fused)),
        Op::BatchNorm => Box::new(norm::BatchNorm::new(setup, number).with_slope(fused.slope)),
        Op::Apply(function) => Box::new(function::Apply { isa, function }),
        Op::Dropout { rate, scope } => Box::new(dropout::DropoutLayer::new(setup, number, rate, scope)),
        Op::Add => Box::new(join::Add { isa }),
        Op::Multiply => Box::new(join::Multiply { isa, channels: node.shape.channels }),
        Op::Concat => Box::new(join::Concat::new(setup, number)),
        Op::Pool { reduce, over } => Box::new(pool::PoolLayer::new(setup, number, reduce, over)),
        Op::Nearest(_) => Box::new(neighbours::Nearest { shapes: shapes() }),
        Op::EdgeMax { slope } => {
            Box::new(neighbours::EdgeMax { shapes: shapes(), norm: norm::BatchNorm::new(setup, number), slope })
        }
        Op::EdgeImage(size) => Box::new(neighbours::EdgeImage { shapes: shapes(), size }),
        Op::Gravity => Box::new(neighbours::GravityLayer { shapes: shapes() }),
        Op::Spread => Box::new(pool::PoolLayer::spread(setup, number)),
        Op::Upsample(factor) => Box::new(pool::PoolLayer::upsample(setup, number, factor)),
    }
}

/// One event's part of a batch's `values`.
fn event_values<'a>(values: &'a [f32], shape: Shape, batch: &Batch, event: usize) -> &'a [f32] {
    &values[shape.rows_before(batch, event) * shape.channels..shape.rows_before(batch, event + 1) * shape.channels]
}

/// Each event's index and its part of `values`, in parallel.
fn par_events_mut<'a>(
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
