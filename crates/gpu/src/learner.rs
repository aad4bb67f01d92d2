//! A training step: forward, burn's backward pass, and the optimiser.

use burn::{prelude::*, tensor::backend::AutodiffBackend};
use caloscope_nn::{Batch, Graph, Learner, Rule, State, Weights};

use crate::{download, forward::Forward, upload};

pub struct BurnLearner<B: AutodiffBackend> {
    graph: Graph,
    device: B::Device,
    tensors: Vec<Tensor<B::InnerBackend, 1>>,
    moments: Vec<Vec<Tensor<B::InnerBackend, 1>>>,
}

impl<B: AutodiffBackend> BurnLearner<B> {
    pub fn new(graph: &Graph, state: &State, device: &B::Device) -> Self {
        let moments = state.moments.iter().map(|moment| upload(moment, device)).collect();
        Self { graph: graph.clone(), device: device.clone(), tensors: upload(&state.weights, device), moments }
    }

    fn update(&mut self, tensor: usize, gradient: Tensor<B::InnerBackend, 1>, rule: Rule) {
        let mut decayed = |moment: usize, keep: f32, news: Tensor<B::InnerBackend, 1>| {
            let moment = &mut self.moments[moment][tensor];
            *moment = moment.clone() * keep + news;
            moment.clone()
        };
        let weights = self.tensors[tensor].clone();
        self.tensors[tensor] = match rule {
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
        let leaves = self.tensors.iter().zip(graph.tensors());
        let mut tensors: Vec<Tensor<B, 1>> = leaves
            .map(|(values, tensor)| Tensor::from_inner(values.clone()).set_require_grad(tensor.is_learned()))
            .collect();
        let outputs = Forward { graph, batch, device, tensors: &mut tensors, seed: Some(seed) }.run();
        let values = download(outputs.clone());
        let mut gradient = vec![0.0; values.len()];
        loss(&values, &mut gradient);
        // The gradient of this sum is the loss's, by the chain rule.
        let mut gradients =
            (outputs.flatten(0, 1) * Tensor::<B, 1>::from_floats(&gradient[..], device)).sum().backward();
        for (number, tensor) in tensors.into_iter().enumerate() {
            match tensor.grad_remove(&mut gradients) {
                Some(gradient) => self.update(number, gradient, rule),
                None => self.tensors[number] = tensor.inner(),
            }
        }
    }

    fn weights(&self) -> Weights {
        Weights(self.tensors.iter().cloned().map(download).collect())
    }

    fn moments(&self) -> Vec<Weights> {
        self.moments.iter().map(|moment| Weights(moment.iter().cloned().map(download).collect())).collect()
    }
}
