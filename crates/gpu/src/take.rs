//! Picks rows by their numbers.
//!
//! burn's gradient of `select` adds one row after another in a single loop, which leaves a GPU idle. We know on the host which
//! results each row went to, so our gradient picks those and sums them in parallel.

use burn::{
    backend::{
        Autodiff,
        autodiff::{
            checkpoint::{base::Checkpointer, strategy::NoCheckpointing},
            grads::Gradients,
            ops::{Backward, Ops, OpsKind, unary},
        },
    },
    prelude::*,
    tensor::TensorPrimitive,
};

use crate::forward::Rows;

/// Gives the rows with these numbers, and for `None` a row that is filled with the last argument.
pub type Take<B> = fn(Rows<B>, &[Option<usize>], f32) -> Rows<B>;

pub fn take<B: Backend>(input: Rows<B>, numbers: &[Option<usize>], filler: f32) -> Rows<B> {
    let ([rows, channels], device) = (input.dims(), input.device());
    let indices: Vec<i32> = numbers.iter().map(|number| number.unwrap_or(rows) as i32).collect();
    let input = if numbers.contains(&None) {
        Tensor::cat(vec![input, Tensor::full([1, channels], filler, &device)], 0)
    } else {
        input
    };
    input.select(0, Tensor::from_ints(&indices[..], &device))
}

pub fn take_with_gradient<B: Backend>(
    input: Rows<Autodiff<B>>,
    numbers: &[Option<usize>],
    filler: f32,
) -> Rows<Autodiff<B>> {
    let rows = input.dims()[0];
    let output = take(input.clone().inner(), numbers, filler).into_primitive().tensor();
    let step = TakeBackward.prepare::<NoCheckpointing>([input.into_primitive().tensor().node]);
    Tensor::from_primitive(TensorPrimitive::Float(match step.compute_bound().stateful() {
        OpsKind::Tracked(step) => step.finish(Destinations::of(numbers, rows), output),
        OpsKind::UnTracked(step) => step.finish(output),
    }))
}

/// For each row of the input, the results that it went to. Each list is padded to `most`.
#[derive(Clone, Debug)]
struct Destinations {
    numbers: Vec<Option<usize>>,
    most: usize,
}

impl Destinations {
    fn of(sources: &[Option<usize>], rows: usize) -> Self {
        let mut counts = vec![0; rows];
        sources.iter().flatten().for_each(|&row| counts[row] += 1);
        let most = counts.iter().copied().max().unwrap_or(0).max(1);
        let mut numbers = vec![None; rows * most];
        for (destination, source) in sources.iter().enumerate() {
            if let &Some(row) = source {
                counts[row] -= 1;
                numbers[row * most + counts[row]] = Some(destination);
            }
        }
        Self { numbers, most }
    }
}

#[derive(Debug)]
struct TakeBackward;

impl<B: Backend> Backward<B, 1> for TakeBackward {
    type State = Destinations;

    fn backward(self, ops: Ops<Destinations, 1>, gradients: &mut Gradients, _: &mut Checkpointer) {
        let Destinations { numbers, most } = ops.state;
        unary::<B, _>(ops.parents, ops.node, gradients, |gradient| {
            let parts = take(Rows::<B>::from_primitive(TensorPrimitive::Float(gradient)), &numbers, 0.0);
            let [rows, channels] = parts.dims();
            parts.reshape([rows / most, most, channels]).sum_dim(1).flatten::<2>(0, 1).into_primitive().tensor()
        });
    }
}
