//! Judges models, and other tools' results, on events whose truth is known, and writes a report.

mod held_out;
mod history;
mod judgement;
mod resolution_fit;
mod sample;

use std::{
    fmt,
    path::{Path, PathBuf},
    sync::Arc,
};

use caloscope_core::{Context, Progress, Result};
use caloscope_dataset::{ShowerBatches, Source};
use caloscope_io::{PlainTable, Target};
use caloscope_report::Report;
pub use held_out::{Entry, HeldOutBatch, HeldOutEvents};
pub use history::{HistoryQuantity, history_plot};
use indicatif::HumanCount;
pub use judgement::{Figure, FigureKind, Judgement, side_by_side};
pub use resolution_fit::{ONE_SIGMA, ResolutionFit, central_interval};
pub use sample::{EvaluatedEvents, EventFile};
use serde::Serialize;

use crate::{Options, Registry, Task, TrainedModel, device::Device, results::SuppliedResults};

#[derive(Clone, Default)]
pub struct EvaluationSettings {
    /// Model files to set side by side. Without any, and without methods, the built-in model that suits the events.
    pub models: Vec<PathBuf>,
    /// Methods that need no training, such as `radius,seed=10MeV`.
    pub methods: Vec<String>,
    /// Other tools' results, with the columns that caloscope's own have.
    pub results: Vec<OtherResults>,
    /// The task's own, such as `signal`; and `task`, for another than the usual one of these events.
    pub options: Options,
    pub device: Device,
    /// The experiment's label for every figure, such as `CALICE Preliminary`.
    pub label: Option<String>,
}

#[derive(Clone)]
pub enum OtherResults {
    File(PathBuf),
    /// With the name that the report gives it.
    Table(String, PlainTable),
}

#[derive(Serialize)]
pub struct Evaluation {
    /// The report's page, if it was written.
    pub report: Option<String>,
    pub events: EvaluatedEvents,
    #[serde(flatten)]
    json: serde_json::Value,
    #[serde(skip)]
    pub judgement: Box<dyn Judgement>,
    /// The report as HTML, with all its plots.
    #[serde(skip)]
    pub page: String,
}

impl Evaluation {
    /// All figures, if this is the task's type for them. Shares are from 0 to 1, and intervals cover 68.3%.
    pub fn figures<T: 'static>(&self) -> Option<&T> {
        self.judgement.figures().downcast_ref()
    }
}

/// With a target, it writes the report's files into that folder.
pub fn evaluate(
    registry: &Registry,
    source: &Source,
    settings: &EvaluationSettings,
    target: Option<&Target>,
    progress: &dyn Progress,
) -> Result<Evaluation> {
    let inputs = [source.paths(), settings.files()].concat();
    let folder = target.map(|target| target.folder(&inputs)).transpose()?;
    let mut options = settings.options.clone();
    let asked_task = registry.take_task(&mut options)?.or_else(|| settings.task_of_results(registry, source));
    let (task, entries, showers) = open_entries(registry, source, settings, asked_task)?;
    let mut events = HeldOutEvents::new(source, showers, &entries, progress);
    let judgement = task.judge(&mut events, options)?;

    let mut report =
        Report::new(&format!("{} in {}", task.subject(), events.counts.detector), settings.label.as_deref());
    report.facts(&events.counts.facts());
    report.heading("Results");
    judgement.remarks().iter().for_each(|remark| report.paragraph(remark));
    report.table("results", &judgement.table(), &judgement.caption())?;
    judgement.add_details(&mut report)?;
    add_training(&entries, &mut report)?;
    let page = report.html();
    if let Some(folder) = folder {
        report.write(folder.path())?;
        folder.finish()?;
    }
    let report = target.map(|target| target.path.join("index.html").display().to_string());
    Ok(Evaluation { report, events: events.counts, json: judgement.to_json()?, judgement, page })
}

impl EvaluationSettings {
    /// Where there are only other tools' results, and the usual task for the events has none of their columns: a task that has.
    fn task_of_results(&self, registry: &Registry, source: &Source) -> Option<&'static dyn Task> {
        let results = self.results.first().filter(|_| self.models.is_empty() && self.methods.is_empty())?;
        let has_columns = |task: &&dyn Task| match results {
            OtherResults::File(path) => PlainTable::read(path, &|name| task.is_result_column(name)).is_ok(),
            OtherResults::Table(_, table) => table.numbers.iter().any(|(name, _)| task.is_result_column(name)),
        };
        let (geometry, has_true_photons) = source.peek().ok()?;
        // A task that is usual for some other events does not apply to these.
        let must_be_asked_for = |task: &&dyn Task| !task.suits(None, true) && !task.suits(None, false);
        let usual = registry.usual_task(geometry.as_ref(), has_true_photons);
        if has_columns(&usual) {
            None
        } else {
            registry.tasks.iter().copied().filter(must_be_asked_for).find(has_columns)
        }
    }

    fn files(&self) -> Vec<PathBuf> {
        let results = self.results.iter().filter_map(|results| match results {
            OtherResults::File(path) => Some(path),
            OtherResults::Table(..) => None,
        });
        self.models.iter().chain(results).cloned().collect()
    }
}

