//! Training. The backward pass moves each layer's weights as soon as it has their gradient.

use caloscope_kernels::{AlignedBuffer, Purpose, elementwise};

use super::{
    layers::{BackwardPass, LayerSetup, StatePart},
    plan::{Step, plan_steps},
};
use crate::{Batch, Graph, InstructionSet, Learner, LearnerState, MultiplyAdds, UpdateRule, Weights};

pub struct CpuLearner {
    isa: InstructionSet,
    graph: Graph,
    moment_count: usize,
    steps: Vec<Step>,
    /// Each step's output in the last forward pass.
    results: Vec<AlignedBuffer>,
    /// Buffers that held gradients and are free to be used again.
    spare: Vec<AlignedBuffer>,
}

impl CpuLearner {
    pub fn new(
        isa: InstructionSet,
        graph: &Graph,
        LearnerState { weights, moments }: &LearnerState,
        purpose: Purpose,
    ) -> Self {
        let steps = plan_steps(&LayerSetup { isa, graph, weights, moments, purpose });
        let results = vec![AlignedBuffer::default(); steps.len()];
        Self { isa, graph: graph.clone(), moment_count: moments.len(), steps, results, spare: Vec::new() }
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

    fn backward(&mut self, batch: &Batch, rule: UpdateRule, output_gradient: AlignedBuffer) {
        let mut gradients = vec![None; self.steps.len()];
        gradients[self.steps.len() - 1] = Some(output_gradient);
        for number in (0..self.steps.len()).rev() {
            let Some(mut gradient) = gradients[number].take() else { continue };
            let sources = self.steps[number].inputs.clone();
            let mut input_gradients: Vec<Option<AlignedBuffer>> = sources
                .iter()
                .map(|&input| self.steps[input].needs_gradient.then(|| self.buffer_like(input)))
                .collect();
            if self.steps[number].needs_gradient {
                self.steps[number].layer.backward(BackwardPass {
                    batch,
                    rule,
                    inputs: &sources.iter().map(|&input| &self.results[input][..]).collect::<Vec<_>>(),
                    output: &self.results[number],
                    gradient: &mut gradient,
                    input_gradients: &mut input_gradients,
                });
            }
            self.spare.push(gradient);
            for (input, part) in sources.into_iter().zip(input_gradients) {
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

    /// A buffer of the size of this step's output.
    fn buffer_like(&mut self, step: usize) -> AlignedBuffer {
        let len = self.results[step].len();
        // It takes the smallest spare that fits, or else they would all grow to the size of the largest result.
        let fitting = (0..self.spare.len()).rev().filter(|&spare| self.spare[spare].capacity() >= len);
        let smallest = fitting.min_by_key(|&spare| self.spare[spare].capacity());
        let mut buffer = smallest.map(|spare| self.spare.remove(spare)).unwrap_or_default();
        buffer.resize(len);
        buffer
    }

    fn gather(&self, part: StatePart) -> Weights {
        let mut weights = Weights::zeros(&self.graph);
        self.steps.iter().for_each(|step| step.layer.store(part, &mut weights));
        weights
    }
}

impl Learner for CpuLearner {
    fn step(&mut self, batch: &Batch, seed: u64, rule: UpdateRule, loss: &mut dyn FnMut(&[f32], &mut [f32])) {
        let batch = &*self.graph.thin(batch, Some(seed));
        // The pass runs inside the thread pool, so that its kernels need not each wake the pool.
        rayon::scope(|_| self.forward(batch, seed));
        let last = self.steps.len() - 1;
        let mut gradient = self.buffer_like(last);
        loss(&self.results[last], &mut gradient);
        // A confident answer has a tiny gradient. It would turn subnormal on its way back, and slow every product.
        elementwise::map(self.isa, &mut gradient, [], |value, []| if value.abs() < 1e-15 { 0.0 } else { value });
        rayon::scope(|_| self.backward(batch, rule, gradient));
    }

    fn weights(&self) -> Weights {
        self.gather(StatePart::Weights)
    }

    fn moments(&self) -> Vec<Weights> {
        (0..self.moment_count).map(|moment| self.gather(StatePart::Moment(moment))).collect()
    }

    fn multiply_adds(&self, batch: &Batch) -> Option<MultiplyAdds> {
        let batch = &*self.graph.thin(batch, None);
        let of_step = |step: &Step| {
            let values = step.shape.values(batch);
            let gradient = step.layer.gradient_multiply_adds(values);
            let passes_gradient = step.inputs.iter().any(|&input| self.steps[input].needs_gradient);
            step.layer.multiply_adds(batch, values)
                + gradient
                + if passes_gradient { gradient } else { MultiplyAdds::default() }
        };
        Some(self.steps.iter().map(of_step).sum())
    }
}
