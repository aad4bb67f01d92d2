//! The trainer. Its result depends on the seed, and neither on the threads nor on being killed and resumed.

mod checkpoint;
mod settings;

use std::{
    ops::{AddAssign, ControlFlow},
    path::Path,
    time::{Duration, Instant},
};

use checkpoint::{Checkpoint, Position};
use rand::{SeedableRng, seq::SliceRandom};
use rand_pcg::Pcg64Mcg;
use serde::{Deserialize, Serialize};
pub use settings::{Optimiser, Schedule, Training};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::{Batch, Device, Error, Graph, Init, Learner, Result, Rule, State, Weights};

/// Checkpoints are this many times further apart than it takes to write one, so they cost 2% of the time.
const CHECKPOINT_SPACING: u32 = 50;
const LEAST_CHECKPOINT_INTERVAL: Duration = Duration::from_secs(1);
const VALIDATION_BATCH: usize = 256;

/// Numbered events, and how to judge a network's answers to them.
pub trait Examples {
    type Truth;

    fn count(&self) -> usize;

    /// The same numbers in the same epoch must give the same batch.
    fn batch(&self, numbers: &[usize], epoch: usize) -> (Batch, Self::Truth);

    /// The loss summed over the events. Writes its gradient by each output.
    fn loss(&self, outputs: &[f32], truth: &Self::Truth, gradient: &mut [f32]) -> Loss;

    /// One step down the mean loss of these events.
    fn train_step(&self, learner: &mut dyn Learner, numbers: &[usize], epoch: usize, seed: u64, rule: Rule) -> Loss {
        let ((batch, truth), share) = (self.batch(numbers, epoch), 1.0 / numbers.len() as f32);
        let mut loss = Loss::default();
        learner.step(&batch, seed, rule, &mut |outputs, gradient| {
            loss = self.loss(outputs, &truth, gradient);
            gradient.iter_mut().for_each(|value| *value *= share);
        });
        loss
    }
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Loss {
    pub sum: f64,
    /// How many events were answered wrongly, where that can be said.
    pub mistakes: Option<usize>,
}

impl AddAssign for Loss {
    fn add_assign(&mut self, other: Self) {
        self.sum += other.sum;
        self.mistakes = other.mistakes.map(|mistakes| mistakes + self.mistakes.unwrap_or(0));
    }
}

/// Losses are means over events, and errors the share of events answered wrongly.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Epoch {
    pub training_loss: f64,
    pub validation_loss: f64,
    pub training_error: Option<f64>,
    pub validation_error: Option<f64>,
}

impl Epoch {
    /// The number, from 0, of the first with the lowest validation loss.
    pub fn best(history: &[Self]) -> usize {
        (0..history.len())
            .min_by(|&a, &b| history[a].validation_loss.total_cmp(&history[b].validation_loss))
            .unwrap_or(0)
    }
}

pub enum Report<'a> {
    /// A checkpoint was found, from within this epoch, counted from 1.
    Resumed(usize),
    /// So many training events are done, over all epochs.
    Events(u64),
    /// The last of these has just ended.
    Epochs(&'a [Epoch]),
}

pub struct Trained {
    /// Those of the epoch with the lowest validation loss.
    pub weights: Weights,
    pub history: Vec<Epoch>,
}

pub struct Trainer<'a> {
    pub device: &'a dyn Device,
    pub graph: &'a Graph,
    pub init: Init,
    /// The first weights, in place of random ones.
    pub start: Option<&'a Weights>,
    pub settings: Training,
    /// Where to keep a checkpoint, if anywhere. The caller removes it once the result is safe.
    pub checkpoint: Option<&'a Path>,
    /// Stands for the events, so that a checkpoint is not resumed on others.
    pub events_id: u64,
}

/// A training under way.
struct Run {
    position: Position,
    learner: Box<dyn Learner>,
    best: Weights,
}

type Watch<'a> = &'a mut dyn FnMut(Report) -> ControlFlow<()>;

