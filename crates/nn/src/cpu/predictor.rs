//! Inference. Each thread takes a few events through the whole network, so that their values stay in its cache.

use std::sync::{Mutex, PoisonError};

use caloscope_kernels::Buffer;
use rayon::prelude::*;

use super::{
    layers::Setup,
    plan::{Step, lower},
};
use crate::{Batch, Graph, Isa, Predictor, Weights};

/// The floats of a step's result that leave room in a core's cache.
const CACHED: usize = 1 << 16;

pub struct CpuPredictor {
    steps: Vec<Step>,
    /// The buffer that each step writes. One is used again once its readers have run.
    slots: Vec<usize>,
    graph: Graph,
    workspaces: Mutex<Vec<Vec<Buffer>>>,
}

impl CpuPredictor {
    pub fn new(isa: Isa, graph: &Graph, weights: &Weights) -> Self {
        let steps = lower(&Setup { isa, graph, weights, moments: &[], batch: None });
        let mut slots: Vec<usize> = Vec::new();
        for step in 0..steps.len() {
            let needed: Vec<usize> = steps[step..]
                .iter()
                .flat_map(|later| &later.inputs)
                .filter_map(|&input| slots.get(input).copied())
                .collect();
            slots.extend((0..).find(|slot| !needed.contains(slot)));
        }
        Self { steps, slots, graph: graph.clone(), workspaces: Mutex::default() }
    }

    /// Few, unless the weights are so many that reading them again for each few would cost more.
    fn events_at_once(&self, batch: &Batch) -> usize {
        let largest = self.steps.iter().map(|step| step.shape.values(batch) / batch.events()).max().unwrap_or(1);
        let fair_share = batch.events().div_ceil(rayon::current_num_threads());
        (CACHED.max(self.graph.parameters() / 2) / largest.max(1)).clamp(1, 192).min(fair_share)
    }

    fn run(&self, batch: &Batch, output: &mut [f32]) {
        let workspaces = || self.workspaces.lock().unwrap_or_else(PoisonError::into_inner);
        let spare = workspaces().pop();
        let mut buffers = spare.unwrap_or_else(|| vec![Buffer::default(); self.steps.len()]);
        for (step, &slot) in self.steps.iter().zip(&self.slots) {
            let mut result = std::mem::take(&mut buffers[slot]);
            result.resize(step.shape.values(batch));
            let inputs: Vec<&[f32]> = step.inputs.iter().map(|&input| &buffers[self.slots[input]][..]).collect();
            step.layer.forward(batch, &inputs, &mut result);
            buffers[slot] = result;
        }
        output.copy_from_slice(&buffers[self.slots[self.steps.len() - 1]]);
        workspaces().push(buffers);
    }
}

impl Predictor for CpuPredictor {
    fn predict(&self, batch: &Batch) -> Vec<f32> {
        let (batch, len) = (&*self.graph.thin(batch, None), self.graph.output().iter().product::<usize>());
        let mut outputs = vec![0.0; batch.events() * len];
        if batch.events() > 0 {
            let events = self.events_at_once(batch);
            outputs.par_chunks_mut(events * len).enumerate().for_each(|(chunk, outputs)| {
                self.run(&batch.slice(chunk * events..batch.events().min((chunk + 1) * events)), outputs);
            });
        }
        outputs
    }
}
