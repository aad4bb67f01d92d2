//! Inference, a few events at a time.

use burn::prelude::*;
use caloscope_nn::{Batch, Graph, Predictor, Weights};

use crate::{
    forward::ForwardPass,
    storage::{Pieces, download_values, upload},
};

/// This bounds the memory that inference needs, since graph networks store every edge.
const EVENTS_AT_ONCE: usize = 32;

pub struct BurnPredictor<B: Backend> {
    graph: Graph,
    tensors: Vec<Pieces<B>>,
    device: B::Device,
}

impl<B: Backend> BurnPredictor<B> {
    pub fn new(graph: &Graph, weights: &Weights, device: &B::Device) -> Self {
        Self { graph: graph.clone(), tensors: upload(graph, weights, device), device: device.clone() }
    }
}

impl<B: Backend> Predictor for BurnPredictor<B> {
    fn predict(&self, batch: &Batch) -> Vec<f32> {
        let Self { graph, tensors, device } = self;
        let batch = &*graph.thin(batch, None);
        let starts = (0..batch.events()).step_by(EVENTS_AT_ONCE);
        let parts = starts.map(|start| batch.slice(start..batch.events().min(start + EVENTS_AT_ONCE)));
        parts
            .flat_map(|batch| {
                download_values(
                    ForwardPass { graph, batch: &batch, device, tensors: &mut tensors.clone(), seed: None }.run(),
                )
            })
            .collect()
    }
}
