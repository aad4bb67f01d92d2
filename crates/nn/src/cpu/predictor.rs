//! Inference. Each thread takes a few events through the network, so that their values stay in its cache.

use std::{
    ops::Range,
    sync::{Mutex, PoisonError},
};

use caloscope_kernels::Buffer;
use rayon::prelude::*;

use super::{
    layers::Setup,
    plan::{Step, lower},
};
use crate::{Batch, Graph, Isa, Predictor, Weights};

/// The floats of a step's result that leave room in a core's cache.
const CACHED: usize = 1 << 16;
const MOST_EVENTS_AT_ONCE: usize = 192;

pub struct CpuPredictor {
    graph: Graph,
    steps: Vec<Step>,
    /// The work on points is a stage of its own: it has many values and few weights, and what follows the opposite.
    stages: Vec<Range<usize>>,
    /// The buffer that each step writes. One is used again once its readers have run.
    slots: Vec<usize>,
    workspaces: Mutex<Vec<Vec<Buffer>>>,
}

impl CpuPredictor {
    pub fn new(isa: Isa, graph: &Graph, weights: &Weights) -> Self {
        let steps = lower(&Setup { isa, graph, weights, moments: &[], batch: None });
        // The results from before a step that it, or a later one, reads.
        let needed = |step: usize| {
            steps[step..].iter().flat_map(|later| later.inputs.iter().copied()).filter(move |&input| input < step)
        };
        let mut slots: Vec<usize> = Vec::new();
        for step in 0..steps.len() {
            slots.extend((0..).find(|&slot| needed(step).all(|input| slots[input] != slot)));
        }
        let after_points = steps.iter().rposition(|step| step.shape.map.is_none()).map_or(steps.len(), |last| last + 2);
        let cut = (after_points..steps.len()).find(|&step| needed(step).all(|input| input + 1 == step));
        let stages = cut
            .into_iter()
            .chain([steps.len()])
            .scan(0, |start, end| Some(std::mem::replace(start, end)..end))
            .collect();
        Self { graph: graph.clone(), steps, stages, slots, workspaces: Mutex::default() }
    }

    /// Few, unless the weights are so many that reading them again for each few would cost more.
    fn events_at_once(&self, stage: usize, batch: &Batch) -> usize {
        let steps = &self.steps[self.stages[stage].clone()];
        let largest = steps.iter().map(|step| step.shape.values(batch) / batch.events()).max().unwrap_or(1);
        let weights = steps.iter().map(|step| step.weights).sum::<usize>();
        (CACHED.max(weights / 2) / largest.max(1)).clamp(1, MOST_EVENTS_AT_ONCE)
    }

    /// Fills `output` with the result of a stage, in parts of so many events.
    fn run_in_parts(&self, stage: usize, batch: &Batch, events: usize, output: &mut [f32]) {
        let len = output.len() / batch.events();
        output.par_chunks_mut(events * len).enumerate().for_each(|(part, output)| {
            self.run(stage, &batch.slice(part * events..batch.events().min((part + 1) * events)), output);
        });
    }

    fn run(&self, stage: usize, batch: &Batch, output: &mut [f32]) {
        let workspaces = || self.workspaces.lock().unwrap_or_else(PoisonError::into_inner);
        let spare = workspaces().pop();
        let mut buffers = spare.unwrap_or_else(|| vec![Buffer::default(); self.steps.len()]);
        let Range { start, end } = self.stages[stage];
        if let Some(before) = stage.checked_sub(1) {
            let input = &mut buffers[self.slots[start - 1]];
            input.resize(self.steps[start - 1].shape.values(batch));
            self.run_in_parts(before, batch, self.events_at_once(before, batch), input);
        }
        for (step, &slot) in self.steps[start..end].iter().zip(&self.slots[start..]) {
            let mut result = std::mem::take(&mut buffers[slot]);
            result.resize(step.shape.values(batch));
            let inputs: Vec<&[f32]> = step.inputs.iter().map(|&input| &buffers[self.slots[input]][..]).collect();
            step.layer.forward(batch, &inputs, &mut result);
            buffers[slot] = result;
        }
        output.copy_from_slice(&buffers[self.slots[end - 1]]);
        workspaces().push(buffers);
    }
}

impl Predictor for CpuPredictor {
    fn predict(&self, batch: &Batch) -> Vec<f32> {
        let (batch, last) = (&*self.graph.thin(batch, None), self.stages.len() - 1);
        let mut outputs = vec![0.0; batch.events() * self.graph.output().iter().product::<usize>()];
        if batch.events() > 0 {
            let parts = batch
                .events()
                .div_ceil(self.events_at_once(last, batch))
                .next_multiple_of(rayon::current_num_threads());
            self.run_in_parts(last, batch, batch.events().div_ceil(parts), &mut outputs);
        }
        outputs
    }
}
