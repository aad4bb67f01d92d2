//! The optimisers, each one pass over a gradient, its weights and their moments.

use std::ops::Range;

use rayon::prelude::*;

use crate::{InstructionSet, elementwise::MIN_CHUNK_LEN};

/// One step of an optimiser, as PyTorch defines it.
#[derive(Clone, Copy, Debug)]
pub enum UpdateRule {
    /// v ← momentum·v + g;  w ← w − rate·v
    Sgd { rate: f32, momentum: f32 },
    /// Adam with decoupled weight decay. The first step is 1.
    AdamW { rate: f32, decay: f32, step: u64 },
}

impl UpdateRule {
    pub const BETAS: [f32; 2] = [0.9, 0.999];
    pub const EPSILON: f32 = 1e-8;

    /// How many running moments it keeps of each weight's gradient.
    pub fn moments(self) -> usize {
        match self {
            Self::Sgd { .. } => 1,
            Self::AdamW { .. } => 2,
        }
    }

    /// The factors that correct Adam's two moments, at this step, for having started at zero.
    pub fn bias_corrections(step: u64) -> [f32; 2] {
        Self::BETAS.map(|beta| (1.0 / (1.0 - f64::from(beta).powf(step as f64))) as f32)
    }
}

/// An optimiser's step that only lacks its gradient.
pub struct Update<'a> {
    pub rule: UpdateRule,
    pub weights: &'a mut [f32],
    /// Each as long as the weights, or empty where the rule does not keep it.
    pub moments: [&'a mut [f32]; 2],
}

impl Update<'_> {
    /// Takes the step, on all threads.
    pub fn apply(&mut self, isa: InstructionSet, gradient: &[f32]) {
        self.chunks(MIN_CHUNK_LEN)
            .zip(gradient.par_chunks(MIN_CHUNK_LEN))
            .for_each(|(update, gradient)| update.step(isa, gradient));
    }

    pub(crate) fn part(&mut self, range: Range<usize>) -> Update<'_> {
        let moments = self.moments.each_mut().map(|moment| moment.get_mut(range.clone()).unwrap_or_default());
        Update { rule: self.rule, weights: &mut self.weights[range], moments }
    }

    pub(crate) fn chunks(&mut self, len: usize) -> impl IndexedParallelIterator<Item = Update<'_>> {
        let rule = self.rule;
        let mut moments = self.moments.each_mut().map(|moment| moment.chunks_mut(len));
        let chunk = |weights| Update {
            rule,
            weights,
            moments: moments.each_mut().map(|chunks| chunks.next().unwrap_or_default()),
        };
        self.weights.chunks_mut(len).map(chunk).collect::<Vec<_>>().into_par_iter()
    }

    /// Takes the step, on this thread.
    pub(crate) fn step(self, isa: InstructionSet, gradient: &[f32]) {
        let Self { rule, weights, moments: [first, second] } = self;
        assert_eq!((weights.len(), first.len()), (gradient.len(), gradient.len()));
        let each = weights.iter_mut().zip(first).zip(gradient);
        isa.run(
            #[inline(always)]
            move || match rule {
                UpdateRule::Sgd { rate, momentum } => {
                    for ((weight, velocity), gradient) in each {
                        *velocity = flush_to_zero(momentum * *velocity + gradient);
                        *weight -= rate * *velocity;
                    }
                }
                UpdateRule::AdamW { rate, decay, step } => {
                    let [beta1, beta2] = UpdateRule::BETAS;
                    let [correction1, correction2] = UpdateRule::bias_corrections(step);
                    for (((weight, mean), &gradient), square) in each.zip(second) {
                        *mean = flush_to_zero(beta1 * *mean + (1.0 - beta1) * gradient);
                        *square = flush_to_zero(beta2 * *square + (1.0 - beta2) * gradient * gradient);
                        let direction = *mean * correction1 / ((*square * correction2).sqrt() + UpdateRule::EPSILON);
                        *weight -= rate * (direction + decay * *weight);
                    }
                }
            },
        );
    }
}

/// The moments of a dead unit decay into subnormal numbers, on which CPUs are a hundred times slower.
#[inline(always)]
fn flush_to_zero(moment: f32) -> f32 {
    if moment.abs() < 1e-30 { 0.0 } else { moment }
}
