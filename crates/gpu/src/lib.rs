//! Runs a [`Graph`] on any back end of [burn](https://burn.dev), with burn's automatic differentiation.
//!
//! On burn's CPU back end it is the oracle that the tests hold our own kernels against.

mod forward;
mod learner;
mod neighbours;
mod pool;
mod storage;

use std::panic::{self, AssertUnwindSafe};

use burn::{backend::Autodiff, prelude::*, tensor::IndexingUpdateOp};
use caloscope_nn::{Batch, Graph, Learner, Predictor, State, Weights};
use forward::Forward;
use learner::BurnLearner;
use storage::{Pieces, upload, values};

/// Bounds the memory of inference, in which graph networks hold every edge.
const EVENTS_AT_ONCE: usize = 32;

pub struct Burn<B: Backend>(pub B::Device);

#[cfg(feature = "cuda")]
pub type Cuda = Burn<burn::backend::Cuda>;
#[cfg(feature = "wgpu")]
pub type Wgpu = Burn<burn::backend::Wgpu>;

impl<B: Backend> Burn<B> {
    /// The back end's default device, or why it cannot compute.
    pub fn open() -> Result<Self, String> {
        let device = B::Device::default();
        // burn reports a missing device or driver only by panicking.
        match panic::catch_unwind(AssertUnwindSafe(|| values(Tensor::<B, 1>::ones([2], &device).sum()))) {
            Ok(sum) if sum == [2.0] => Ok(Self(device)),
            Ok(_) => Err("it adds up wrongly".to_owned()),
            Err(cause) => {
                let text = cause.downcast_ref::<String>().map(String::as_str).or(cause.downcast_ref::<&str>().copied());
                Err(text.unwrap_or_default().to_owned())
            }
        }
    }
}

impl<B: Backend> caloscope_nn::Device for Burn<B> {
    fn predictor(&self, graph: &Graph, weights: &Weights) -> Box<dyn Predictor> {
        Box::new(BurnPredictor::<B> {
            graph: graph.clone(),
            tensors: upload(graph, weights, &self.0),
            device: self.0.clone(),
        })
    }

    /// Mesa's software driver ends every loop after 65,535 turns.
    fn cuts_long_sums(&self) -> bool {
        const TERMS: usize = 70_000;
        let (places, ones) = (Tensor::zeros([TERMS], &self.0), Tensor::ones([TERMS], &self.0));
        values(Tensor::<B, 1>::zeros([1], &self.0).select_assign(0, places, ones, IndexingUpdateOp::Add))
            != [TERMS as f32]
    }

    fn learner(&self, graph: &Graph, state: State, _: usize) -> Box<dyn Learner> {
        Box::new(BurnLearner::<Autodiff<B>>::new(graph, &state, &self.0))
    }
}

struct BurnPredictor<B: Backend> {
    graph: Graph,
    tensors: Vec<Pieces<B>>,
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
                values(Forward { graph, batch: &batch, device, tensors: &mut tensors.clone(), seed: None }.run())
            })
            .collect()
    }
}
