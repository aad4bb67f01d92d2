//! The trainer. Its result depends on the seed, and neither on the threads nor on being killed and resumed.

mod checkpoint;
mod examples;
mod settings;

use std::{
    ops::ControlFlow,
    path::Path,
    time::{Duration, Instant},
};

use checkpoint::{Checkpoint, StartingPoint, TrainingPosition};
pub use examples::{Examples, Loss};
use rand::{SeedableRng, seq::SliceRandom};
use rand_pcg::Pcg64Mcg;
use serde::{Deserialize, Serialize};
pub use settings::{Optimiser, Schedule, Training};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::{Device, Error, Graph, Init, Learner, LearnerState, Precision, Result, Weights};

/// Checkpoints are this many times further apart than it takes to write one, so they cost 2% of the time.
const CHECKPOINT_SPACING: u32 = 50;
const MIN_CHECKPOINT_INTERVAL: Duration = Duration::from_secs(1);
const VALIDATION_BATCH: usize = 256;
/// In fewer steps, a high loss says little about the rate.
const STEPS_TO_SETTLE: u64 = 50;

/// An epoch's results. A loss is the mean over events, and an error is the fraction of events answered wrongly.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Epoch {
    pub training_loss: f64,
    pub validation_loss: f64,
    pub training_error: Option<f64>,
    pub validation_error: Option<f64>,
}

impl Epoch {
    /// The index of the first epoch with the lowest validation loss.
    pub fn best(history: &[Self]) -> usize {
        (0..history.len())
            .min_by(|&a, &b| history[a].validation_loss.total_cmp(&history[b].validation_loss))
            .unwrap_or(0)
    }
}

/// What the trainer tells its caller while it works.
pub enum TrainingProgress<'a> {
    /// A checkpoint was found, and the training resumes in this epoch, counted from 1.
    Resumed(usize),
    /// The training began in bf16, and goes on in f32, since this device has nothing else.
    ResumedWithoutBf16,
    /// The number of training events that are done, over all epochs.
    Events(u64),
    /// An epoch has ended. It is the last of these.
    Epochs(&'a [Epoch]),
}

pub struct TrainedWeights {
    /// The weights after the epoch with the lowest validation loss.
    pub weights: Weights,
    pub history: Vec<Epoch>,
    /// It is bf16 if any step was.
    pub precision: Precision,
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
    /// A hash of the events, so that a checkpoint is not resumed on other events.
    pub events_id: u64,
}

/// A training under way.
struct ActiveTraining {
    position: TrainingPosition,
    learner: Box<dyn Learner>,
    best: Weights,
}

type ProgressCallback<'a> = &'a mut dyn FnMut(TrainingProgress) -> ControlFlow<()>;

