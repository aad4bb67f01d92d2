//! The values of a graph's tensors.

use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;
use serde::{Deserialize, Serialize};

use crate::{Graph, Role};

/// Each tensor's values, in the order of [`Graph::tensors`].
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Weights(pub Vec<Vec<f32>>);

/// The width of the uniform distribution that the initial weights are drawn from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Init {
    /// ±1/√fan-in for weights and biases, which is PyTorch's default.
    Torch,
    /// ±√(6/(fan-in + fan-out)) and no bias, which is Keras's default.
    Xavier,
    /// ±√(6/fan-in) and no bias, which keeps the variance through ReLUs.
    He,
}

impl Weights {
    pub fn random(graph: &Graph, init: Init, seed: u64) -> Self {
        let mut random = Pcg64Mcg::seed_from_u64(seed);
        // A bias has no fans of its own, and uses those of the weight before it.
        let mut fan_in = 1.0_f32;
        let mut fan_out = 1.0_f32;
        let values = |tensor: &crate::Tensor| {
            if let [rows, columns, inputs, outputs] = tensor.axes[..] {
                fan_in = (rows * columns * inputs) as f32;
                fan_out = (rows * columns * outputs) as f32;
            }
            let half_width = match (tensor.role, init) {
                (Role::Weight | Role::Bias, Init::Torch) => fan_in.sqrt().recip(),
                (Role::Weight, Init::Xavier) => (6.0 / (fan_in + fan_out)).sqrt(),
                (Role::Weight, Init::He) => (6.0 / fan_in).sqrt(),
                (Role::Scale | Role::Variance, _) => return vec![1.0; tensor.values()],
                (Role::Bias | Role::Shift | Role::Mean, _) => return vec![0.0; tensor.values()],
            };
            (0..tensor.values()).map(|_| half_width * (2.0 * random.random::<f32>() - 1.0)).collect()
        };
        Self(graph.tensors().iter().map(values).collect())
    }

    /// Random weights for comparing two implementations. Batch norms shift far from zero, so that rounding seldom
    /// decides whether the ReLU after one opens, which would make the gradient jump.
    pub fn for_comparison(graph: &Graph, seed: u64) -> Self {
        let mut weights = Self::random(graph, Init::Torch, seed);
        let mut random = Pcg64Mcg::seed_from_u64(!seed);
        for (values, tensor) in weights.0.iter_mut().zip(graph.tensors()) {
            match tensor.role {
                Role::Scale => values.fill_with(|| random.random_range(0.5..1.0)),
                Role::Shift => values.fill_with(|| if random.random_bool(0.8) { 3.0 } else { -3.0 }),
                _ => {}
            }
        }
        weights
    }

    pub fn zeros(graph: &Graph) -> Self {
        Self(graph.tensors().iter().map(|tensor| vec![0.0; tensor.values()]).collect())
    }
}
