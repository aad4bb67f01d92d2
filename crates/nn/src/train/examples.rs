//! What a task gives the trainer: batches of events, and the loss of a network's answers.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

use crate::{Batch, Learner, UpdateRule};

/// Numbered events, and how to judge a network's answers to them.
pub trait Examples {
    type Truth;

    fn count(&self) -> usize;

    /// The same numbers in the same epoch must give the same batch.
    fn batch(&self, numbers: &[usize], epoch: usize) -> (Batch, Self::Truth);

    /// Returns the loss summed over the events, and writes its derivative by each output to `gradient`.
    fn loss(&self, outputs: &[f32], truth: &Self::Truth, gradient: &mut [f32]) -> Loss;

    /// Takes one step of the optimiser on the mean loss of these events.
    fn train_step(
        &self,
        learner: &mut dyn Learner,
        numbers: &[usize],
        epoch: usize,
        seed: u64,
        rule: UpdateRule,
    ) -> Loss {
        let (batch, truth) = self.batch(numbers, epoch);
        let event_weight = 1.0 / numbers.len() as f32;
        let mut loss = Loss::default();
        learner.step(&batch, seed, rule, &mut |outputs, gradient| {
            loss = self.loss(outputs, &truth, gradient);
            gradient.iter_mut().for_each(|value| *value *= event_weight);
        });
        loss
    }
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Loss {
    pub sum: f64,
    /// How many events were answered wrongly, for a task whose answers are right or wrong.
    pub mistakes: Option<usize>,
}

impl AddAssign for Loss {
    fn add_assign(&mut self, other: Self) {
        self.sum += other.sum;
        self.mistakes = other.mistakes.map(|mistakes| mistakes + self.mistakes.unwrap_or(0));
    }
}
