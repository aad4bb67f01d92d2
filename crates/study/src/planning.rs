//! Turns a study's file into jobs.

use std::num::NonZeroUsize;

use caloscope_core::{Context, Error, Result, fault_in_toml, refuse, spell_options};
use caloscope_task::{Options, Registry, TASK_OPTION, Task, train::MAX_BATCH};
use caloscope_workflow::{Cost, JobId};

use crate::{
    jobs::{
        recipe::StoredRecipe,
        score::Score,
        stress::Stress,
        time::Time,
        train::{Train, TrainingEvents},
    },
    models::{GridPoint, ModelEntry, SettingsGrid, file_name},
    outline::{PlannedModel, PlannedPoint, PlannedRun, StudyOutline},
    planner::{Machine, Planner},
    report::{StudyPart, WriteOverview, WriteReport},
    scan::ScanPoint,
    sets::{PlannedSets, SampleList},
    study_file::StudyFile,
};

/// Adds models to a plan whose events are settled.
struct ModelPlanner<'a> {
    file: &'a StudyFile,
    registry: &'a Registry,
    outline: StudyOutline,
    expected_training_events: f64,
}

/// The models of one task, for one value of a scan. A study without a scan, whose models have one task, is one such part.
struct PartPlan<'a> {
    text: &'a str,
    file: &'a StudyFile,
    registry: &'a Registry,
    label: Option<String>,
    task: &'static dyn Task,
    /// Each with its number in the file.
    models: Vec<(usize, &'a ModelEntry)>,
}

/// Gives the job that writes the report.
pub fn plan(text: &str, label: Option<&str>, registry: &Registry, planner: &mut Planner) -> Result<JobId> {
    let file = &StudyFile::parse(text)?;
    let label = label.or(file.label.as_deref()).map(str::to_owned);
    let own_task = file.task(registry)?;
    let part = |task| PartPlan { text, file, registry, label: label.clone(), task, models: Vec::new() };
    let mut tasks = vec![part(own_task)];
    for (number, entry) in file.model.iter().enumerate() {
        let task = entry.task.as_deref().map_or(Ok(own_task), |name| registry.task(name));
        let task =
            task.map_err(|error| fault_in_toml(text, &["model", &number.to_string(), "task"], &error.to_string()))?;
        let place = tasks.iter().position(|part| part.task.name() == task.name()).unwrap_or(tasks.len());
        tasks.resize_with(tasks.len().max(place + 1), || part(task));
        tasks[place].models.push((number, entry));
    }
    let points = match &file.scan {
        Some(scan) => ScanPoint::all_of(scan).map_err(|error| fault_in_toml(text, &["scan"], &error.to_string()))?,
        None if tasks.len() == 1 => return plan_part(&tasks[0], planner),
        None => vec![ScanPoint::default()],
    };
    let mut parts = Vec::new();
    for point in &points {
        planner.scan_point = point.clone();
        for part in &tasks {
            parts.push(StudyPart {
                task: part.task.name().to_owned(),
                value: point.value(),
                report: plan_part(part, planner)?,
            });
        }
    }
    let setting = points[0].setting();
    let usual_title =
        if setting.is_empty() { file.detector.clone() } else { format!("{} against {setting}", file.detector) };
    let overview = WriteOverview { title: file.title.clone().unwrap_or(usual_title), label, setting, parts };
    planner.plan.add("Write the overview", Cost::on_cpu(1.0), &overview)
}

/// Gives the job that writes the part's report.
fn plan_part(part: &PartPlan, planner: &mut Planner) -> Result<JobId> {
    let PartPlan { text, file, registry, task, .. } = *part;
    let detector = planner.geometry(&file.detector)?;
    // The models are checked before any file is read, since that may take a while.
    let mut grids = Vec::new();
    for (number, entry) in &part.models {
        let grid = entry.grid(task, &detector, registry, planner).at(format_args!("model {:?}", entry.model));
        grids.push(grid.map_err(|error| in_study_file(error, text, &["model", &number.to_string()]))?);
    }
    let rules = task.study_rules();
    let samples = SampleList { samples: &file.sample, detector: &detector, split: file.split.as_deref(), rules };
    let PlannedSets { training, expected_training_events, truth, tests } = samples.plan(planner)?;
    let title = file.title.clone().unwrap_or_else(|| format!("{} in {}", task.subject(), detector.name()));
    // The file's own keys, such as `signal`, are for the task of its kind.
    let task_options =
        if task.name() == file.task(registry)?.name() { file.task_options() } else { Options::default() };
    let outline = StudyOutline {
        version: env!("CARGO_PKG_VERSION").to_owned(),
        title: if file.scan.is_some() { format!("{title}: {}", planner.scan_point) } else { title },
        label: part.label.clone(),
        published: file.published,
        task: task.name().to_owned(),
        options: rules.judging_options(task_options, &truth).map_err(|error| in_study_file(error, text, &[]))?,
        detector,
        training,
        tests,
        models: Vec::new(),
    };
    let mut models = ModelPlanner { file, registry, outline, expected_training_events };
    for ((_, entry), grid) in part.models.iter().zip(grids) {
        models.add(entry, &grid, planner).at(format_args!("model {:?}", grid.name))?;
    }
    let outline = models.outline;
    if outline.models.iter().all(|model| model.section.is_some()) {
        refuse!("it needs at least one [[model]] without a `section`");
    }
    let seconds = 1.0 + outline.tests[0].expected_events * (1e-4 + 2e-6 * outline.runs().count() as f64);
    planner.plan.add("Write the report", Cost::on_cpu(seconds), &WriteReport(outline))
}

