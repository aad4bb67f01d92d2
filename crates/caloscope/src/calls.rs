//! The calls that work for any task. Each gives the list of tasks to the crate that does the work.

use std::path::Path;

use caloscope_core::{Progress, Result};
use caloscope_dataset::Source;
use caloscope_io::Target;
use caloscope_study::{FinishedJob, Studied, StudySettings};
use caloscope_task::{
    ModelChoice, Options, Recipe,
    bench::{BenchSettings, Benchmark},
    device::Device,
    display::{DisplaySettings, Drawing},
    evaluate::{Evaluation, EvaluationSettings},
    export::Exported,
};

use crate::REGISTRY;

/// A model with its settings, for [`train`](crate::train). `model` is an architecture's name, or the JSON file of a network of
/// your own. Each family's settings are also a struct: see [`pid::recipes`](crate::pid::recipes) and
/// [`clustering::recipes`](crate::clustering::recipes).
///
/// ```
/// # let _folder = include!(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/example_folder.in"));
/// use caloscope::{Options, Silent, Source, Target, TrainingSettings, recipe, train};
///
/// let narrow = recipe("compact", Options::default().with("width", 24).with("epochs", 2))?;
/// let showers = Source::of(["showers.parquet"]);
/// let trained = train(&showers, &*narrow, &TrainingSettings::default(), &Target::new("mine.safetensors"), &Silent)?;
/// assert!(trained.history[1].training_loss < trained.history[0].training_loss);
/// # Ok::<(), caloscope::Error>(())
/// ```
pub fn recipe(model: &str, options: Options) -> Result<Box<dyn Recipe>> {
    REGISTRY.recipe(&REGISTRY.choose(Some(model), None)?, options)
}

/// As [`recipe`], for fine-tuning a model file or a built-in model.
pub fn fine_tuning_recipe(model: &Path, options: Options) -> Result<Box<dyn Recipe>> {
    REGISTRY.recipe(&ModelChoice::FineTune(REGISTRY.read(model)?.into()), options)
}

/// Judges models on events whose truth is known. With a target, it writes the report's files into that folder.
///
/// ```
/// # let _folder = include!(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/example_folder.in"));
/// use caloscope::{EvaluationSettings, Silent, Source, clustering::evaluation::Clustering, evaluate};
///
/// let settings = EvaluationSettings { models: vec!["heatmap".into()], methods: vec!["clue".into()], ..Default::default() };
/// let evaluation = evaluate(&Source::of(["crystals.parquet"]), &settings, None, &Silent)?;
/// let Clustering { models } = evaluation.figures().expect("crystals are clustered");
/// assert!(models[0].fake_fraction.value < models[1].fake_fraction.value);
/// # Ok::<(), caloscope::Error>(())
/// ```
pub fn evaluate(
    source: &Source,
    settings: &EvaluationSettings,
    target: Option<&Target>,
    progress: &dyn Progress,
) -> Result<Evaluation> {
    caloscope_task::evaluate::evaluate(&REGISTRY, source, settings, target, progress)
}

/// Draws one event. With a target, it writes an SVG, PNG or PDF, as the target's name says.
///
/// ```
/// # let _folder = include!(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/example_folder.in"));
/// use caloscope::{DisplaySettings, Silent, Source, display};
///
/// let settings = DisplaySettings { event: Some(3), ..Default::default() };
/// let drawing = display(&Source::of(["showers.parquet"]), &settings, None, &Silent)?;
/// assert!(drawing.title.starts_with("Event 3 in ahcal") && drawing.svg.starts_with("<svg"));
/// # Ok::<(), caloscope::Error>(())
/// ```
pub fn display(
    source: &Source,
    settings: &DisplaySettings,
    target: Option<&Target>,
    progress: &dyn Progress,
) -> Result<Drawing> {
    caloscope_task::display::display(&REGISTRY, source, settings, target, progress)
}

/// Writes a model for other programs. With `events`, the first of them go to a file beside the target, with their outputs. A finder
/// is exported for the `detector` of `events`, which then needs no files.
///
/// ```
/// # let _folder = include!(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/example_folder.in"));
/// use caloscope::{Silent, Target, export};
///
/// let exported = export("compact".as_ref(), None, &Target::new("compact.onnx"), &Silent)?;
/// assert!(exported.layout.contains("probabilities"));
/// # Ok::<(), caloscope::Error>(())
/// ```
pub fn export(model: &Path, events: Option<&Source>, target: &Target, progress: &dyn Progress) -> Result<Exported> {
    caloscope_task::export::export(&REGISTRY, model, events, target, progress)
}

/// Times whole steps of training and inference on real showers. It is an error if the device disagrees with the CPU.
pub fn bench(settings: &BenchSettings, progress: &dyn Progress) -> Result<Benchmark> {
    caloscope_task::bench::bench(&REGISTRY, settings, progress)
}

/// The target is a folder that is new, or holds a study. After a kill or a change, the same call runs what is missing.
pub fn study(settings: &StudySettings, target: &Target, progress: &dyn Progress) -> Result<Studied> {
    caloscope_study::study(&REGISTRY, settings, target, progress)
}

/// Runs the job of a study in this folder, unless it is done. Its inputs must be done.
pub fn run_job(folder: &Path, device: &Device, progress: &dyn Progress) -> Result<FinishedJob> {
    caloscope_study::run_job(&REGISTRY, folder, device, progress)
}
