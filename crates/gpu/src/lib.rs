//! Runs a [`Graph`] on any back end of [burn](https://burn.dev), with burn's automatic differentiation.
//!
//! On burn's CPU back end it is the oracle that the tests hold our own kernels against.

mod forward;
mod learner;
mod neighbours;
mod pool;

use burn::{backend::Autodiff, prelude::*};
use caloscope_nn::{Batch, Graph, Learner, Predictor, State, Weights};
use forward::Forward;
use learner::BurnLearner;

pub struct Burn<B: Backend>(pub B::Device);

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
        if batch.events() == 0 {
            return Vec::new();
        }
        let Self { graph, tensors, device } = self;
        let batch = &*graph.thin(batch, None);
        download(Forward { graph, batch, device, tensors: &mut tensors.clone(), seed: None }.run())
    }
}

fn upload<B: Backend>(weights: &Weights, device: &B::Device) -> Vec<Tensor<B, 1>> {
    weights.0.iter().map(|values| Tensor::from_floats(&values[..], device)).collect()
}

fn download<B: Backend, const AXES: usize>(tensor: Tensor<B, AXES>) -> Vec<f32> {
    tensor.into_data().iter().collect()
}
