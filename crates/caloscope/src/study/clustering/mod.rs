//! The study of photon clustering: its file, and the jobs that it becomes.

mod paper;
mod summary;

use std::num::NonZeroU64;

use caloscope_cluster::{ARCHITECTURES, METHODS};
use caloscope_core::{Context, Geometry, Result, refuse};
use serde::Deserialize;
use summary::Entry;
pub use summary::Summary;

use super::{
    Plan, StudyFile,
    models::{Model, Point},
    samples::{Gathered, Sample},
    sets::{Samples, Sets},
    tasks::{Task, Train},
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Description {
    #[serde(rename = "kind")]
    _kind: String,
    title: Option<String>,
    detector: String,
    split: Option<String>,
    seeds: Option<NonZeroU64>,
    #[serde(default)]
    published: bool,
    sample: Vec<Sample>,
    model: Vec<Model>,
}

pub fn plan(study: &StudyFile, plan: &mut Plan) -> Result<()> {
    let description: Description = caloscope_core::parse_toml(&study.text)?;
    let detector = study.geometry(&description.detector)?;
    let grids =
        description.model.iter().map(|model| grid(model, &detector).at(format_args!("model {:?}", model.name())));
    let grids = grids.collect::<Result<Vec<_>>>()?;

    if grids.is_empty() {
        refuse!("it needs at least one [[model]]");
    }
    let is_published = |grid: &Vec<Point>| paper::has_figures_of(&grid[0].settings.model);
    if description.published && !grids.iter().any(is_published) {
        refuse!("the paper has figures only for the autoencoders. Add one as a [[model]], or leave out `published`");
    }
    let samples = Samples {
        samples: &description.sample,
        detector: &detector,
        split: description.split.as_deref(),
        accept: require_photons,
    };
    let Sets { training, tests, counts: (trained_on, tested_on), .. } = samples.plan(study, plan)?;

    let (mut entries, mut seconds) = (Vec::<Entry>::new(), 1.0);
    for (model, grid) in description.model.iter().zip(grids) {
        let mut entry = Entry { name: model.name(), runs: Vec::new() };
        if entries.iter().any(|other| other.file_name() == entry.file_name()) {
            refuse!("two models are called {:?}. Give one another `name`", entry.name);
        }
        for point in &grid {
            for seed in 1..=model.seeds.or(description.seeds).map_or(1, u64::from) {
                let label = [&point.label[..], &[format!("seed {seed}")]].concat().join(", ");
                let mixed = point.settings.events.map(|events| events.get() as f64);
                let events = mixed.is_none().then(|| training.clone());
                let task =
                    Train { detector: detector.clone(), events, settings: point.with_seed(seed), is_reserved: false };
                let cost = point.costs()[0] * mixed.unwrap_or(trained_on);
                entry.runs.push((
                    label.clone(),
                    plan.add(format!("Train {}, {label}", entry.name), cost, Task::Train(task))?,
                ));
            }
        }
        seconds += tested_on.iter().sum::<f64>() * (grid[0].costs()[1] + 2e-4);
        entries.push(entry);
    }
    let summary = Summary {
        version: env!("CARGO_PKG_VERSION").to_owned(),
        title: description.title.unwrap_or_else(|| format!("Photon clustering in {}", detector.name())),
        published: description.published,
        detector,
        training,
        tests,
        entries,
    };
    plan.add("Test the finders, and write the report".to_owned(), seconds, Task::ClusteringReport(summary)).map(drop)
}

fn require_photons(set: &Gathered, number: usize) -> Result<()> {
    if set.lacks_photons {
        refuse!("sample {number} has no true photons. Give a file its `truth`, or simulate a detector with [pileup]");
    }
    Ok(())
}

fn grid(model: &Model, detector: &Geometry) -> Result<Vec<Point>> {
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
