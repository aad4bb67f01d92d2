//! Batch normalisation, by the batch's statistics in training and by their running means otherwise.

use caloscope_kernels::norm::{self, Normalisation};

use super::{BackwardPass, Layer, LayerSetup, StatePart, parameter::Parameter};
use crate::{Batch, InstructionSet, NORM_EPSILON, NORM_MOMENTUM, UpdateRule, Weights};

pub struct BatchNorm {
    isa: InstructionSet,
    gamma: Parameter,
    beta: Parameter,
    /// The running mean and the running variance, which inference uses.
    running: [Parameter; 2],
    pub mean: Vec<f32>,
    pub inverse_sigma: Vec<f32>,
    /// The whole normalisation, written as y = scale·x + shift.
    pub scale: Vec<f32>,
    pub shift: Vec<f32>,
    /// The slope below zero of the leaky ReLU that is fused into it, or 1 for none.
    slope: f32,
}

impl BatchNorm {
    pub fn new(setup: &LayerSetup, number: usize) -> Self {
        let first = setup.graph.nodes()[number].tensors.start;
        let [gamma, beta, mean, variance] = std::array::from_fn(|tensor| Parameter::new(setup, first + tensor));

        let mut layer = Self {
            isa: setup.isa,
            gamma,
            beta,
            running: [mean, variance],
            mean: Vec::new(),
            inverse_sigma: Vec::new(),
            scale: Vec::new(),
            shift: Vec::new(),
            slope: 1.0,
        };
        layer.normalise_by(&setup.weights.0[first + 2], &setup.weights.0[first + 3]);
        layer
    }

    pub fn with_slope(self, slope: f32) -> Self {
        Self { slope, ..self }
    }

    fn normalisation(&self) -> Normalisation<'_> {
        let Self { mean, inverse_sigma, scale, shift, slope, .. } = self;
        Normalisation { mean, inverse_sigma, scale, shift, slope: *slope }
    }

    fn normalise_by(&mut self, mean: &[f32], variance: &[f32]) {
        self.mean = mean.to_vec();
        self.inverse_sigma = variance.iter().map(|variance| (variance + NORM_EPSILON).sqrt().recip()).collect();
        self.scale =
            self.inverse_sigma.iter().zip(self.gamma.values()).map(|(inverse, gamma)| inverse * gamma).collect();
        let terms = self.beta.values().iter().zip(&self.scale).zip(mean);
        self.shift = terms.map(|((beta, scale), mean)| beta - scale * mean).collect();
    }

    /// Normalises by a batch's statistics from now on, and moves the running statistics towards them. `moments` holds
    /// the means and then the biased variances, over `rows` rows.
    pub fn observe(&mut self, moments: &[f32], rows: usize) {
        let (mean, variance) = moments.split_at(self.scale.len());
        self.normalise_by(mean, variance);
        // One row has no variance to learn from.
        if rows > 1 {
            let unbiased = rows as f32 / (rows - 1) as f32;
            for (running, (moments, factor)) in self.running.iter_mut().zip([(mean, 1.0), (variance, unbiased)]) {
                for (running, moment) in running.values.iter_mut().zip(moments) {
                    *running += NORM_MOMENTUM * (factor * moment - *running);
                }
            }
        }
    }

    /// Moves γ and β. `gradients` holds the gradient of γ, followed by that of β.
    pub fn learn(&mut self, gradients: &[f32], rule: UpdateRule) {
        let (gamma_gradient, beta_gradient) = gradients.split_at(self.scale.len());
        self.gamma.update(rule).apply(self.isa, gamma_gradient);
        self.beta.update(rule).apply(self.isa, beta_gradient);
    }
}

impl Layer for BatchNorm {
    fn prepare(&mut self, _: &Batch, inputs: &[&[f32]], _: u64) {
        let mut moments = vec![0.0; 2 * self.scale.len()];
        norm::moments(self.isa, inputs[0], &mut moments);
        self.observe(&moments, inputs[0].len() / self.scale.len());
    }

    fn forward(&self, _: &Batch, inputs: &[&[f32]], output: &mut [f32]) {
        self.normalisation().forward(self.isa, inputs[0], output);
    }

    fn backward(&mut self, BackwardPass { rule, inputs, gradient, input_gradients, .. }: BackwardPass) {
        let input_gradient = input_gradients[0].as_deref_mut().unwrap_or_default();
        let gradients = self.normalisation().backward(self.isa, inputs[0], gradient, input_gradient);
        self.learn(&gradients, rule);
    }

    fn store(&self, part: StatePart, weights: &mut Weights) {
        [&self.gamma, &self.beta].into_iter().chain(&self.running).for_each(|tensor| tensor.store(part, weights));
    }
}