/// Spells options as the file's keys, and gives the line of a setting in the `table` that has it.
fn in_study_file(error: Error, text: &str, table: &[&str]) -> Error {
    let as_key =
        |name: &str, value: Option<&str>| value.map_or(format!("`{name}`"), |value| format!("`{name} = {value}`"));
    match error.reworded(|message| spell_options(message, as_key)) {
        Error::Setting { name, message } => fault_in_toml(text, &[table, &[&name]].concat(), &message),
        other => other,
    }
}

impl ModelPlanner<'_> {
    fn add(&mut self, entry: &ModelEntry, grid: &SettingsGrid, planner: &mut Planner) -> Result<()> {
        let mut model = PlannedModel {
            name: grid.name.clone(),
            section: entry.section.clone(),
            grid: Vec::new(),
            timing: Vec::new(),
        };
        let has_same_name =
            |other: &PlannedModel| other.section == model.section && file_name(&other.name) == file_name(&model.name);
        if self.outline.models.iter().any(has_same_name) {
            refuse!("two models are called {:?}. Give one another `name`", model.name);
        }
        for point in &grid.points {
            let runs = entry.seeds(self.file.seeds).map(|seed| self.plan_run(&model, point, seed, planner));
            let runs = runs.collect::<Result<_>>()?;
            model.grid.push(PlannedPoint { label: point.label.join(", "), recipe: point.stored.clone(), runs });
        }
        let recipe = &grid.points[0].recipe;
        if let Some(timing) = self.file.timing.as_ref().filter(|_| model.section.is_none() && recipe.learns()) {
            if self.outline.detector.detector().is_none() {
                refuse!("[timing] needs a detector with cells. Leave it out for `points`");
            }
            if timing.batches.iter().any(|batch| !(2..=MAX_BATCH).contains(&batch.get())) {
                refuse!("the `batches` of [timing] must be from 2 to {MAX_BATCH}");
            }
            model.timing.push(self.plan_timing(grid, &[], planner)?);
            if !timing.batches.is_empty() && recipe.uses_device() {
                model.timing.push(self.plan_timing(grid, &timing.batches, planner)?);
            }
        }
        self.outline.models.push(model);
        Ok(())
    }

    /// Every run is tested, so that a larger grid repeats nothing. The report opens the results of the chosen ones only.
    fn plan_run(
        &self,
        model: &PlannedModel,
        point: &GridPoint,
        seed: u64,
        planner: &mut Planner,
    ) -> Result<PlannedRun> {
        let StudyOutline { detector, tests, options, .. } = &self.outline;
        let name = format!("{}, {}", model.name, point.run_label(seed));
        let training = self.plan_training(&name, point, seed, planner)?;

        let is_main = model.section.is_none();
        let mut scores = Vec::new();
        for test in tests.iter().filter(|test| is_main || test.name.is_none()) {
            let check = test.name.as_ref().map(|check| format!(", on {check:?}")).unwrap_or_default();
            let job = Score { model: training.clone(), events: test.events.clone() };
            scores.push(planner.plan.add(
                format!("Test {name}{check}"),
                point.inference_cost(test.expected_events),
                &job,
            )?);
        }

        let mut stress = None;
        if let Some(robustness) = self.file.robustness.as_ref().filter(|_| is_main && seed == 1) {
            let job = Stress {
                model: training.clone(),
                events: tests[0].events.clone(),
                max_events: robustness.events.map_or(u64::MAX, u64::from),
                options: options.clone(),
                distortions: robustness.distortions(detector)?,
            };
            let events = tests[0].expected_events.min(job.max_events as f64);
            let cost = point.inference_cost(events * job.distortions.len() as f64);
            stress = Some(planner.plan.add(format!("Test {name}, on distorted events"), cost, &job)?);
        }
        Ok(PlannedRun { training, scores, stress })
    }

    fn plan_training(&self, name: &str, point: &GridPoint, seed: u64, planner: &mut Planner) -> Result<JobId> {
        let detector = &self.outline.detector;
        let mixed_events = point.recipe.mixed_events();
        let events = match mixed_events {
            None => TrainingEvents::Selected(self.outline.training.clone()),
            Some(_) if detector.detector().is_some_and(|detector| detector.pileup().is_some()) => {
                TrainingEvents::Mixed(planner.geant4_setup())
            }
            Some(_) => refuse!("`events` are mixed only for a detector with [pileup]. Leave that key out"),
        };
        let are_all_reserved = self.file.sample.iter().all(|sample| sample.reserved || sample.check.is_some());
        let job = Train {
            detector: detector.clone(),
            events,
            recipe: point.stored.clone(),
            seed,
            is_reserved: are_all_reserved && mixed_events.is_none(),
        };
        let cost = point.training_cost(mixed_events.map_or(self.expected_training_events, |events| events as f64));
        planner.plan.add(format!("Train {name}"), cost, &job)
    }

    /// An architecture is timed with its default settings.
    fn plan_timing(&self, grid: &SettingsGrid, batches: &[NonZeroUsize], planner: &mut Planner) -> Result<JobId> {
        let Machine { device, threads } = &planner.machine;
        let recipe = self.registry.recipe(&grid.model, Options::default().with(TASK_OPTION, &self.outline.task))?;
        let job = Time {
            recipe: StoredRecipe::new(&*recipe, &grid.model, &self.outline.detector)?,
            uses_device: recipe.uses_device(),
            events: self.outline.training.clone(),
            batches: batches.to_vec(),
            device: device.clone(),
            threads: *threads,
        };
        let title =
            format!("Time {}{}", job.recipe.model, if batches.is_empty() { "" } else { " against the batch size" });
        planner.plan.add(title, grid.points[0].cost(4.0 * batches.len().max(1) as f64), &job)
    }
}
