//! The calls that take a whole sample. Each fills in the library's settings, and makes one call.

use std::{num::NonZeroUsize, path::PathBuf};

use caloscope::{
    CalibrationSettings, CompareSettings, Detector, DisplaySettings, EvaluationSettings, Model, ModelChoice,
    OtherResults, PlainTable, REGISTRY, Result, Samples, Seed, Selection, StudySettings, TrainingSettings,
    reading::inspect::list,
    simulation::{Request, SimulationMethod, write_true_calibration},
    studies::{Extent, Place, simulate_on},
};
use pyo3::prelude::*;

use crate::{
    errors::{parse, wrong_value},
    farm::FarmOptions,
    source::{Source, Summary},
    tables::{Buffers, FileOrTable},
};

#[pyfunction]
pub fn read(py: Python, source: &Source) -> PyResult<Buffers> {
    source.collect(py, |table, progress| caloscope::convert(&source.events, table, progress))
}

#[pyfunction]
pub fn variables(py: Python, source: &Source) -> PyResult<Buffers> {
    source.collect(py, |table, progress| caloscope::variables(&source.events, table, progress))
}

#[pyfunction]
pub fn inspect(py: Python, source: &Source) -> PyResult<Summary> {
    source.run(py, |progress| {
        // What the files hold shows which options they need.
        let with_listing =
            |cause: &str| list(&source.events).map_or(cause.to_owned(), |all| format!("{cause}\n\n{all}"));
        let inspection = caloscope::inspect(&source.events, progress).map_err(|error| error.reworded(with_listing))?;
        source.summary(&inspection, progress)
    })
}