impl Trainer<'_> {
    /// When `watch` breaks, the trainer writes a checkpoint and returns [`Error::Stopped`].
    pub fn train<E: Examples>(&self, training: &E, validation: &E, watch: Watch) -> Result<Trained> {
        let (events, Training { epochs, seed, .. }) = (training.count(), self.settings);
        let batches = events.div_ceil(self.settings.batch);
        let steps = (batches as u64).saturating_mul(epochs as u64);
        let mut run = self.start(watch)?;
        let mut next_checkpoint = Instant::now() + LEAST_CHECKPOINT_INTERVAL;
        for epoch in run.position.history.len()..epochs {
            let mut order: Vec<usize> = (0..events).collect();
            order.shuffle(&mut Pcg64Mcg::seed_from_u64(xxh3_64_with_seed(format!("epoch {epoch}").as_bytes(), seed)));
            for number in (run.position.step as usize).saturating_sub(epoch * batches)..batches {
                let range = events * number / batches..events * (number + 1) / batches;
                let stop = watch(Report::Events((epoch * events + range.start) as u64)).is_break();
                if stop || Instant::now() > next_checkpoint {
                    let cost = self.save(&run)?;
                    next_checkpoint = Instant::now() + LEAST_CHECKPOINT_INTERVAL.max(cost * CHECKPOINT_SPACING);
                }
                if stop {
                    return Err(Error::Stopped);
                }
                self.step(&mut run, training, &order[range], steps)?;
            }
            let weights = run.learner.weights();
            let done = (epoch as u64 + 1) * events as u64;
            let Some(checked) = self.validate(&weights, validation, &mut || watch(Report::Events(done))) else {
                self.save(&run)?;
                return Err(Error::Stopped);
            };
            self.check(&run.position, checked)?;
            run.end_epoch(weights, checked, [events, validation.count()]);
            // A wish to stop is heard again before the next step.
            let _ = watch(Report::Epochs(&run.position.history));
        }
        Ok(Trained { weights: run.best, history: run.position.history })
    }

    fn start(&self, watch: Watch) -> Result<Run> {
        let Self { graph, init, settings, events_id, .. } = *self;
        // These are hashed as model files store them, under names that never change.
        let stored = serde_json::to_vec(&(graph, init, Training { epochs: 0, ..settings }, events_id));
        let training = xxh3_64(&stored.map_err(std::io::Error::from)?);
        let moments = settings.rule(0, 1).moments();
        let saved = self.checkpoint.map(|path| Checkpoint { path, graph }.load(training, moments));
        let (position, state, best) = match saved.transpose()?.flatten() {
            // Fewer epochs than are finished end it there.
            Some(saved) if settings.epochs <= saved.0.history.len() => saved,
            Some(saved) if settings.epochs == saved.0.epochs || settings.schedule == Schedule::Constant => {
                let _ = watch(Report::Resumed(saved.0.history.len() + 1));
                saved
            }
            Some(_) => return Err(Error::OtherTraining),
            None => {
                let weights = self.start.cloned().unwrap_or_else(|| Weights::random(graph, init, settings.seed));
                let state = State { weights, moments: vec![Weights::zeros(graph); moments] };
                (Position { training, epochs: settings.epochs, ..Position::default() }, state, Weights::default())
            }
        };
        Ok(Run { position, learner: self.device.learner(graph, state, settings.batch), best })
    }

    fn step<E: Examples>(&self, run: &mut Run, examples: &E, numbers: &[usize], steps: u64) -> Result<()> {
        let position = &mut run.position;
        let seed = xxh3_64_with_seed(&position.step.to_le_bytes(), self.settings.seed);
        let rule = self.settings.rule(position.step, steps);
        position.loss += examples.train_step(&mut *run.learner, numbers, position.history.len(), seed, rule);
        position.step += 1;
        self.check(position, position.loss)
    }

    /// `None` if it was stopped.
    fn validate<E: Examples>(
        &self,
        weights: &Weights,
        examples: &E,
        watch: &mut dyn FnMut() -> ControlFlow<()>,
    ) -> Option<Loss> {
        let predictor = self.device.predictor(self.graph, weights);
        let mut loss = Loss::default();
        for numbers in (0..examples.count()).collect::<Vec<_>>().chunks(VALIDATION_BATCH) {
            watch().continue_value()?;
            let (batch, truth) = examples.batch(numbers, 0);
            let outputs = predictor.predict(&batch);
            loss += examples.loss(&outputs, &truth, &mut vec![0.0; outputs.len()]);
        }
        Some(loss)
    }

    fn check(&self, position: &Position, loss: Loss) -> Result<()> {
        if loss.sum.is_finite() {
            return Ok(());
        }
        if let Some(checkpoint) = self.checkpoint.filter(|_| position.history.is_empty()) {
            // It holds nothing to keep, and would stand in the way of the next try.
            let _ = std::fs::remove_file(checkpoint);
        }
        let rate = self.settings.rate;
        let cause = match position.step {
            1 => "No weight had moved yet, so the likely cause is an event with an enormous energy".to_owned(),
            _ => format!("The likely cause is that the rate of {rate:e} is too high. Try «rate={:.0e}»", rate / 10.0),
        };
        Err(Error::Diverged { epoch: position.history.len() + 1, step: position.step, cause })
    }

    /// Returns how long it took.
    fn save(&self, run: &Run) -> Result<Duration> {
        let Some(path) = self.checkpoint else { return Ok(Duration::ZERO) };
        let start = Instant::now();
        let state = State { weights: run.learner.weights(), moments: run.learner.moments() };
        Checkpoint { path, graph: self.graph }.save(&run.position, &state, &run.best)?;
        Ok(start.elapsed())
    }
}

impl Run {
    fn end_epoch(&mut self, weights: Weights, checked: Loss, [trained_on, checked_on]: [usize; 2]) {
        let Position { loss, history, .. } = &mut self.position;
        let trained = std::mem::take(loss);
        let epoch = Epoch {
            training_loss: trained.sum / trained_on as f64,
            validation_loss: checked.sum / checked_on as f64,
            training_error: trained.mistakes.map(|mistakes| mistakes as f64 / trained_on as f64),
            validation_error: checked.mistakes.map(|mistakes| mistakes as f64 / checked_on as f64),
        };
        history.push(epoch);
        if Epoch::best(history) + 1 == history.len() {
            self.best = weights;
        }
    }
}
