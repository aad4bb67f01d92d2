//! Inference, in parts that fit the device's memory.

use burn::prelude::*;
use caloscope_nn::{Batch, Graph, Op, Predictor, Weights};

use crate::{
    BurnDevice,
    forward::ForwardPass,
    storage::{Pieces, download_values, upload},
    take::take,
};

/// About the most floats in one result of a part. WebGPU promises no buffer above eight times that in bytes.
const VALUES_AT_ONCE: usize = 1 << 24;

pub struct BurnPredictor<B: Backend> {
    graph: Graph,
    tensors: Vec<Pieces<B>>,
    on: BurnDevice<B>,
}

impl<B: Backend> BurnPredictor<B> {
    pub fn new(graph: &Graph, weights: &Weights, on: BurnDevice<B>) -> Self {
        Self { graph: graph.clone(), tensors: upload(graph, weights, &on.device), on }
    }

    /// Graph networks store every edge.
    fn events_at_once(&self, batch: &Batch) -> usize {
        let nodes = self.graph.nodes().iter();
        let edges = nodes.clone().filter_map(|node| if let Op::Nearest(k) = node.op { Some(k) } else { None }).max();
        let largest = nodes.map(|node| node.shape.values(batch)).max().unwrap_or(0) * edges.unwrap_or(1);
        batch.events().div_ceil(largest.div_ceil(VALUES_AT_ONCE).max(1))
    }
}

impl<B: Backend> Predictor for BurnPredictor<B> {
    fn predict(&self, batch: &Batch) -> Vec<f32> {
        if batch.events() == 0 {
            return Vec::new();
        }
        let Self { graph, tensors, on: BurnDevice { device, products } } = self;
        let batch = &*graph.thin(batch, None);
        let events = self.events_at_once(batch);
        let run = |start: usize| {
            let (batch, tensors) = (&batch.slice(start..batch.events().min(start + events)), &mut tensors.clone());
            ForwardPass { graph, batch, device, products: *products, take, tensors, seed: None }.run()
        };
        // All parts are queued before the only wait for the device.
        download_values(Tensor::cat((0..batch.events()).step_by(events).map(run).collect(), 0))
    }
}