/// Models, then methods, then other results; with the task that they all share, and the showers that they all fit.
fn open_entries(
    registry: &Registry,
    source: &Source,
    settings: &EvaluationSettings,
    asked_task: Option<&'static dyn Task>,
) -> Result<(&'static dyn Task, Vec<Entry>, ShowerBatches)> {
    let EvaluationSettings { models: paths, methods, results, device, .. } = settings;
    let files = settings.files();
    let mut models = Vec::new();
    let showers = if paths.is_empty() && !methods.is_empty() {
        source.showers(None)?
    } else {
        let (first, showers) = match asked_task.filter(|_| paths.is_empty()) {
            Some(task) => registry.built_in_for(task, source, device)?,
            None => registry.model_for(paths.first().map(PathBuf::as_path), source, device)?,
        };
        models.push((paths.first().map_or(first.name().to_owned(), |path| entry_name(path, &files)), first));
        showers
    };
    for path in paths.iter().skip(1) {
        models.push((entry_name(path, &files), registry.open(path, device)?));
    }
    for method in methods {
        models.push((method.clone(), registry.method(method, showers.geometry())?));
    }
    let task = asked_task.unwrap_or(models[0].1.task());
    if paths.is_empty() && !results.is_empty() {
        // Other results can be judged alone on a detector that has no built-in model.
        let is_stand_in = |model: &TrainedModel| methods.is_empty() && model.header().graph().is_none();
        models.retain(|(_, model)| model.check_detector(showers.geometry()).is_ok() && !is_stand_in(model));
    }
    let mut entries = Vec::new();
    for (name, model) in models {
        model.check_task(task)?;
        model.check_detector(showers.geometry())?;
        entries.push(Entry::of_model(&name, entries.len(), Arc::new(model)));
    }
    for results in results {
        let (name, supplied) = match results {
            OtherResults::File(path) => (
                entry_name(path, &files),
                SuppliedResults::new(PlainTable::read(path, &|name| task.is_result_column(name))?).at(path.display())?,
            ),
            OtherResults::Table(name, table) => (name.clone(), SuppliedResults::new(table.clone()).at(name)?),
        };
        if let Some(built_in) = entries.first_mut().filter(|first| paths.is_empty() && first.name == name) {
            built_in.name = format!("built-in {name}");
        }
        entries.push(Entry { name, style: entries.len(), model: None, results: Some(supplied) });
    }
    Ok((task, entries, showers))
}

/// The file's stem, or its whole path where another file has that stem too.
fn entry_name(path: &Path, all: &[PathBuf]) -> String {
    let stem = path.file_stem().filter(|&stem| all.iter().filter(|other| other.file_stem() == Some(stem)).count() == 1);
    stem.unwrap_or(path.as_os_str()).display().to_string()
}

fn add_training(entries: &[Entry], report: &mut Report) -> Result<()> {
    report.heading("Training");
    for (Entry { name, model, .. }, number) in entries.iter().zip(1..) {
        match model {
            None => {
                let warning =
                    "Results from another tool. Events that it trained on cannot be recognised, and flatter it.";
                report.facts(&[(name, warning.to_owned())]);
            }
            Some(model) if model.history().is_empty() => {
                report.facts(&[(name, model.training_in_words())]);
                model.runner().describe(name, number, report)?;
            }
            Some(model) => {
                let plot = history_plot("", &[(name, model.history())], HistoryQuantity::Loss);
                let parameters = HumanCount(model.parameters() as u64);
                let caption =
                    format!("The loss in each epoch. The model is {}, with {parameters} parameters.", model.name());
                report.plot(&format!("training-{number}"), &plot, &caption)?;
                model.runner().describe(name, number, report)?;
            }
        }
    }
    Ok(())
}

impl fmt::Display for Evaluation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.events)?;
        self.judgement.remarks().iter().try_for_each(|remark| writeln!(f, "{remark}"))?;
        writeln!(f, "\n{}", self.judgement.table())?;
        self.report.iter().try_for_each(|report| write!(f, "The report is {report}"))
    }
}
