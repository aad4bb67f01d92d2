//! A family of models with its settings, before training.

use std::sync::Arc;

use caloscope_core::{Geometry, Result, StableHash};
use caloscope_dataset::Shower;
use serde::Serialize;

use super::TrainingRun;
use crate::{
    CustomNetwork, Options, Task,
    bench::{Bench, Timing},
    model::{ModelFile, to_json},
};

/// Raise it whenever the same settings, graph and events would train another model: a new loss, optimiser or variable.
const TRAINING_REVISION: u32 = 2;

/// What a training starts from.
#[derive(Clone)]
pub enum ModelChoice {
    /// One of a task's own architectures or methods, in lower case.
    Named(String),
    Custom(CustomNetwork),
    FineTune(Arc<ModelFile>),
}

impl ModelChoice {
    /// What options are for, in an error about one that does not apply.
    pub fn subject(&self) -> String {
        match self {
            Self::Named(name) => name.clone(),
            Self::Custom(network) => network.name.clone(),
            Self::FineTune(file) => format!("a fine-tuning, which keeps the design of {}", file.place),
        }
    }
}

/// Each family of models has a struct of its own settings, which implements this.
pub trait Recipe: Send + Sync {
    fn task(&self) -> &'static dyn Task;

    fn model_name(&self) -> &str;

    /// All its settings, with the defaults written out. [`Task::recipe`] makes the same recipe of them.
    fn settings(&self) -> Options;

    /// A [`training_identity`] of all that decides the trained model, but for the events and the seed. It is an error if it
    /// cannot train on this detector.
    fn identity(&self, geometry: &Geometry) -> Result<u64>;

    /// The cost of training counts all epochs.
    fn cost(&self) -> Cost;

    /// How many events it mixes for each epoch, if it was told to do that in place of reading any.
    fn mixed_events(&self) -> Option<usize> {
        None
    }

    /// Refuses settings that only make sense for mixed events, where a study would train it on stored ones.
    fn check_for_stored_events(&self) -> Result<()> {
        Ok(())
    }

    /// Whether it runs a network, and so can use a GPU.
    fn uses_device(&self) -> bool {
        true
    }

    /// False where it only tunes something that already works, as a classical method does.
    fn learns(&self) -> bool {
        true
    }

    fn train(&self, run: &TrainingRun) -> Result<ModelFile>;

    /// Times training and inference on these events, which all have hits.
    fn bench(&self, _bench: &Bench, _geometry: &Geometry, _showers: &[Shower]) -> Result<Vec<Timing>> {
        Ok(Vec::new())
    }
}

/// Rough CPU seconds for one event, from which a study estimates its time.
#[derive(Clone, Copy, Debug)]
pub struct Cost {
    pub training: f64,
    pub inference: f64,
}

impl Cost {
    /// For a network that nobody has timed.
    pub const USUAL: Self = Self { training: 4e-3, inference: 1e-3 };

    pub fn for_epochs(self, epochs: usize) -> Self {
        Self { training: self.training * epochs as f64, ..self }
    }
}

/// `model` is what the code decides, such as the graph, in the form that model files store it. Those names never change.
pub fn training_identity(settings: &Options, model: &impl Serialize) -> Result<u64> {
    let hash = StableHash::new("training", TRAINING_REVISION)
        .text("settings", &to_json(settings)?.to_string())
        .text("model", &to_json(model)?.to_string());
    Ok(hash.finish())
}
