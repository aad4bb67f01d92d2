//! The CPU executor: a graph is turned into a [`plan`] of [`layers`], which call the kernels.

mod layers;
mod learner;
mod plan;
mod predictor;

use caloscope_kernels::{Arithmetic, Precisions, Purpose, multiply_add_loop};

use crate::{Device, Graph, InstructionSet, Learner, LearnerState, Precision, Predictor, Weights};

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

    fn learner(&self, graph: &Graph, state: LearnerState, batch: usize, precision: Precision) -> Box<dyn Learner> {
        let precisions = Precisions { forward: precision, backward: precision };
        Box::new(learner::CpuLearner::new(self.0, graph, &state, Purpose::Training { batch, precisions }))
    }

    fn fastest_precision(&self) -> Precision {
        if self.0.has_bf16() { Precision::Bf16 } else { Precision::F32 }
    }

    fn multiply_add_loop(&self, precision: Precision) -> Option<u64> {
        Some(multiply_add_loop(Arithmetic { isa: self.0, precision }, 200_000))
    }
}
