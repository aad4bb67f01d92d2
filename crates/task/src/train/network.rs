//! What training is for every network: its settings, checkpoints, progress and fine-tuning.

use std::{num::NonZeroUsize, ops::ControlFlow};

use caloscope_core::{Context, Geometry, Result, StableHash, refuse};
use caloscope_nn::{Epoch, Error, Examples, Graph, Init, Op, Trainer, Training, TrainingProgress};
use serde_json::Map;

use super::{TrainingRecord, TrainingRun};
use crate::{
    Options,
    device::Difference,
    model::{Body, ModelFile, ModelHeader, from_network_error},
};

/// A step holds all its events' activations: several MB each for an autoencoder.
pub const MAX_BATCH: usize = 2048;
/// A fine-tuning takes this share of the usual rate, so that it keeps what was learned.
const FINE_TUNING_RATE: f32 = 0.1;

pub struct UntrainedNetwork<'a> {
    pub name: &'a str,
    pub detector: Geometry,
    pub graph: Graph,
    pub init: Init,
    pub training: Training,
    /// The model whose weights it starts from.
    pub start: Option<&'a ModelFile>,
}

/// For an architecture that can be made larger or smaller.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NetworkSize {
    /// The channels of its residual blocks.
    pub width: usize,
    /// How many of those blocks it has.
    pub depth: usize,
}

impl NetworkSize {
    pub fn changed_by(self, options: &mut Options) -> Result<Self> {
        Ok(Self {
            width: options.take_count("width", self.width, [4, 1024])?,
            depth: options.take_count("depth", self.depth, [0, 64])?,
        })
    }

    pub fn add_to(self, options: Options) -> Options {
        options.with("width", self.width).with("depth", self.depth)
    }
}

/// The defaults, with the changes that the options ask for.
pub fn take_training(options: &mut Options, defaults: Training) -> Result<Training> {
    Ok(Training {
        epochs: options.take::<NonZeroUsize>("epochs")?.map_or(defaults.epochs, usize::from),
        batch: options.take_count("batch", defaults.batch, [1, MAX_BATCH])?,
        rate: options.take_rate(defaults.rate)?,
        optimiser: options.take("optimiser")?.unwrap_or(defaults.optimiser),
        schedule: options.take("schedule")?.unwrap_or(defaults.schedule),
        seed: defaults.seed,
        precision: options.take("precision")?.or(defaults.precision),
    })
}

/// The options that [`take_training`] would make this training of.
pub fn training_settings(training: &Training) -> Options {
    Options::default()
        .with("epochs", training.epochs)
        .with("batch", training.batch)
        .with("rate", training.rate)
        .with("optimiser", training.optimiser)
        .with("schedule", training.schedule)
        .with("precision", training.precision)
}

/// It is an error if the model has no network to fine-tune.
pub fn fine_tuning_defaults(start: &ModelFile, usual: Training) -> Result<Training> {
    if start.header.graph().is_none() {
        refuse!("{} holds no network, so it cannot be fine-tuned. Train it anew, without «from»", start.place);
    }
    Ok(Training { rate: FINE_TUNING_RATE * usual.rate, ..usual })
}

pub fn check_batch(name: &str, graph: &Graph, batch: usize) -> Result<()> {
    if batch == 1 && graph.nodes().iter().any(|node| node.op == Op::BatchNorm && node.shape.map == Some([1, 1])) {
        refuse!("{name} normalises over the events of a batch, so it learns nothing from one. Give «batch=2» or more");
    }
    Ok(())
}

impl TrainingRun<'_> {
    /// The file that it returns still lacks the task's own keys.
    pub fn fit<E: Examples>(
        &self,
        network: UntrainedNetwork,
        [training_events, validation_events]: [E; 2],
        mut record: TrainingRecord,
    ) -> Result<ModelFile> {
        let UntrainedNetwork { name, detector, graph, init, training, start } = network;
        let training = Training { seed: self.settings.seed.number, ..training };
        let device = &self.settings.device;
        if let Some(start) = start {
            record.merge_provenance(start);
            let weights = start.weights.0.iter().flatten().flat_map(|weight| weight.to_le_bytes());
            let hash = StableHash::new("fine-tuning", 1).integer("events", record.identity);
            record.identity = hash.bytes("weights", &weights.collect::<Vec<_>>()).finish();
        }
        check_batch(name, &graph, training.batch)?;
        device.training_precision(training.precision)?;
        if device.truncates_long_sums() {
            Difference::checked(device, name, &graph, &training_events, training.batch.min(training_events.count()))?;
        }
        let trainer = Trainer {
            device: &**device,
            graph: &graph,
            init,
            start: start.map(|start| &start.weights),
            settings: training,
            checkpoint: Some(&self.checkpoint()),
            events_id: record.identity,
        };
        let total = (training_events.count() as u64).saturating_mul(training.epochs as u64);
        self.progress.start(&format!("Training {name}"), Some(total));
        let trained = self.resume_or_restart(|| {
            trainer.train(&training_events, &validation_events, &mut |report| self.show(report, training.epochs))
        })?;
        let header = ModelHeader {
            name: name.to_owned(),
            detector,
            body: Body::Network { graph, training: Some(Training { precision: Some(trained.precision), ..training }) },
            trained_on: record.provenance,
            history: trained.history,
            task_keys: Map::new(),
        };
        Ok(ModelFile { header, weights: trained.weights, seen: record.seen, place: name.to_owned() })
    }

    /// A checkpoint that is damaged or of another training gives way only to a target that may be overwritten.
    fn resume_or_restart<T>(&self, train: impl Fn() -> caloscope_nn::Result<T>) -> Result<T> {
        let checkpoint = self.checkpoint();
        let outcome = match train() {
            Err(Error::OtherTraining | Error::File(_)) if self.target.force => {
                std::fs::remove_file(&checkpoint).at(checkpoint.display())?;
                train()
            }
            Err(error @ (Error::OtherTraining | Error::File(_))) => {
                refuse!("{}: {error}. Add «force» to start anew, or give «output» another name", checkpoint.display())
            }
            outcome => outcome,
        };
        if matches!(outcome, Err(Error::Stopped | Error::Diverged { .. })) && checkpoint.exists() {
            self.progress.note(&format!(
                "The training so far is in {}. With «epochs=1», the same command writes the best of the finished epochs \
                 as the model.",
                checkpoint.display()
            ));
        }
        outcome.map_err(from_network_error).at(self.target.path.display())
    }

    fn show(&self, report: TrainingProgress, epochs: usize) -> ControlFlow<()> {
        match report {
            TrainingProgress::Events(done) if self.progress.reach(done).is_err() => return ControlFlow::Break(()),
            TrainingProgress::Resumed(epoch) => self.progress.note(&format!("Resuming in epoch {epoch} of {epochs}")),
            TrainingProgress::ResumedWithoutBf16 => {
                self.progress.note("The training began in bf16, which this device lacks, so it goes on in f32");
            }
            TrainingProgress::Epochs(
                history @ [.., Epoch { training_loss, validation_loss, validation_error, .. }],
            ) => {
                let error = validation_error.map(|error| format!(", {:.2}% of which are wrong", 100.0 * error));
                self.progress.note(&format!(
                    "Epoch {} of {epochs}: loss {training_loss:.4}, and {validation_loss:.4} on validation events{}",
                    history.len(),
                    error.unwrap_or_default()
                ));
            }
            _ => {}
        }
        ControlFlow::Continue(())
    }
}
