//! The study of particle identification: its file, and the jobs that it becomes.

mod cost;
mod paper;
mod robustness;
mod runs;
mod sections;
mod showers;
mod summary;

use std::{
    collections::BTreeSet,
    num::{NonZeroU64, NonZeroUsize},
};

use caloscope_core::{Context, Geometry, Length, Result, choices, refuse};
use caloscope_pid::{ARCHITECTURES, Distortion};
use serde::Deserialize;
pub use summary::Summary;
use summary::{Entry, Run, Setting};

use super::{
    Id, Plan, StudyFile,
    models::{Model, Point},
    samples::{Gathered, Sample},
    sets::{Samples, Sets},
    tasks::{Score, Stress, Task, Time, Train},
};
use crate::train::{BDT, MAX_BATCH};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Description {
    #[serde(rename = "kind")]
    _kind: Option<String>,
    title: Option<String>,
    detector: String,
    split: Option<String>,
    seeds: Option<NonZeroU64>,
    signal: Option<String>,
    background: Option<String>,
    #[serde(default)]
    published: bool,
    sample: Vec<Sample>,
    model: Vec<Model>,
    robustness: Option<Robustness>,
    timing: Option<Timing>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Robustness {
    events: Option<NonZeroU64>,
    #[serde(default)]
    energy_scales: Vec<f32>,
    #[serde(default)]
    dead_channels: Vec<f32>,
    #[serde(default)]
    beam_offsets: Vec<Length>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Timing {
    #[serde(default)]
    batches: Vec<NonZeroUsize>,
}

/// Adds models to a plan whose events are settled.
struct Planner<'a> {
    plan: &'a mut Plan,
    description: &'a Description,
    summary: Summary,
    device: String,
    /// The expected number of training events, and of each test's events.
    counts: (f64, Vec<f64>),
}

pub fn plan(study: &StudyFile, plan: &mut Plan) -> Result<()> {
    let description: &Description = &caloscope_core::parse_toml(&study.text)?;
    let detector = study.geometry(&description.detector)?;
    // Before any file is read, since that may take a while.
    let grids =
        description.model.iter().map(|model| grid(model, &detector).at(format_args!("model {:?}", model.name())));
    let grids = grids.collect::<Result<Vec<_>>>()?;

    let samples = Samples {
        samples: &description.sample,
        detector: &detector,
        split: description.split.as_deref(),
        accept: has_classes,
    };
    let Sets { main, training, tests, counts } = samples.plan(study, plan)?;
    let classes = description.classes(&main)?;

    let summary = Summary {
        version: env!("CARGO_PKG_VERSION").to_owned(),
        title: description.title.clone().unwrap_or_else(|| format!("Particle identification in {}", detector.name())),
        published: description.published,
        detector,
        classes,
        training,
        tests,
        entries: Vec::new(),
    };
    let mut planner = Planner { plan, description, summary, device: study.device.to_string(), counts };
    description.model.iter().zip(grids).try_for_each(|(model, grid)| planner.add(model, &grid))?;
    let Planner { summary, counts: (_, counts), .. } = planner;
    if summary.entries.iter().all(|entry| entry.section.is_some()) {
        refuse!("it needs at least one [[model]] without a `section`");
    }
    let seconds = 1.0 + counts[0] * (1e-4 + 2e-6 * summary.runs().count() as f64);
    plan.add("Write the report".to_owned(), seconds, Task::IdentificationReport(summary)).map(drop)
}

fn grid(model: &Model, detector: &Geometry) -> Result<Vec<Point>> {
    let grid = model.grid(detector)?;
    let name = &grid[0].settings.model;
    if name != BDT && ARCHITECTURES.iter().all(|architecture| architecture.name != name) {
        refuse!("{name} finds clusters, and identifies nothing. Give the study `kind = \"clustering\"`");
    }
    if grid[0].settings.events.is_some() {
        refuse!("`events` counts a finder's mixed events. A classifier's are the samples'");
    }
    Ok(grid)
}

fn has_classes(set: &Gathered, number: usize) -> Result<()> {
    if set.classes.contains(&None) {
        refuse!("sample {number} has events without a class. Give it a `class`, `labels`, or its column in `reading`");
    }
    Ok(())
}

impl Description {
    /// Signal and background, which must have events.
    fn classes(&self, samples: &Gathered) -> Result<[String; 2]> {
        let classes: BTreeSet<&str> = samples.classes.iter().flatten().map(String::as_str).collect();
        let usual = |name: &'static str| classes.contains(name).then_some(name);
        let signal = self.signal.as_deref().or(usual("pion")).or(classes.last().copied());
        let other = usual("electron").into_iter().chain(classes.iter().copied()).find(|&class| Some(class) != signal);
        let (Some(signal), Some(background)) =
            (signal, self.background.as_deref().or(other).filter(|&b| Some(b) != signal))
        else {
            refuse!("it needs a signal and another class as background. Its classes are {classes:?}");
        };
        if let Some(class) = [signal, background].into_iter().find(|class| !classes.contains(class)) {
            refuse!("there are no events of the class {class:?}. {}", choices(class, &classes));
        }
        Ok([signal, background].map(str::to_owned))
    }
}

impl Planner<'_> {
    fn add(&mut self, model: &Model, grid: &[Point]) -> Result<()> {
        let (name, section) = (model.name(), model.section.clone());
        let mut entry = Entry { name, section, settings: Vec::new(), timing: Vec::new() };
        let is_twin = |other: &Entry| other.section == entry.section && other.file_name() == entry.file_name();
        if self.summary.entries.iter().any(is_twin) {
            refuse!("two models are called {:?}. Give one another `name`", entry.name);
        }
        for point in grid {
            let seeds = 1..=model.seeds.or(self.description.seeds).map_or(1, u64::from);
            let runs = seeds.map(|seed| self.run(&entry, point, seed)).collect::<Result<_>>()?;
            entry.settings.push(Setting { label: point.label.join(", "), settings: point.settings.clone(), runs });
        }
        if let (Some(Timing { batches }), None) = (&self.description.timing, &entry.section) {
            self.summary.detector.grid_for("[timing]")?;
            if batches.iter().any(|batch| !(2..=MAX_BATCH).contains(&batch.get())) {
                refuse!("the `batches` of [timing] must be from 2 to {MAX_BATCH}");
            }
            entry.timing.push(self.time(&grid[0], &[])?);
            if !batches.is_empty() && grid[0].settings.model != BDT {
                entry.timing.push(self.time(&grid[0], batches)?);
            }
        }
        self.summary.entries.push(entry);
        Ok(())
    }

    /// Every run is scored, so that a larger grid repeats nothing. The report opens the scores of the chosen ones only.
    fn run(&mut self, entry: &Entry, point: &Point, seed: u64) -> Result<Run> {
        let Summary { detector, training, tests, classes, .. } = &self.summary;
        let name = [vec![entry.name.clone()], point.label.clone(), vec![format!("seed {seed}")]].concat().join(", ");
        let ([to_train, to_run], (trained_on, tested_on)) = (point.costs(), &self.counts);
        let is_reserved = self.description.sample.iter().all(|sample| sample.reserved || sample.check.is_some());
        let task = Train {
            detector: detector.clone(),
            events: Some(training.clone()),
            settings: point.with_seed(seed),
            is_reserved,
        };
        let model = self.plan.add(format!("Train {name}"), to_train * trained_on, Task::Train(task))?;
        let mut run = Run { model: model.clone(), scores: Vec::new(), stress: None };
        let is_main = entry.section.is_none();
        for (test, count) in tests.iter().zip(tested_on).filter(|(test, _)| is_main || test.name.is_none()) {
            let title =
                format!("Test {name}{}", test.name.as_ref().map(|on| format!(", on {on:?}")).unwrap_or_default());
            let task = Task::Score(Score { model: model.clone(), events: test.events.clone() });
            run.scores.push(self.plan.add(title, to_run * count, task)?);
        }
        if let Some(robustness) = self.description.robustness.as_ref().filter(|_| is_main && seed == 1) {
            let (distortions, most) =
                (robustness.distortions(detector)?, robustness.events.map_or(u64::MAX, u64::from));
            let seconds = to_run * distortions.len() as f64 * tested_on[0].min(most as f64);
            let task = Stress { model, events: tests[0].events.clone(), most, classes: classes.clone(), distortions };
            run.stress =
                Some(self.plan.add(format!("Test {name}, on distorted events"), seconds, Task::Stress(task))?);
        }
        Ok(run)
    }

    fn time(&mut self, point: &Point, batches: &[NonZeroUsize]) -> Result<Id> {
        let (model, events) = (point.settings.model.clone(), self.summary.training.clone());
        let title = format!("Time {model}{}", if batches.is_empty() { "" } else { " against the batch size" });
        let task = Time { model, events, batches: batches.to_vec(), device: self.device.clone() };
        self.plan.add(title, 4.0 * batches.len().max(1) as f64, Task::Time(task))
    }
}

impl Robustness {
    /// The first leaves the events as they are.
    fn distortions(&self, detector: &Geometry) -> Result<Vec<Distortion>> {
        let grid = detector.grid_for("[robustness]")?.grid();
        let fits = self.energy_scales.iter().all(|scale| (0.1..=10.0).contains(scale))
            && self.dead_channels.iter().all(|share| (0.0..1.0).contains(share))
            && self.beam_offsets.iter().all(|offset| offset.0.abs() <= grid.half_size()[0]);
        if !fits {
            refuse!(
                "[robustness] takes `energy_scales` from 0.1 to 10, `dead_channels` as shares below 1, \
                 and `beam_offsets` within the detector's face"
            );
        }
        let none = Distortion::NONE;
        let scales = self.energy_scales.iter().map(|&energy_scale| Distortion { energy_scale, ..none });
        let dead = self.dead_channels.iter().map(|&dead_channels| Distortion { dead_channels, ..none });
        let offsets = self
            .beam_offsets
            .iter()
            .map(|offset| Distortion { shift: (offset.0 / grid.pitch.0).round() as i32, ..none });
        Ok([none].into_iter().chain(scales.chain(dead).chain(offsets).filter(|other| *other != none)).collect())
    }
}
