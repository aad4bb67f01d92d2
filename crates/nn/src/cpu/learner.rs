//! Training. The backward pass moves each layer's weights as soon as it has their gradient.

use caloscope_kernels::{Buffer, elementwise};

use super::{
    layers::{Backward, Setup},
    plan::{Step, lower},
};
use crate::{Batch, Graph, Isa, Learner, Rule, State, Weights};

pub struct CpuLearner {
    isa: Isa,
    graph: Graph,
    moments: usize,
    steps: Vec<Step>,
    results: Vec<Buffer>,
    spare: Vec<Buffer>,
}

impl CpuLearner {
    pub fn new(isa: Isa, graph: &Graph, State { weights, moments }: &State, batch: usize) -> Self {
        let steps = lower(&Setup { isa, graph, weights, moments, batch: Some(batch) });
        let results = vec![Buffer::default(); steps.len()];
        Self { isa, graph: graph.clone(), moments: moments.len(), steps, results, spare: Vec::new() }
    }

    fn forward(&mut self, batch: &Batch, seed: u64) {
        for (number, step) in self.steps.iter_mut().enumerate() {
            let (earlier, later) = self.results.split_at_mut(number);
            let inputs: Vec<&[f32]> = step.inputs.iter().map(|&input| &earlier[input][..]).collect();
            later[0].resize(step.shape.values(batch));
            step.layer.prepare(batch, &inputs, seed);
            step.layer.forward(batch, &inputs, &mut later[0]);
        }
    }

    fn backward(&mut self, batch: &Batch, rule: Rule, output_gradient: Buffer) {
        let mut gradients = vec![None; self.steps.len()];
        gradients[self.steps.len() - 1] = Some(output_gradient);
        for number in (0..self.steps.len()).rev() {
            let Some(mut gradient) = gradients[number].take() else { continue };
            let sources = self.steps[number].inputs.clone();
            let mut to_inputs: Vec<Option<Buffer>> =
                sources.iter().map(|&input| self.steps[input].learns.then(|| self.buffer_like(input))).collect();
            if self.steps[number].learns {
                self.steps[number].layer.backward(Backward {
                    batch,
                    rule,
                    inputs: &sources.iter().map(|&input| &self.results[input][..]).collect::<Vec<_>>(),
                    output: &self.results[number],
                    gradient: &mut gradient,
                    to_inputs: &mut to_inputs,
                });
            }
            self.spare.push(gradient);
            for (input, part) in sources.into_iter().zip(to_inputs) {
                match (&mut gradients[input], part) {
                    (Some(sum), Some(part)) => {
                        elementwise::map(self.isa, sum, [&part], |sum, [part]| sum + part);
                        self.spare.push(part);
                    }
                    (sum @ None, part) => *sum = part,
                    (Some(_), None) => {}
                }
            }
        }
    }

    fn buffer_like(&mut self, step: usize) -> Buffer {
        let len = self.results[step].len();
        // The smallest that fits, or else every spare buffer would grow to the size of the largest result.
        let fitting = (0..self.spare.len()).rev().filter(|&spare| self.spare[spare].capacity() >= len);
        let smallest = fitting.min_by_key(|&spare| self.spare[spare].capacity());
        let mut buffer = smallest.map(|spare| self.spare.remove(spare)).unwrap_or_default();
        buffer.resize(len);
        buffer
    }

    /// Copy 0 is the weights, and the moments follow.
    fn collect(&self, copy: usize) -> Weights {
        let mut weights = Weights::zeros(&self.graph);
        self.steps.iter().for_each(|step| step.layer.store(copy, &mut weights));
        weights
    }
}

impl Learner for CpuLearner {
    fn step(&mut self, batch: &Batch, seed: u64, rule: Rule, loss: &mut dyn FnMut(&[f32], &mut [f32])) {
        let batch = &*self.graph.thin(batch, Some(seed));
        // From inside the pool, so that no kernel has to wake it.
        rayon::scope(|_| self.forward(batch, seed));
        let last = self.steps.len() - 1;
        let mut gradient = self.buffer_like(last);
        loss(&self.results[last], &mut gradient);
        // A sure answer's tiny gradient would turn subnormal on its way back, and slow every product.
        elementwise::map(self.isa, &mut gradient, [], |value, []| if value.abs() < 1e-15 { 0.0 } else { value });
        rayon::scope(|_| self.backward(batch, rule, gradient));
    }

    fn weights(&self) -> Weights {
        self.collect(0)
    }

    fn moments(&self) -> Vec<Weights> {
        (1..=self.moments).map(|copy| self.collect(copy)).collect()
    }
}
