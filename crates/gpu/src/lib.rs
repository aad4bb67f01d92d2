//! Runs a [`Graph`] on any back end of [burn](https://burn.dev), with burn's automatic differentiation.
//!
//! On burn's CPU back end it is the oracle that the tests hold our own kernels against.

mod forward;
mod learner;
mod neighbours;
mod pool;

use std::{
    panic::{self, AssertUnwindSafe},
    sync::{Arc, Mutex},
};

use burn::{backend::Autodiff, prelude::*};
use caloscope_nn::{Batch, Graph, Learner, Predictor, State, Weights};
use forward::Forward;
use learner::BurnLearner;

/// Bounds the memory of inference, in which graph networks hold every edge.
const EVENTS_AT_ONCE: usize = 128;

pub struct Burn<B: Backend>(pub B::Device);

#[cfg(feature = "cuda")]
pub type Cuda = Burn<burn::backend::Cuda>;
#[cfg(feature = "wgpu")]
pub type Wgpu = Burn<burn::backend::Wgpu>;

impl<B: Backend> Burn<B> {
    /// The back end's default device, or why it cannot compute.
    pub fn open() -> Result<Self, String> {
        let device = B::Device::default();
        // burn reports a missing device or driver only by panicking, on this thread or on one of its own.
        let (causes, usual) = (Arc::new(Mutex::new(Vec::new())), panic::take_hook());
        let heard = Arc::clone(&causes);
        panic::set_hook(Box::new(move |panic| {
            heard.lock().into_iter().for_each(|mut heard| heard.extend(panic.payload_as_str().map(str::to_owned)));
        }));
        let sum = panic::catch_unwind(AssertUnwindSafe(|| download(Tensor::<B, 1>::ones([2], &device).sum())));
        panic::set_hook(usual);
        match sum {
            Ok(sum) if sum == [2.0] => Ok(Self(device)),
            _ => Err(causes.lock().ok().and_then(|causes| causes.first().cloned()).unwrap_or_default()),
        }
    }
}

impl<B: Backend> caloscope_nn::Device for Burn<B> {
    fn predictor(&self, graph: &Graph, weights: &Weights) -> Box<dyn Predictor> {
        Box::new(BurnPredictor::<B> { graph: graph.clone(), tensors: upload(weights, &self.0), device: self.0.clone() })
    }

    fn learner(&self, graph: &Graph, state: State, _: usize) -> Box<dyn Learner> {
        Box::new(BurnLearner::<Autodiff<B>>::new(graph, &state, &self.0))
    }
}

struct BurnPredictor<B: Backend> {
    graph: Graph,
    tensors: Vec<Tensor<B, 1>>,
    device: B::Device,
}

impl<B: Backend> Predictor for BurnPredictor<B> {
    fn predict(&self, batch: &Batch) -> Vec<f32> {
        let Self { graph, tensors, device } = self;
        let batch = &*graph.thin(batch, None);
        let starts = (0..batch.events()).step_by(EVENTS_AT_ONCE);
        let parts = starts.map(|start| batch.slice(start..batch.events().min(start + EVENTS_AT_ONCE)));
        parts
            .flat_map(|batch| {
                download(Forward { graph, batch: &batch, device, tensors: &mut tensors.clone(), seed: None }.run())
            })
            .collect()
    }
}

fn upload<B: Backend>(weights: &Weights, device: &B::Device) -> Vec<Tensor<B, 1>> {
    weights.0.iter().map(|values| Tensor::from_floats(&values[..], device)).collect()
}

fn download<B: Backend, const AXES: usize>(tensor: Tensor<B, AXES>) -> Vec<f32> {
    tensor.into_data().iter().collect()
}
