//! Trains a classifier or a cluster finder, and writes its model file.

mod classifier;
mod finder;
mod fit;
mod settings;
mod splits;
mod start;

use std::{cell::Cell, fmt};

use caloscope_core::{Error, Progress, Result, refuse};
use caloscope_io::Target;
use caloscope_nn::Epoch;
pub use caloscope_nn::{Optimiser, Schedule};
pub use caloscope_pid::Design;
use serde::Serialize;
use settings::Kind;
pub use settings::Settings;
pub(crate) use splits::digest;
use start::Start;

use crate::reading::Source;

/// A step holds all its events' activations: several MB each for an autoencoder.
pub(crate) const MAX_BATCH: usize = 2048;

pub(crate) const BDT: &str = "bdt";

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
    /// For a classical finder, as `--method` takes them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub settings: Option<String>,
}

pub fn model_names() -> impl Iterator<Item = &'static str> {
    let classifiers = caloscope_pid::ARCHITECTURES.iter().map(|architecture| architecture.name);
    [BDT]
        .into_iter()
        .chain(classifiers)
        .chain(caloscope_cluster::ARCHITECTURES.iter().map(|architecture| architecture.name))
        .chain(caloscope_cluster::METHODS.map(|method| method.name))
}

/// Raise it whenever the same settings, graph and events would train another model: a new loss, optimiser or variable.
const TRAINING_REVISION: u32 = 1;

/// A hash of all that this caloscope decides about training a model: its graph, its defaults and the training's revision.
pub fn identity(model: &str, geometry: &caloscope_core::Geometry) -> Result<u64> {
    let stored = match Settings::new(model).check()? {
        Kind::Trees => {
            let variables: Vec<_> = caloscope_pid::VARIABLES.iter().map(|variable| variable.name).collect();
            serde_json::to_vec(&(variables, caloscope_pid::Boosting::default()))
        }
        Kind::Classifier(model) => {
            let blueprint = caloscope_pid::Blueprint { geometry, classes: 2, design: Design::default(), showers: &[] };
            serde_json::to_vec(&(model.graph(&blueprint)?, model.init, model.training))
        }
        Kind::Finder(model) => {
            let graph = model.graph(geometry.grid_for(model.name)?.grid())?;
            serde_json::to_vec(&(graph, model.init, model.training, model.decoder))
        }
        Kind::Classical(method) => serde_json::to_vec(method.name),
    };
    let stored = stored.map_err(std::io::Error::from)?;
    Ok(caloscope_core::StableHash::new("training", TRAINING_REVISION).bytes("model", &stored).finish())
}

/// A source with a detector and no files trains a cluster finder on freshly mixed events.
/// After a kill or an interruption, the same call resumes from a checkpoint beside the target.
///
/// ```
/// # let _folder = include!(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/example_folder.in"));
/// use caloscope::{Silent, Target, reading::Source, train::{Settings, train}};
///
/// let settings = Settings { epochs: std::num::NonZeroUsize::new(2), ..Settings::new("compact") };
/// let trained = train(&Source::of(["showers.parquet"]), &settings, &Target::new("mine.safetensors"), &Silent)?;
/// assert!(trained.history[1].training_loss < trained.history[0].training_loss);
/// # Ok::<(), caloscope::Error>(())
/// ```
pub fn train(source: &Source, settings: &Settings, target: &Target, progress: &dyn Progress) -> Result<Trained> {
    attempt(source, settings, target, progress)?.map_err(|Diverged(error)| error)
}

/// The loss is not finite, and would not be in another try.
pub(crate) struct Diverged(Error);

pub(crate) fn attempt(
    source: &Source,
    settings: &Settings,
    target: &Target,
    progress: &dyn Progress,
) -> Result<Result<Trained, Diverged>> {
    if target.extension() != "safetensors" {
        refuse!("{}: a model's name must end in .safetensors", target.path.display());
    }
    if settings.events.is_some() && !source.files.is_empty() {
        refuse!("--events counts freshly mixed events, so it cannot go with files. Leave out one or the other");
    }
    target.check(&[source.paths(), settings.from.iter().cloned().collect()].concat())?;
    let start = settings.from.as_deref().map(|path| Start::open(path, settings)).transpose()?;
    let settings =
        &Settings { model: start.as_ref().map_or(&settings.model, |start| &start.name).clone(), ..settings.clone() };
    let job = fit::Job { source, settings, target, progress, start, has_diverged: Cell::new(false) };
    let trained = match settings.check()? {
        Kind::Trees => classifier::grow_trees(&job),
        Kind::Classifier(architecture) => classifier::train(architecture, &job),
        Kind::Finder(architecture) => finder::train(architecture, &job),
        Kind::Classical(method) => finder::tune(method, &job),
    };
    match trained {
        Err(error) if job.has_diverged.get() => Ok(Err(Diverged(error))),
        trained => trained.map(Ok),
    }
}

impl fmt::Display for Trained {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            output,
            model,
            parameters,
            training_events,
            validation_events,
            best_epoch,
            history,
            importance,
            settings,
        } = self;
        if let Some(settings) = settings {
            return writeln!(f, "Tuned on {validation_events} validation events: {settings}\nWrote {output}");
        }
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
