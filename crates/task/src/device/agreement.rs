//! Holds a device against the CPU, with the same weights, events and dropout.

use caloscope_core::{Result, refuse};
use caloscope_nn::{Examples, Graph, LearnerState, Precision, UpdateRule, Weights};
use serde::Serialize;

use super::Device;

/// Gradients get more room, since rounding can turn a ReLU off, or swap a neighbour or a maximum.
const LIMITS: Difference = Difference { outputs: 1e-3, gradients: 5e-2 };

/// Each is the length of the difference, relative to the length of the CPU's values.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Difference {
    pub outputs: f64,
    pub gradients: f64,
}

impl Difference {
    /// On the first so many events. It is an error if it is beyond the limits.
    pub fn checked(device: &Device, model: &str, graph: &Graph, sample: &impl Examples, events: usize) -> Result<Self> {
        let numbers: Vec<usize> = (0..events).map(|number| number % sample.count()).collect();
        let weights = &Weights::for_comparison(graph, 1);
        let [theirs, ours] = [device, &Device::default()].map(|device| {
            let outputs = device.predictor(graph, weights).predict(&sample.batch(&numbers, 0).0);
            let mut learner = device.learner(
                graph,
                LearnerState { weights: weights.clone(), moments: vec![Weights::zeros(graph)] },
                events,
                Precision::F32,
            );
            // After one step, the velocity is the gradient.
            sample.train_step(&mut *learner, &numbers, 0, 1, UpdateRule::Sgd { rate: 0.0, momentum: 0.0 });
            [outputs, learner.moments()[0].0.concat()]
        });
        let [outputs, gradients] = [0, 1].map(|part| {
            let squares = |(&theirs, &ours): (&f32, &f32)| [theirs - ours, ours].map(|value| f64::from(value).powi(2));
            let sums =
                theirs[part].iter().zip(&ours[part]).map(squares).fold([0.0; 2], |a, b| [a[0] + b[0], a[1] + b[1]]);
            (sums[0] / sums[1]).sqrt()
        });
        if outputs <= LIMITS.outputs && gradients <= LIMITS.gradients {
            return Ok(Self { outputs, gradients });
        }
        refuse!(
            "{device} disagrees with the CPU on {model}, for a batch of {events}: outputs by {outputs:.0e} and gradients by {gradients:.0e}, \
             where {:.0e} and {:.0e} are allowed. Use a smaller «batch», or «device=cpu»",
            LIMITS.outputs,
            LIMITS.gradients
        )
    }
}