impl Trainer<'_> {
    /// When `watch` breaks, the trainer writes a checkpoint and returns [`Error::Stopped`].
    pub fn train<E: Examples>(&self, training: &E, validation: &E, watch: ProgressCallback) -> Result<TrainedWeights> {
        let events = training.count();
        let Training { epochs, seed, .. } = self.settings;
        let batches = events.div_ceil(self.settings.batch);
        let steps = (batches as u64).saturating_mul(epochs as u64);
        let mut run = self.start_or_resume(watch)?;
        let mut next_checkpoint = Instant::now() + MIN_CHECKPOINT_INTERVAL;
        for epoch in run.position.history.len()..epochs {
            let mut order: Vec<usize> = (0..events).collect();
            order.shuffle(&mut Pcg64Mcg::seed_from_u64(xxh3_64_with_seed(format!("epoch {epoch}").as_bytes(), seed)));
            for number in (run.position.step as usize).saturating_sub(epoch * batches)..batches {
                let range = events * number / batches..events * (number + 1) / batches;
                let stop = watch(TrainingProgress::Events((epoch * events + range.start) as u64)).is_break();
                if stop || Instant::now() > next_checkpoint {
                    let cost = self.save_checkpoint(&run)?;
                    next_checkpoint = Instant::now() + MIN_CHECKPOINT_INTERVAL.max(cost * CHECKPOINT_SPACING);
                }
                if stop {
                    return Err(Error::Stopped);
                }
                self.step(&mut run, training, &order[range], steps)?;
            }
            let weights = run.learner.weights();
            let done = (epoch as u64 + 1) * events as u64;
            let Some(validation_loss) =
                self.validate(&weights, validation, &mut || watch(TrainingProgress::Events(done)))
            else {
                self.save_checkpoint(&run)?;
                return Err(Error::Stopped);
            };
            self.check_finite(&run.position, validation_loss)?;
            run.end_epoch(weights, validation_loss, events, validation.count());
            // A request to stop can be ignored here, since `watch` is asked again before the next step.
            let _ = watch(TrainingProgress::Epochs(&run.position.history));
            self.check_not_climbing(&run.position)?;
        }
        Ok(TrainedWeights { weights: run.best, history: run.position.history, precision: run.position.precision })
    }

    fn start_or_resume(&self, watch: ProgressCallback) -> Result<ActiveTraining> {
        let Self { graph, init, settings, events_id, .. } = *self;
        // These are hashed in the form that model files store, whose names never change.
        let stored = serde_json::to_vec(&(graph, init, Training { epochs: 0, ..settings }, events_id));
        let training_id = xxh3_64(&stored.map_err(std::io::Error::from)?);
        let moments = settings.rule(0, 1).moments();
        let saved = self.checkpoint.map(|path| Checkpoint { path, graph }.load(training_id, moments));
        let StartingPoint { position, state, best } = match saved.transpose()?.flatten() {
            // All the epochs that are asked for are done, so the training ends at once.
            Some(saved) if settings.epochs <= saved.position.history.len() => saved,
            // Any schedule but a constant one depends on the number of epochs, which then must not change.
            Some(saved) if settings.epochs == saved.position.epochs || settings.schedule == Schedule::Constant => {
                let _ = watch(TrainingProgress::Resumed(saved.position.history.len() + 1));
                saved
            }
            Some(_) => return Err(Error::OtherTraining),
            None => {
                let weights = self.start.cloned().unwrap_or_else(|| Weights::random(graph, init, settings.seed));
                let precision = settings.precision.unwrap_or(self.device.fastest_precision());
                StartingPoint {
                    position: TrainingPosition {
                        training_id,
                        epochs: settings.epochs,
                        precision,
                        ..TrainingPosition::default()
                    },
                    state: LearnerState { weights, moments: vec![Weights::zeros(graph); moments] },
                    best: Weights::default(),
                }
            }
        };
        // A training keeps its precision on another machine. But a farm may move it to one without bf16, and its state is
        // all f32, so it goes on there rather than fail.
        let lacks_bf16 = self.device.fastest_precision() == Precision::F32;
        let falls_back = settings.precision.is_none() && position.precision == Precision::Bf16 && lacks_bf16;
        if falls_back {
            let _ = watch(TrainingProgress::ResumedWithoutBf16);
        }
        let precision = if falls_back { Precision::F32 } else { position.precision };
        Ok(ActiveTraining { position, learner: self.device.learner(graph, state, settings.batch, precision), best })
    }

    fn step<E: Examples>(&self, run: &mut ActiveTraining, examples: &E, numbers: &[usize], steps: u64) -> Result<()> {
        let position = &mut run.position;
        let seed = xxh3_64_with_seed(&position.step.to_le_bytes(), self.settings.seed);
        let rule = self.settings.rule(position.step, steps);
        position.loss += examples.train_step(&mut *run.learner, numbers, position.history.len(), seed, rule);
        if position.step == 0 {
            position.first_loss = Some(position.loss.sum / numbers.len() as f64);
        }
        position.step += 1;
        self.check_finite(position, position.loss)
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

    fn check_finite(&self, position: &TrainingPosition, loss: Loss) -> Result<()> {
        if loss.sum.is_finite() {
            return Ok(());
        }
        if let Some(checkpoint) = self.checkpoint.filter(|_| position.history.is_empty()) {
            // No epoch has ended, so it holds nothing worth keeping, and it would block a try with other settings.
            let _ = std::fs::remove_file(checkpoint);
        }
        let cause = match position.step {
            1 => "No weight had moved yet, so the likely cause is an event with an enormous energy".to_owned(),
            _ => self.blame_rate(),
        };
        let symptom = "is not finite".to_owned();
        Err(Error::Diverged { symptom, epoch: position.history.len() + 1, step: position.step, cause })
    }

    /// A loss may jump and recover. So it must stay far above the untrained network's for two epochs without falling, or
    /// in every epoch that there is.
    fn check_not_climbing(&self, position: &TrainingPosition) -> Result<()> {
        let Some(first) = position.first_loss.filter(|_| position.step >= STEPS_TO_SETTLE) else { return Ok(()) };
        let is_high = |loss: f64| loss > first + first.abs().max(std::f64::consts::LN_2);
        let losses: Vec<f64> = position.history.iter().map(|epoch| epoch.training_loss).collect();
        let stays_high =
            matches!(losses[..], [.., before, last] if is_high(before) && is_high(last) && last > 0.9 * before);
        let ends_high = losses.len() == self.settings.epochs
            && position.history.iter().all(|epoch| is_high(epoch.training_loss) && is_high(epoch.validation_loss));
        if !stays_high && !ends_high {
            return Ok(());
        }
        let symptom = format!("has climbed from {first:.3} to {:.3}", losses[losses.len() - 1]);
        Err(Error::Diverged { symptom, epoch: losses.len(), step: position.step, cause: self.blame_rate() })
    }

    fn blame_rate(&self) -> String {
        let rate = self.settings.rate;
        format!("The likely cause is that the rate of {rate:e} is too high. Try «rate={:.0e}»", rate / 10.0)
    }

    /// Returns how long it took.
    fn save_checkpoint(&self, run: &ActiveTraining) -> Result<Duration> {
        let Some(path) = self.checkpoint else { return Ok(Duration::ZERO) };
        let start = Instant::now();
        let state = LearnerState { weights: run.learner.weights(), moments: run.learner.moments() };
        Checkpoint { path, graph: self.graph }.save(&run.position, &state, &run.best)?;
        Ok(start.elapsed())
    }
}

impl ActiveTraining {
    fn end_epoch(&mut self, weights: Weights, validation_loss: Loss, training_events: usize, validation_events: usize) {
        let TrainingPosition { loss, history, .. } = &mut self.position;
        let training_loss = std::mem::take(loss);
        let epoch = Epoch {
            training_loss: training_loss.sum / training_events as f64,
            validation_loss: validation_loss.sum / validation_events as f64,
            training_error: training_loss.mistakes.map(|mistakes| mistakes as f64 / training_events as f64),
            validation_error: validation_loss.mistakes.map(|mistakes| mistakes as f64 / validation_events as f64),
        };
        history.push(epoch);
        if Epoch::best(history) + 1 == history.len() {
            self.best = weights;
        }
    }
}
