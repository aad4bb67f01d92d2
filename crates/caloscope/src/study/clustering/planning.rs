//! A clustering study's file, and the jobs that it becomes.

use std::num::NonZeroU64;

use caloscope_cluster::{ARCHITECTURES, METHODS};
use caloscope_core::{Context, Geometry, Result, parse_toml, refuse};
use caloscope_workflow::{Cost, JobId};
use serde::Deserialize;

use super::{
    paper,
    report::{ClusteringReport, PlannedFinder, PlannedTraining},
};
use crate::study::{
    jobs::train::{Train, TrainingEvents},
    models::{GridPoint, ModelEntry, file_name},
    planner::Planner,
    samples::{PlannedSample, SampleEntry},
    sets::{PlannedSets, SampleList},
};

/// The CPU seconds to match one finder's clusters in an event to its photons.
const SECONDS_TO_MATCH: f64 = 2e-4;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ClusteringFile {
    #[serde(rename = "kind")]
    _kind: String,
    title: Option<String>,
    detector: String,
    split: Option<String>,
    seeds: Option<NonZeroU64>,
    #[serde(default)]
    published: bool,
    sample: Vec<SampleEntry>,
    model: Vec<ModelEntry>,
}

pub fn plan(text: &str, planner: &mut Planner) -> Result<JobId> {
    let file: ClusteringFile = parse_toml(text)?;
    let detector = planner.geometry(&file.detector)?;
    let grids = file.model.iter().map(|model| grid(model, &detector).at(format_args!("model {:?}", model.name())));
    let grids = grids.collect::<Result<Vec<_>>>()?;
    if grids.is_empty() {
        refuse!("it needs at least one [[model]]");
    }
    if file.published && !grids.iter().any(|grid| paper::has_figures_of(&grid[0].settings.model)) {
        refuse!("the paper has figures only for the autoencoders. Add one as a [[model]], or leave out `published`");
    }
    let samples = SampleList {
        samples: &file.sample,
        detector: &detector,
        split: file.split.as_deref(),
        accept: require_photons,
    };
    let sets = samples.plan(planner)?;
    let test_events: f64 = sets.tests.iter().map(|test| test.expected_events).sum();

    let mut finders = Vec::<PlannedFinder>::new();
    let mut cost = Cost::on_cpu(1.0);
    for (model, grid) in file.model.iter().zip(grids) {
        let name = model.name();
        if finders.iter().any(|other| file_name(&other.name) == file_name(&name)) {
            refuse!("two models are called {name:?}. Give one another `name`");
        }
        let mut trainings = Vec::new();
        for point in &grid {
            for seed in model.seeds(file.seeds) {
                let label = point.run_label(seed);
                let (cost, job) = training_job(point, seed, &detector, &sets, planner);
                let job = planner.plan.add(format!("Train {name}, {label}"), cost, &job)?;
                trainings.push(PlannedTraining { label, job });
            }
        }
        let inference = grid[0].inference_cost(test_events);
        cost.cpu_seconds += inference.cpu_seconds + SECONDS_TO_MATCH * test_events;
        cost.wants_gpu |= inference.wants_gpu;
        finders.push(PlannedFinder { name, trainings });
    }
    let report = ClusteringReport {
        version: env!("CARGO_PKG_VERSION").to_owned(),
        title: file.title.unwrap_or_else(|| format!("Photon clustering in {}", detector.name())),
        published: file.published,
        detector,
        training: sets.training,
        tests: sets.tests,
        finders,
    };
    planner.plan.add("Test the finders, and write the report", cost, &report)
}

fn training_job(
    point: &GridPoint,
    seed: u64,
    detector: &Geometry,
    sets: &PlannedSets,
    planner: &mut Planner,
) -> (Cost, Train) {
    let (events, count) = match point.settings.events {
        Some(mixed) => (TrainingEvents::Mixed(planner.geant4_setup()), mixed.get() as f64),
        None => (TrainingEvents::Selected(sets.training.clone()), sets.expected_training_events),
    };
    let settings = point.with_seed(seed);
    let job = Train { detector: detector.clone(), events, settings, code: point.code, is_reserved: false };
    (point.training_cost(count), job)
}

fn require_photons(sample: &PlannedSample, number: usize) -> Result<()> {
    if sample.lacks_photons {
        refuse!("sample {number} has no true photons. Give a file its `truth`, or simulate a detector with [pileup]");
    }
    Ok(())
}

fn grid(model: &ModelEntry, detector: &Geometry) -> Result<Vec<GridPoint>> {
    let grid = model.grid(detector)?;
    let name = grid[0].settings.model.as_str();
    if ARCHITECTURES.iter().all(|known| known.name != name) && METHODS.iter().all(|known| known.name != name) {
        refuse!("{name} identifies particles, and finds no clusters");
    }
    let is_mixed = grid[0].settings.events.is_some();
    if grid[0].settings.vary && !is_mixed {
        refuse!("`vary` makes mixed events differ. Give it `events` to mix, or leave that key out");
    }
    if is_mixed && detector.detector().is_none_or(|detector| detector.pileup().is_none()) {
        refuse!("`events` are mixed only for a detector with [pileup]. Leave that key out");
    }
    if model.section.is_some() {
        refuse!("`section` does not apply to a clustering study. Leave it out");
    }
    Ok(grid)
}
