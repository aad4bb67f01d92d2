//! A training step: forward, burn's backward pass, and the optimiser.

use burn::{backend::Autodiff, prelude::*};
use caloscope_nn::{Batch, Graph, Learner, LearnerState, UpdateRule, Weights};

use crate::{
    BurnDevice,
    forward::ForwardPass,
    storage::{Pieces, download, download_values, upload},
    take::take_with_gradient,
};

pub struct BurnLearner<B: Backend> {
    graph: Graph,
    on: BurnDevice<B>,
    tensors: Vec<Pieces<B>>,
    moments: Vec<Vec<Pieces<B>>>,
}

impl<B: Backend> BurnLearner<B> {
    pub fn new(graph: &Graph, state: &LearnerState, on: BurnDevice<B>) -> Self {
        let device = &on.device;
        let moments = state.moments.iter().map(|moment| upload(graph, moment, device)).collect();
        Self { graph: graph.clone(), tensors: upload(graph, &state.weights, device), moments, on }
    }

    fn update(&mut self, tensor: usize, piece: usize, gradient: Tensor<B, 1>, rule: UpdateRule) {
        let mut update_moment = |moment: usize, decay_factor: f32, increment: Tensor<B, 1>| {
            let moment = &mut self.moments[moment][tensor][piece];
            *moment = moment.clone() * decay_factor + increment;
            moment.clone()
        };
        let weights = self.tensors[tensor][piece].clone();
        self.tensors[tensor][piece] = match rule {
            UpdateRule::Sgd { rate, momentum } => weights - update_moment(0, momentum, gradient) * rate,
            UpdateRule::AdamW { rate, decay, step } => {
                let [beta1, beta2] = UpdateRule::BETAS;
                let [correction1, correction2] = UpdateRule::bias_corrections(step);
                let mean = update_moment(0, beta1, gradient.clone() * (1.0 - beta1)) * correction1;
                let square = update_moment(1, beta2, gradient.square() * (1.0 - beta2)) * correction2;
                weights * (1.0 - rate * decay) - mean / (square.sqrt() + UpdateRule::EPSILON) * rate
            }
        };
    }
}

impl<B: Backend> Learner for BurnLearner<B> {
    fn step(&mut self, batch: &Batch, seed: u64, rule: UpdateRule, loss: &mut dyn FnMut(&[f32], &mut [f32])) {
        let Self { graph, on: BurnDevice { device, products }, .. } = &*self;
        let batch = &*graph.thin(batch, Some(seed));
        let with_gradients = |(pieces, tensor): (&Pieces<B>, &caloscope_nn::Tensor)| {
            pieces.iter().map(|piece| Tensor::from_inner(piece.clone()).set_require_grad(tensor.is_learned())).collect()
        };
        let mut tensors: Vec<Pieces<Autodiff<B>>> =
            self.tensors.iter().zip(graph.tensors()).map(with_gradients).collect();
        let (products, take) = (*products, take_with_gradient);
        let outputs =
            ForwardPass { graph, batch, device, products, take, tensors: &mut tensors, seed: Some(seed) }.run();
        let output_values = download_values(outputs.clone());
        let mut gradient = vec![0.0; output_values.len()];
        loss(&output_values, &mut gradient);
        // By the chain rule, Σ output · ∂loss/∂output has the same gradient by the weights as the loss itself.
        let mut gradients =
            (outputs.flatten(0, 1) * Tensor::<_, 1>::from_floats(&gradient[..], device)).sum().backward();
        for (tensor, pieces) in tensors.into_iter().enumerate() {
            for (piece, values) in pieces.into_iter().enumerate() {
                match values.grad_remove(&mut gradients) {
                    Some(gradient) => self.update(tensor, piece, gradient, rule),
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
