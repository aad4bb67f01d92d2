//! The trait that a task's crate implements.

use caloscope_core::{Geometry, Result};

use crate::{
    Judgement, ModelChoice, Options, Recipe, Runner,
    device::Device,
    evaluate::HeldOutEvents,
    model::{ModelFile, ModelHeader},
    study::StudyRules,
};

pub trait Task: Send + Sync {
    /// The command that runs its models, such as `identify`.
    fn name(&self) -> &'static str;

    /// What its reports are about, such as `Particle identification`.
    fn subject(&self) -> &'static str;

    /// What its models do, such as `identifies particles`.
    fn purpose(&self) -> &'static str;

    /// Whether it is the usual task for events of this detector, where that is known, with or without true photons.
    fn suits(&self, geometry: Option<&Geometry>, has_true_photons: bool) -> bool;

    /// The models that it can train.
    fn model_names(&self) -> Vec<&'static str>;

    fn has_model(&self, name: &str) -> bool {
        self.model_names().iter().any(|known| known.eq_ignore_ascii_case(name))
    }

    /// Takes the options that apply to the model, and refuses any other.
    fn recipe(&self, model: &ModelChoice, options: Options) -> Result<Box<dyn Recipe>>;

    /// A method that needs no training, from its name and settings as a user types them. `None` if it has no such methods.
    fn method(&self, _text: &str, _geometry: &Geometry) -> Option<Result<ModelFile>> {
        None
    }

    /// The name of such a method that works on this detector, to use or suggest where no model fits.
    fn suggested_method(&self, _geometry: &Geometry) -> Option<&'static str> {
        None
    }

    /// Whether a model file is for this task.
    fn owns(&self, header: &ModelHeader) -> bool;

    fn open(&self, file: &ModelFile, device: &Device) -> Result<Box<dyn Runner>>;

    /// Whether a column of another tool's results is one that [`Self::judge`] takes.
    fn is_result_column(&self, name: &str) -> bool;

    /// Reads the events to their end, and measures how well each of their entries does.
    fn judge(&self, events: &mut HeldOutEvents, options: Options) -> Result<Box<dyn Judgement>>;

    fn study_rules(&self) -> &dyn StudyRules;
}
