//! What is particular to one task's studies. The crate `study` does all the rest, for any task.

use std::{collections::BTreeSet, sync::Arc};

use caloscope_core::{Progress, Result};
use caloscope_dataset::{Shower, Source};
use caloscope_report::{Estimate, Report};

use crate::{Judgement, Options, TrainedModel};

pub trait StudyRules {
    /// The `kind` in a study's file, such as `identification`.
    fn kind(&self) -> &'static str;

    /// The settings of its models that are lists by nature. Any other list in a study's file is an axis of a grid.
    fn list_settings(&self) -> &'static [&'static str] {
        &[]
    }

    /// Refuses events that lack the truth which the task needs.
    fn check_truth(&self, truth: &SampleTruth) -> Result<()>;

    /// Takes the study file's keys that are the task's own, and gives the options for [`Task::judge`](crate::Task::judge).
    fn judging_options(&self, keys: Options, _truth: &SampleTruth) -> Result<Options> {
        keys.finish(&format!("a study of {}", self.kind())).map(|()| Options::default())
    }

    /// The lower, the better a model does on validation events. `events` reads the first few thousand of the study's.
    fn validation_loss(&self, model: &TrainedModel, _events: &dyn Fn() -> Result<Arc<[Shower]>>) -> Result<f64> {
        Ok(model.history().iter().map(|epoch| epoch.validation_loss).fold(f64::INFINITY, f64::min))
    }

    /// The paper that its built-in studies repeat, and the scale of that.
    fn paper(&self) -> Option<&'static str> {
        None
    }

    /// What the paper gives for a model with these settings.
    fn published(&self, _model: &str, _settings: &Options) -> Published {
        Published::default()
    }

    /// Adds the sections of the report that only this task has.
    fn add_sections(&self, _study: &StudyResults, _report: &mut Report) -> Result<()> {
        Ok(())
    }
}

/// What is known of a sample's truth before any of its jobs has run.
#[derive(Default)]
pub struct SampleTruth {
    /// `None` stands for events without a class.
    pub classes: BTreeSet<Option<String>>,
    /// Whether the true photons of any event are unknown.
    pub lacks_photons: bool,
    /// Whether the true energy of any event is unknown.
    pub lacks_beam_energy: bool,
}

#[derive(Default)]
pub struct Published {
    /// By the key of a headline figure, and with the standard deviation of one seed where that is known.
    pub figures: Vec<(&'static str, Estimate)>,
    pub cost: Option<PublishedCost>,
    /// In percent.
    pub validation_error: Option<f64>,
}

pub struct PublishedCost {
    pub parameters: f64,
    pub mebibytes: f64,
    pub seconds_per_epoch: f64,
    pub milliseconds_per_event: f64,
}

/// A study's main comparison, once all its jobs are done.
pub struct StudyResults<'a> {
    /// In the order of the judgement's entries.
    pub models: &'a [StudiedModel],
    pub test_events: &'a Source,
    pub judgement: &'a dyn Judgement,
    /// Whether the paper's figures are to stand beside ours.
    pub shows_published: bool,
    pub progress: &'a dyn Progress,
}

pub struct StudiedModel {
    pub name: String,
    pub style: usize,
    pub settings: Options,
    pub model: Arc<TrainedModel>,
}
