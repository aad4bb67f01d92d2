//! The CPU executor: a graph is turned into a [`plan`] of [`layers`], which call the kernels.

mod layers;
mod learner;
mod plan;
mod predictor;

use crate::{Device, Graph, InstructionSet, Learner, LearnerState, Predictor, Weights};

#[derive(Clone, Copy, Debug)]
pub struct Cpu(pub InstructionSet);

impl Default for Cpu {
    fn default() -> Self {
        Self(InstructionSet::best())
    }
}

impl Device for Cpu {
    fn predictor(&self, graph: &Graph, weights: &Weights) -> Box<dyn Predictor> {
        Box::new(predictor::CpuPredictor::new(self.0, graph, weights))
    }

    fn learner(&self, graph: &Graph, state: LearnerState, batch: usize) -> Box<dyn Learner> {
        Box::new(learner::CpuLearner::new(self.0, graph, &state, batch))
    }
}
