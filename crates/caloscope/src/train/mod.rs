//! Trains a classifier or a cluster finder, and writes its model file.

mod classifier;
mod finder;
mod fit;
mod splits;

use std::{fmt, num::NonZeroUsize};

use caloscope_core::{Progress, Result, Seed, SplitRatio, choices, refuse};
use caloscope_io::Target;
use caloscope_nn::{Epoch, Training};
pub use caloscope_nn::{Optimiser, Schedule};
pub use caloscope_pid::Design;
use serde::Serialize;
pub(crate) use splits::digest;

use crate::{device::Device, reading::Source};

/// A step holds all its events' activations: several MB each for an autoencoder.
pub(crate) const MAX_BATCH: usize = 2048;

pub(crate) const BDT: &str = "bdt";

/// What is left out takes the model's own default.
#[derive(Clone, Debug)]
pub struct Settings {
    /// One of [`model_names`].
    pub model: String,
    pub epochs: Option<NonZeroUsize>,
    pub batch: Option<NonZeroUsize>,
    pub rate: Option<f32>,
    pub optimiser: Option<Optimiser>,
    pub schedule: Option<Schedule>,
    pub seed: Seed,
    /// For events without a `split` of their own.
    pub split: SplitRatio,
    /// Without files: how many events to mix for each epoch.
    pub events: Option<NonZeroUsize>,
    /// For classifiers' networks.
    pub design: Design,
    /// For autoencoders: bins along a crystal's side.
    pub upsample: Option<usize>,
    /// For `bdt`; empty for all.
    pub variables: Vec<String>,
    pub device: Device,
}

impl Settings {
    pub fn new(model: &str) -> Self {
        Self {
            model: model.to_owned(),
            epochs: None,
            batch: None,
            rate: None,
            optimiser: None,
            schedule: None,
            seed: Seed::from(1),
            split: SplitRatio::default(),
            events: None,
            design: Design::default(),
            upsample: None,
            variables: Vec::new(),
            device: Device::default(),
        }
    }

    /// Refuses the first of these options that was given.
    fn refuse_any(&self, options: &[(&str, bool)]) -> Result<()> {
        match options.iter().find(|(_, given)| *given) {
            Some((option, _)) => refuse!("{option} does not apply to {}. Leave it out", self.model),
            None => Ok(()),
        }
    }

    fn refuse_design(&self) -> Result<()> {
        let Design { hits, neighbours, shortcuts } = self.design;
        self.refuse_any(&[
            ("--hits", hits.is_some()),
            ("--neighbours", neighbours.is_some()),
            ("--no-shortcuts", shortcuts.is_some()),
        ])
    }

    fn training(&self, defaults: Training) -> Training {
        Training {
            optimiser: self.optimiser.unwrap_or(defaults.optimiser),
            rate: self.rate.unwrap_or(defaults.rate),
            schedule: self.schedule.unwrap_or(defaults.schedule),
            batch: self.batch.map_or(defaults.batch, usize::from),
            epochs: self.epochs.map_or(defaults.epochs, usize::from),
            seed: self.seed.number,
        }
    }
}

#[derive(Debug, Serialize)]
pub struct Trained {
    pub output: String,
    pub model: String,
    pub parameters: usize,
    pub training_events: usize,
    pub validation_events: usize,
    /// The epoch whose weights were kept, counted from 1.
    pub best_epoch: usize,
    pub history: Vec<Epoch>,
    /// For boosted trees, each variable's share of their gain.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub importance: Option<Vec<(&'static str, f64)>>,
}

pub fn model_names() -> impl Iterator<Item = &'static str> {
    let classifiers = caloscope_pid::ARCHITECTURES.iter().map(|architecture| architecture.name);
    [BDT]
        .into_iter()
        .chain(classifiers)
        .chain(caloscope_cluster::ARCHITECTURES.iter().map(|architecture| architecture.name))
}

/// A source with a detector and no files trains a cluster finder on freshly mixed events.
/// After a kill or an interruption, the same call resumes from a checkpoint beside the target.
pub fn train(source: &Source, settings: &Settings, target: &Target, progress: &dyn Progress) -> Result<Trained> {
    if target.extension() != "safetensors" {
        refuse!("{}: a model's name must end in .safetensors", target.path.display());
    }
    if settings.rate.is_some_and(|rate| !(rate > 0.0 && rate.is_finite())) {
        refuse!("--rate must be a number above zero, such as 1e-3");
    }
    if settings.events.is_some() && !source.files.is_empty() {
        refuse!("--events counts freshly mixed events, so it cannot go with files. Leave out one or the other");
    }
    target.check(&source.paths())?;
    let job = fit::Job { source, settings, target, progress };
    let is_asked = |name: &str| name.eq_ignore_ascii_case(&settings.model);
    settings.refuse_any(&[("--variables", !settings.variables.is_empty() && !is_asked(BDT))])?;
    if is_asked(BDT) {
        classifier::grow_trees(&job)
    } else if let Some(architecture) = caloscope_pid::ARCHITECTURES.iter().find(|known| is_asked(known.name)) {
        classifier::train(architecture, &job)
    } else if let Some(architecture) = caloscope_cluster::ARCHITECTURES.iter().find(|known| is_asked(known.name)) {
        finder::train(architecture, &job)
    } else {
        refuse!("unknown model {:?}. {}", settings.model, choices(&settings.model, model_names()))
    }
}

impl fmt::Display for Trained {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { output, model, parameters, training_events, validation_events, best_epoch, history, importance } =
            self;
        writeln!(f, "Trained {model}, with {parameters} parameters, on {training_events} events an epoch.")?;
        writeln!(
            f,
            "Kept epoch {best_epoch} of {}, the best on {validation_events} validation events.",
            history.len()
        )?;
        if let Some(importance) = importance {
            writeln!(f, "Each variable's importance:")?;
            importance.iter().try_for_each(|(variable, share)| writeln!(f, "  {variable:20}{share:.3}"))?;
        }
        writeln!(f, "Wrote {output}")
    }
}
