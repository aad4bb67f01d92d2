//! Inference. Each thread takes a few events through the network, so that their values stay in its cache.

use std::{
    ops::Range,
    sync::{Mutex, PoisonError},
};

use caloscope_kernels::{AlignedBuffer, Purpose};
use rayon::prelude::*;

use super::{
    layers::LayerSetup,
    plan::{Step, plan_steps},
};
use crate::{Batch, Graph, InstructionSet, MultiplyAdds, Predictor, Weights};

/// A step's result of this many floats still leaves room in a core's cache.
const CACHE_FLOATS: usize = 1 << 16;
const MAX_EVENTS_AT_ONCE: usize = 192;

pub struct CpuPredictor {
    graph: Graph,
    steps: Vec<Step>,
    /// Ranges of steps, each of which takes its own number of events at once. See [`split_into_stages`].
    stages: Vec<Range<usize>>,
    /// The index of the buffer that each step writes.
    buffer_of_step: Vec<usize>,
    /// Sets of buffers that no thread is using.
    workspaces: Mutex<Vec<Vec<AlignedBuffer>>>,
}

/// The earlier steps whose results this step or a later one reads.
fn live_results(steps: &[Step], step: usize) -> impl Iterator<Item = usize> {
    steps[step..].iter().flat_map(|later| later.inputs.iter().copied()).filter(move |&input| input < step)
}

/// Gives each step the first buffer that holds no live result.
fn assign_buffers(steps: &[Step]) -> Vec<usize> {
    let mut buffer_of_step: Vec<usize> = Vec::new();
    for step in 0..steps.len() {
        buffer_of_step
            .extend((0..).find(|&buffer| live_results(steps, step).all(|input| buffer_of_step[input] != buffer)));
    }
    buffer_of_step
}

/// The work on points has many values and few weights, and what follows has the opposite, so each is a stage of its own.
/// The second starts after the points are pooled, at the first step that needs nothing but the result just before it.
fn split_into_stages(steps: &[Step]) -> Vec<Range<usize>> {
    let after_pooling = steps.iter().rposition(|step| step.shape.map.is_none()).map_or(steps.len(), |last| last + 2);
    let cut = (after_pooling..steps.len()).find(|&step| live_results(steps, step).all(|input| input + 1 == step));
    let first_stage = 0..cut.unwrap_or(steps.len());
    [first_stage].into_iter().chain(cut.map(|cut| cut..steps.len())).collect()
}

impl CpuPredictor {
    pub fn new(isa: InstructionSet, graph: &Graph, weights: &Weights) -> Self {
        let steps = plan_steps(&LayerSetup { isa, graph, weights, moments: &[], purpose: Purpose::Inference });
        let stages = split_into_stages(&steps);
        let buffer_of_step = assign_buffers(&steps);
        Self { graph: graph.clone(), steps, stages, buffer_of_step, workspaces: Mutex::default() }
    }

    /// Few events, so that their values stay in cache, unless reading the weights again for each few would cost more.
    fn events_at_once(&self, stage: usize, batch: &Batch) -> usize {
        let steps = &self.steps[self.stages[stage].clone()];
        let largest = steps.iter().map(|step| step.shape.values(batch) / batch.events()).max().unwrap_or(1);
        let weights = steps.iter().map(|step| step.weight_count).sum::<usize>();
        (CACHE_FLOATS.max(weights / 2) / largest.max(1)).clamp(1, MAX_EVENTS_AT_ONCE)
    }

    /// Fills `output` with the result of a stage. The threads each take `events` events at a time.
    fn run_in_parts(&self, stage: usize, batch: &Batch, events: usize, output: &mut [f32]) {
        let len = output.len() / batch.events();
        output.par_chunks_mut(events * len).enumerate().for_each(|(part, output)| {
            self.run(stage, &batch.slice(part * events..batch.events().min((part + 1) * events)), output);
        });
    }

    /// Runs a stage, after the stages before it.
    fn run(&self, stage: usize, batch: &Batch, output: &mut [f32]) {
        let workspaces = || self.workspaces.lock().unwrap_or_else(PoisonError::into_inner);
        let spare = workspaces().pop();
        let mut buffers = spare.unwrap_or_else(|| vec![AlignedBuffer::default(); self.steps.len()]);
        let Range { start, end } = self.stages[stage];
        if let Some(before) = stage.checked_sub(1) {
            let input = &mut buffers[self.buffer_of_step[start - 1]];
            input.resize(self.steps[start - 1].shape.values(batch));
            self.run_in_parts(before, batch, self.events_at_once(before, batch), input);
        }
        for (step, &buffer) in self.steps[start..end].iter().zip(&self.buffer_of_step[start..]) {
            let mut result = std::mem::take(&mut buffers[buffer]);
            result.resize(step.shape.values(batch));
            let inputs: Vec<&[f32]> =
                step.inputs.iter().map(|&input| &buffers[self.buffer_of_step[input]][..]).collect();
            step.layer.forward(batch, &inputs, &mut result);
            buffers[buffer] = result;
        }
        output.copy_from_slice(&buffers[self.buffer_of_step[end - 1]]);
        workspaces().push(buffers);
    }
}

impl Predictor for CpuPredictor {
    fn predict(&self, batch: &Batch) -> Vec<f32> {
        let batch = &*self.graph.thin(batch, None);
        let last = self.stages.len() - 1;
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

    fn multiply_adds(&self, batch: &Batch) -> Option<MultiplyAdds> {
        let batch = &*self.graph.thin(batch, None);
        Some(self.steps.iter().map(|step| step.layer.multiply_adds(batch, step.shape.values(batch))).sum())
    }
}
