//! Trains a model of any task, and writes its file.

mod network;
mod recipe;
mod splits;

use std::fmt;

use caloscope_core::{Progress, Result, Seed, SplitRatio, refuse};
use caloscope_dataset::Source;
use caloscope_io::Target;
use caloscope_nn::{Epoch, Precision};
pub use network::{
    MAX_BATCH, NetworkSize, UntrainedNetwork, check_batch, fine_tuning_defaults, take_training, training_settings,
};
pub use recipe::{Cost, ModelChoice, Recipe, training_identity};
use serde::Serialize;
pub use splits::{Splits, TrainingRecord};

use crate::{TrainedModel, device::Device, model::ModelFile};

/// What every training has, whatever its model.
#[derive(Clone, Debug)]
pub struct TrainingSettings {
    pub seed: Seed,
    /// For events without a `split` of their own.
    pub split: SplitRatio,
    pub device: Device,
}

impl Default for TrainingSettings {
    fn default() -> Self {
        Self { seed: Seed::from(1), split: SplitRatio::default(), device: Device::default() }
    }
}

/// What a [`Recipe`] trains with.
pub struct TrainingRun<'a> {
    /// With a detector and no files, for a recipe that mixes its own events.
    pub source: &'a Source,
    pub settings: &'a TrainingSettings,
    /// The checkpoint lies beside it.
    pub target: &'a Target,
    pub progress: &'a dyn Progress,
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
    /// Of a network's training.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub precision: Option<Precision>,
    #[serde(flatten)]
    pub details: TrainingDetails,
    /// False where it was only tuned.
    #[serde(skip)]
    has_learned: bool,
}

#[derive(Debug, Default, Serialize)]
pub struct TrainingDetails {
    /// Each input variable's share of the model's gain.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub importance: Option<Vec<(&'static str, f64)>>,
    /// Those of a tuned method, as a user would type them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub settings: Option<String>,
}

/// After a kill or an interruption, the same call resumes from a checkpoint beside the target.
pub fn train(
    source: &Source,
    recipe: &dyn Recipe,
    settings: &TrainingSettings,
    target: &Target,
    progress: &dyn Progress,
) -> Result<Trained> {
    if target.extension() != "safetensors" {
        refuse!("{}: a model's name must end in .safetensors", target.path.display());
    }
    if !recipe.uses_device() && !settings.device.is_default() {
        refuse!("«device» does not apply to {}. Leave it out", recipe.model_name());
    }
    settings.device.training_precision(recipe.settings().get("precision"))?;
    target.check(&source.paths())?;
    let run = TrainingRun { source, settings, target, progress };
    let file = recipe.train(&run)?;
    run.store(&file)?;
    let model = TrainedModel::new(recipe.task(), &file, &Device::default())?;
    Ok(Trained {
        output: target.path.display().to_string(),
        model: model.name().to_owned(),
        parameters: model.parameters(),
        training_events: file.header.trained_on.training_events,
        validation_events: file.header.trained_on.validation_events,
        best_epoch: Epoch::best(model.history()) + 1,
        precision: file.header.precision(),
        history: file.header.history,
        details: model.runner().details(),
        has_learned: recipe.learns(),
    })
}

impl TrainingRun<'_> {
    /// Writes the model to the target, and only then removes the checkpoint.
    pub fn store(&self, file: &ModelFile) -> Result<()> {
        file.write(self.target.file(&self.source.paths())?)?;
        self.discard_checkpoint();
        Ok(())
    }

    /// Refuses to write over the model that the training starts from.
    pub fn protect(&self, start: &ModelFile) -> Result<()> {
        self.target.check(&[start.place.clone().into()])
    }

    pub fn discard_checkpoint(&self) {
        // A short training has written none.
        let _ = std::fs::remove_file(self.checkpoint());
    }

    fn checkpoint(&self) -> std::path::PathBuf {
        self.target.companion("checkpoint")
    }
}

impl fmt::Display for Trained {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            output, model, parameters, training_events, validation_events, best_epoch, history, details, ..
        } = self;
        if !self.has_learned {
            let settings = details.settings.as_deref().unwrap_or("its working points");
            return writeln!(f, "Tuned on {validation_events} validation events: {settings}\nWrote {output}");
        }
        if history.is_empty() {
            return writeln!(
                f,
                "Fitted {model}, with {parameters} parameters, on {training_events} events.\nWrote {output}"
            );
        }
        let precision = self.precision.map(|precision| format!(" in {precision}")).unwrap_or_default();
        writeln!(
            f,
            "Trained {model}{precision}, with {parameters} parameters, on {training_events} events per epoch."
        )?;
        let epochs = history.len();
        writeln!(f, "Kept epoch {best_epoch} of {epochs}, the best on {validation_events} validation events.")?;
        if let Some(importance) = &details.importance {
            writeln!(f, "Each variable's importance:")?;
            importance.iter().try_for_each(|(variable, share)| writeln!(f, "  {variable:20}{share:.3}"))?;
        }
        writeln!(f, "Wrote {output}")
    }
}
