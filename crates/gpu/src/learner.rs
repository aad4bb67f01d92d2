//! A training step: forward, burn's backward pass, and the optimiser.

use burn::{prelude::*, tensor::backend::AutodiffBackend};
use caloscope_nn::{Batch, Graph, Learner, Rule, State, Weights};

use crate::{
    forward::Forward,
    storage::{Pieces, download, upload, values},
};

pub struct BurnLearner<B: AutodiffBackend> {
    graph: Graph,
    device: B::Device,
    tensors: Vec<Pieces<B::InnerBackend>>,
    moments: Vec<Vec<Pieces<B::InnerBackend>>>,
}

impl<B: AutodiffBackend> BurnLearner<B> {
    pub fn new(graph: &Graph, state: &State, device: &B::Device) -> Self {
        let moments = state.moments.iter().map(|moment| upload(graph, moment, device)).collect();
        Self { graph: graph.clone(), device: device.clone(), tensors: upload(graph, &state.weights, device), moments }
    }

    fn update(&mut self, [tensor, piece]: [usize; 2], gradient: Tensor<B::InnerBackend, 1>, rule: Rule) {
        let mut decayed = |moment: usize, keep: f32, news: Tensor<B::InnerBackend, 1>| {
            let moment = &mut self.moments[moment][tensor][piece];
            *moment = moment.clone() * keep + news;
            moment.clone()
        };
        let weights = self.tensors[tensor][piece].clone();
        self.tensors[tensor][piece] = match rule {
            Rule::Sgd { rate, momentum } => weights - decayed(0, momentum, gradient) * rate,
            Rule::AdamW { rate, decay, step } => {
                let ([beta1, beta2], [unbias1, unbias2]) = (Rule::BETAS, Rule::bias_corrections(step));
                let mean = decayed(0, beta1, gradient.clone() * (1.0 - beta1)) * unbias1;
                let square = decayed(1, beta2, gradient.square() * (1.0 - beta2)) * unbias2;
                weights * (1.0 - rate * decay) - mean / (square.sqrt() + Rule::EPSILON) * rate
            }
        };
    }
}

impl<B: AutodiffBackend> Learner for BurnLearner<B> {
    fn step(&mut self, batch: &Batch, seed: u64, rule: Rule, loss: &mut dyn FnMut(&[f32], &mut [f32])) {
        let Self { graph, device, .. } = &*self;
        let batch = &*graph.thin(batch, Some(seed));
        let leaves = |(pieces, tensor): (&Pieces<B::InnerBackend>, &caloscope_nn::Tensor)| {
            pieces.iter().map(|piece| Tensor::from_inner(piece.clone()).set_require_grad(tensor.is_learned())).collect()
        };
        let mut tensors: Vec<Pieces<B>> = self.tensors.iter().zip(graph.tensors()).map(leaves).collect();
        let outputs = Forward { graph, batch, device, tensors: &mut tensors, seed: Some(seed) }.run();
        let values = values(outputs.clone());
        let mut gradient = vec![0.0; values.len()];
        loss(&values, &mut gradient);
        // The gradient of this sum is the loss's, by the chain rule.
        let mut gradients =
            (outputs.flatten(0, 1) * Tensor::<B, 1>::from_floats(&gradient[..], device)).sum().backward();
        for (tensor, pieces) in tensors.into_iter().enumerate() {
            for (piece, values) in pieces.into_iter().enumerate() {
                match values.grad_remove(&mut gradients) {
                    Some(gradient) => self.update([tensor, piece], gradient, rule),
                    None => self.tensors[tensor][piece] = values.inner(),
                }
            }
        }
    }

    fn weights(&self) -> Weights {
        download(&self.tensors)
    }

    fn moments(&self) -> Vec<Weights> {
        self.moments.iter().map(|moment| download(moment)).collect()
    }
}