/// Gives the report's page too.
#[pyfunction]
pub fn calibrate(
    py: Python,
    source: &Source,
    output: PathBuf,
    report: Option<PathBuf>,
    min_tracks: usize,
    label: Option<String>,
) -> PyResult<(Summary, String)> {
    source.run(py, |progress| {
        let settings = CalibrationSettings { min_tracks, report: report.map(|folder| source.target(folder)), label };
        let calibrated = caloscope::calibrate(&source.events, &settings, &source.target(output), progress)?;
        Ok((source.summary(&calibrated, progress)?, calibrated.page))
    })
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct SimulationOptions {
    detector: String,
    particles: Vec<String>,
    energies: Vec<String>,
    beam: Option<String>,
    multiplicity: Option<String>,
    events: u64,
    seed: u64,
    reserved: bool,
    fast: bool,
    true_calibration: Option<PathBuf>,
}

#[pyfunction]
pub fn simulate(
    py: Python,
    source: &Source,
    output: PathBuf,
    options: SimulationOptions,
    farm: Option<FarmOptions>,
) -> PyResult<Summary> {
    source.run(py, |progress| {
        let detector = Detector::open(&options.detector)?;
        let beam = options.beam.map_or(Ok(detector.beam()), |changes| detector.beam().with(&changes));
        let mut beam = beam.map_err(|cause| wrong_value("beam", cause))?;
        if let Some(counts) = &options.multiplicity {
            beam.multiplicity = Some(parse("multiplicity", counts)?);
        }
        let request = Request {
            beam,
            detector,
            particles: options.particles.iter().map(|name| parse("particle", name)).collect::<Result<_>>()?,
            energies: options.energies.iter().map(|energy| parse("energy", energy)).collect::<Result<_>>()?,
            events: options.events,
            seed: Seed { number: options.seed, reserved: options.reserved },
            method: if options.fast { SimulationMethod::Fast } else { SimulationMethod::Full },
        };
        let target = source.target(output);
        let table = options.true_calibration.map(|path| source.target(path));
        table.iter().try_for_each(|table| table.check(&[]))?;
        let summary = match farm {
            Some(farm) => source.summary(&simulate_on(&farm.farm("cpu")?, &request, &target, progress)?, progress)?,
            None => source.summary(&caloscope::simulate(&request, &target, progress)?, progress)?,
        };
        table.iter().try_for_each(|table| write_true_calibration(&request.detector, table))?;
        Ok(summary)
    })
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct TrainingOptions {
    model: Option<String>,
    /// A network of the user's own, as its file would hold it.
    network: Option<String>,
    start: Option<PathBuf>,
    /// The model's own options, as JSON.
    recipe: String,
    split: String,
    seed: u64,
    reserved: bool,
    device: String,
}

#[pyfunction]
pub fn train(py: Python, source: &Source, output: PathBuf, options: TrainingOptions) -> PyResult<Summary> {
    source.run(py, |progress| {
        let model = match options.network.filter(|_| options.start.is_none()) {
            Some(json) => {
                ModelChoice::Custom(serde_json::from_str(&json).map_err(|cause| wrong_value("model", cause))?)
            }
            None => REGISTRY.choose(options.model.as_deref(), options.start.as_deref())?,
        };
        let recipe = REGISTRY.recipe(&model, serde_json::from_str(&options.recipe).map_err(std::io::Error::from)?)?;
        let settings = TrainingSettings {
            seed: Seed { number: options.seed, reserved: options.reserved },
            split: parse("split", &options.split)?,
            device: parse("device", &options.device)?,
        };
        let trained = caloscope::train(&source.events, &*recipe, &settings, &source.target(output), progress)?;
        source.summary(&trained, progress)
    })
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct EvaluationOptions {
    models: Vec<PathBuf>,
    methods: Vec<String>,
    /// Without a name, a file has its own.
    results: Vec<(Option<String>, FileOrTable)>,
    /// The task's own options, as JSON.
    judging: String,
    label: Option<String>,
    device: String,
}

/// Gives the report's page too.
#[pyfunction]
pub fn evaluate(
    py: Python,
    source: &Source,
    output: Option<PathBuf>,
    options: EvaluationOptions,
) -> PyResult<(Summary, String)> {
    source.run(py, |progress| {
        let settings = EvaluationSettings {
            models: options.models,
            methods: options.methods,
            results: options.results.into_iter().map(other_results).collect::<Result<_>>()?,
            options: serde_json::from_str(&options.judging).map_err(std::io::Error::from)?,
            label: options.label,
            device: parse("device", &options.device)?,
        };
        let target = output.map(|output| source.target(output));
        let evaluation = caloscope::evaluate(&source.events, &settings, target.as_ref(), progress)?;
        Ok((source.summary(&evaluation, progress)?, evaluation.page))
    })
}

fn other_results((name, results): (Option<String>, FileOrTable)) -> Result<OtherResults> {
    let input = results.into_input()?;
    let Some(name) = name else { return Ok(OtherResults::File(input.path)) };
    let is_result = |column: &str| REGISTRY.tasks.iter().any(|task| task.is_result_column(column));
    Ok(OtherResults::Table(name, PlainTable::read(input.storage(), &is_result)?))
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct ComparisonOptions {
    models: Vec<String>,
    epochs: Option<NonZeroUsize>,
    device: String,
    label: Option<String>,
    /// The class to keep, and its efficiency in percent.
    cut: Option<(String, f64)>,
    /// Without one, the built-in one selects.
    classifier: Option<PathBuf>,
}

/// Gives the report's page too.
#[pyfunction]
pub fn compare(
    py: Python,
    first: &Source,
    second: &Source,
    output: Option<PathBuf>,
    options: ComparisonOptions,
) -> PyResult<(Summary, String)> {
    let ComparisonOptions { models, epochs, device, label, cut, classifier } = options;
    first.run(py, |progress| {
        let settings = CompareSettings { models, epochs, label, device: parse("device", &device)? };
        let second = caloscope::Source { skip_log: first.events.skip_log.clone(), ..second.events.clone() };
        let mut samples = Samples { sources: [first.events.clone(), second], selection: None };
        let model =
            cut.is_some().then(|| Model::selecting(classifier.as_deref(), &samples, &settings.device)).transpose()?;
        samples.selection =
            model.as_ref().zip(cut).map(|(model, (class, efficiency))| Selection { model, class, efficiency });
        let target = output.map(|output| first.target(output));
        let comparison = caloscope::compare_samples(&samples, &settings, target.as_ref(), progress)?;
        Ok((first.summary(&comparison, progress)?, comparison.page))
    })
}

/// Gives the SVG too.
#[pyfunction]
pub fn display(
    py: Python,
    source: &Source,
    output: Option<PathBuf>,
    event: Option<i64>,
    model: Option<PathBuf>,
    method: Option<String>,
    label: Option<String>,
) -> PyResult<(Summary, String)> {
    source.run(py, |progress| {
        let target = output.map(|output| source.target(output));
        let settings = DisplaySettings { event, model, method, label };
        let drawing = caloscope::display(&source.events, &settings, target.as_ref(), progress)?;
        Ok((source.summary(&drawing, progress)?, drawing.svg))
    })
}

/// The source has the events to check with, or none.
#[pyfunction]
pub fn export(py: Python, source: &Source, output: PathBuf, model: PathBuf) -> PyResult<Summary> {
    source.run(py, |progress| {
        source.summary(&caloscope::export(&model, Some(&source.events), &source.target(output), progress)?, progress)
    })
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct StudyOptions {
    study: String,
    dry_run: bool,
    prepare: bool,
    label: Option<String>,
    device: String,
}

#[pyfunction]
pub fn study(
    py: Python,
    source: &Source,
    output: PathBuf,
    options: StudyOptions,
    farm: Option<FarmOptions>,
) -> PyResult<Summary> {
    source.run(py, |progress| {
        let extent = match (options.dry_run, options.prepare) {
            (true, true) => return Err(wrong_value("prepare", "it writes the jobs, so leave out «dry_run»")),
            (true, false) => Extent::List,
            (false, true) => Extent::Prepare,
            (false, false) => Extent::Run,
        };
        let device = options.device.to_lowercase();
        let place = match farm {
            Some(farm) => Place::Farm { farm: Box::new(farm.farm(&device)?), device },
            None => Place::Here(parse("device", &device)?),
        };
        let settings = StudySettings { study: options.study, extent, place, label: options.label };
        source.summary(&caloscope::study(&settings, &source.target(output), progress)?, progress)
    })
}
