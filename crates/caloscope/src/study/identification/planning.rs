//! An identification study's file, and the jobs that it becomes.

use std::{
    collections::BTreeSet,
    num::{NonZeroU64, NonZeroUsize},
};

use caloscope_core::{Context, Geometry, Length, Result, choices, parse_toml, refuse};
use caloscope_pid::{ARCHITECTURES, Distortion};
use caloscope_workflow::{Cost, JobId};
use serde::Deserialize;

use super::{
    outline::{Outline, PlannedModel, PlannedPoint, PlannedRun},
    report::IdentificationReport,
};
use crate::{
    study::{
        jobs::{
            score::Score,
            stress::Stress,
            time::Time,
            train::{Train, TrainingEvents},
        },
        models::{GridPoint, ModelEntry, file_name},
        planner::{Machine, Planner},
        samples::{PlannedSample, SampleEntry},
        sets::{PlannedSets, SampleList},
    },
    train::{BDT, MAX_BATCH},
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct IdentificationFile {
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
    sample: Vec<SampleEntry>,
    model: Vec<ModelEntry>,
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
struct ModelPlanner<'a> {
    file: &'a IdentificationFile,
    outline: Outline,
    expected_training_events: f64,
}

pub fn plan(text: &str, planner: &mut Planner) -> Result<JobId> {
    let file: &IdentificationFile = &parse_toml(text)?;
    let detector = planner.geometry(&file.detector)?;
    // The models are checked before any file is read, since that may take a while.
    let grids = file.model.iter().map(|model| grid(model, &detector).at(format_args!("model {:?}", model.name())));
    let grids = grids.collect::<Result<Vec<_>>>()?;

    let samples = SampleList {
        samples: &file.sample,
        detector: &detector,
        split: file.split.as_deref(),
        accept: require_classes,
    };
    let PlannedSets { training, expected_training_events, classes, tests } = samples.plan(planner)?;
    let [signal, background] = file.signal_and_background(&classes)?;
    let outline = Outline {
        version: env!("CARGO_PKG_VERSION").to_owned(),
        title: file.title.clone().unwrap_or_else(|| format!("Particle identification in {}", detector.name())),
        published: file.published,
        detector,
        signal,
        background,
        training,
        tests,
        models: Vec::new(),
    };
    let mut models = ModelPlanner { file, outline, expected_training_events };
    for (model, grid) in file.model.iter().zip(grids) {
        models.add(model, &grid, planner)?;
    }
    let outline = models.outline;
    if outline.models.iter().all(|model| model.section.is_some()) {
        refuse!("it needs at least one [[model]] without a `section`");
    }
    let seconds = 1.0 + outline.tests[0].expected_events * (1e-4 + 2e-6 * outline.runs().count() as f64);
    planner.plan.add("Write the report", Cost::on_cpu(seconds), &IdentificationReport(outline))
}

fn grid(model: &ModelEntry, detector: &Geometry) -> Result<Vec<GridPoint>> {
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

fn require_classes(sample: &PlannedSample, number: usize) -> Result<()> {
    if sample.classes.contains(&None) {
        refuse!("sample {number} has events without a class. Give it a `class`, `labels`, or its column in `reading`");
    }
    Ok(())
}

impl IdentificationFile {
    /// Both must be among the samples' `classes`.
    fn signal_and_background(&self, classes: &BTreeSet<String>) -> Result<[String; 2]> {
        let classes: BTreeSet<&str> = classes.iter().map(String::as_str).collect();
        let if_present = |name: &'static str| classes.contains(name).then_some(name);
        let signal = self.signal.as_deref().or(if_present("pion")).or(classes.last().copied());
        let is_not_signal = |class: &&str| Some(*class) != signal;
        let usual_background = if_present("electron").into_iter().chain(classes.iter().copied()).find(is_not_signal);
        let background = self.background.as_deref().or(usual_background).filter(is_not_signal);
        let (Some(signal), Some(background)) = (signal, background) else {
            refuse!("it needs a signal and another class as background. Its classes are {classes:?}");
        };
        if let Some(class) = [signal, background].into_iter().find(|class| !classes.contains(class)) {
            refuse!("there are no events of the class {class:?}. {}", choices(class, &classes));
        }
        Ok([signal, background].map(str::to_owned))
    }
}

impl ModelPlanner<'_> {
    fn add(&mut self, entry: &ModelEntry, grid: &[GridPoint], planner: &mut Planner) -> Result<()> {
        let mut model =
            PlannedModel { name: entry.name(), section: entry.section.clone(), grid: Vec::new(), timing: Vec::new() };
        let has_same_name =
            |other: &PlannedModel| other.section == model.section && file_name(&other.name) == file_name(&model.name);
        if self.outline.models.iter().any(has_same_name) {
            refuse!("two models are called {:?}. Give one another `name`", model.name);
        }
        for point in grid {
            let runs = entry.seeds(self.file.seeds).map(|seed| self.plan_run(&model, point, seed, planner));
            let runs = runs.collect::<Result<_>>()?;
            model.grid.push(PlannedPoint { label: point.label.join(", "), settings: point.settings.clone(), runs });
        }
        if let (Some(Timing { batches }), None) = (&self.file.timing, &model.section) {
            self.outline.detector.grid_for("[timing]")?;
            if batches.iter().any(|batch| !(2..=MAX_BATCH).contains(&batch.get())) {
                refuse!("the `batches` of [timing] must be from 2 to {MAX_BATCH}");
            }
            model.timing.push(self.plan_timing(&grid[0], &[], planner)?);
            if !batches.is_empty() && grid[0].settings.model != BDT {
                model.timing.push(self.plan_timing(&grid[0], batches, planner)?);
            }
        }
        self.outline.models.push(model);
        Ok(())
    }

    /// Every run is scored, so that a larger grid repeats nothing. The report opens the scores of the chosen ones only.
    fn plan_run(
        &self,
        model: &PlannedModel,
        point: &GridPoint,
        seed: u64,
        planner: &mut Planner,
    ) -> Result<PlannedRun> {
        let Outline { detector, tests, signal, background, .. } = &self.outline;
        let name = format!("{}, {}", model.name, point.run_label(seed));
        let job = Train {
            detector: detector.clone(),
            events: TrainingEvents::Selected(self.outline.training.clone()),
            settings: point.with_seed(seed),
            code: point.code,
            is_reserved: self.file.sample.iter().all(|sample| sample.reserved || sample.check.is_some()),
        };
        let training =
            planner.plan.add(format!("Train {name}"), point.training_cost(self.expected_training_events), &job)?;

        let is_main = model.section.is_none();
        let mut scores = Vec::new();
        for test in tests.iter().filter(|test| is_main || test.name.is_none()) {
            let check = test.name.as_ref().map(|check| format!(", on {check:?}")).unwrap_or_default();
            let job = Score { model: training.clone(), events: test.events.clone() };
            let cost = point.inference_cost(test.expected_events);
            scores.push(planner.plan.add(format!("Test {name}{check}"), cost, &job)?);
        }

        let mut stress = None;
        if let Some(robustness) = self.file.robustness.as_ref().filter(|_| is_main && seed == 1) {
            let job = Stress {
                model: training.clone(),
                events: tests[0].events.clone(),
                max_events: robustness.events.map_or(u64::MAX, u64::from),
                signal: signal.clone(),
                background: background.clone(),
                distortions: robustness.distortions(detector)?,
            };
            let events = tests[0].expected_events.min(job.max_events as f64);
            let cost = point.inference_cost(events * job.distortions.len() as f64);
            stress = Some(planner.plan.add(format!("Test {name}, on distorted events"), cost, &job)?);
        }
        Ok(PlannedRun { training, scores, stress })
    }

    fn plan_timing(&self, point: &GridPoint, batches: &[NonZeroUsize], planner: &mut Planner) -> Result<JobId> {
        let Machine { device, threads } = &planner.machine;
        let job = Time {
            model: point.settings.model.clone(),
            code: point.code,
            events: self.outline.training.clone(),
            batches: batches.to_vec(),
            device: device.clone(),
            threads: *threads,
        };
        let title = format!("Time {}{}", job.model, if batches.is_empty() { "" } else { " against the batch size" });
        planner.plan.add(title, point.cost(4.0 * batches.len().max(1) as f64), &job)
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
