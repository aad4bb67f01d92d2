//! The last job of a clustering study: it picks each finder's best run, tests it, and writes the report.

use std::{collections::BTreeMap, fs};

use caloscope_cluster::metrics::{Interrupter, Tally};
use caloscope_core::{Context, Copies, Geometry, Result, Split, StableHash, refuse};
use caloscope_report::Report;
use caloscope_workflow::{Job, JobId, Outcome, read_json};
use serde::{Deserialize, Serialize};

use super::paper;
use crate::{
    device::Device,
    display,
    evaluate::{Clustering, clustering, events::Unseen, models},
    model::Model,
    reading::Shower,
    study::{
        findings::Findings,
        jobs::{
            files::{FIGURES, JobContext, MODEL, events_of},
            hashing::geometry_identity,
            select::EventCounts,
        },
        models::file_name,
        sets::TestSet,
    },
};

/// So many validation events choose among a finder's runs.
const CHOOSING_EVENTS: usize = 2_000;

#[derive(Serialize, Deserialize)]
pub struct ClusteringReport {
    /// The report states caloscope's version, so another one writes it anew.
    pub version: String,
    pub title: String,
    /// Whether the paper's figures stand beside ours.
    pub published: bool,
    pub detector: Geometry,
    /// The job that selects the training and validation events.
    pub training: JobId,
    /// The first is the test split, and the others are checks.
    pub tests: Vec<TestSet>,
    pub finders: Vec<PlannedFinder>,
}

/// A model of the study's file.
#[derive(Serialize, Deserialize)]
pub struct PlannedFinder {
    pub name: String,
    pub trainings: Vec<PlannedTraining>,
}

#[derive(Serialize, Deserialize)]
pub struct PlannedTraining {
    /// The settings and the seed that tell it from the finder's other trainings.
    pub label: String,
    pub job: JobId,
}

struct ChosenRun<'a> {
    training: &'a PlannedTraining,
    model: Model,
    merit: f64,
}

impl PlannedFinder {
    /// Gives the run that does best on these events, if any has a result, and in words what became of the runs. Their
    /// losses cannot choose, since they may be over other bins and other events.
    fn choose(&self, validation: &[Shower], context: &JobContext) -> Result<(Option<ChosenRun<'_>>, String)> {
        let has_choice = self.trainings.len() > 1;
        if has_choice && validation.is_empty() {
            refuse!("no validation event is there to choose a run of {}. Give more, or another `split`", self.name);
        }
        let mut best = None::<ChosenRun>;
        let mut failures = String::new();
        for training in &self.trainings {
            if let Outcome::Failed(cause) = context.outcome(&training.job)? {
                failures += &format!(" With {}, {cause}.", training.label);
                continue;
            }
            let model = Model::open(&context.input(&training.job, MODEL), context.device)?;
            let merit = if has_choice { merit(&model, validation)? } else { 0.0 };
            if best.as_ref().is_none_or(|best| merit > best.merit) {
                best = Some(ChosenRun { training, model, merit });
            }
        }
        let mut words = best.as_ref().map_or("No result.".to_owned(), |best| best.model.training_in_words());
        if let Some(best) = best.as_ref().filter(|_| has_choice) {
            words += &format!(" The best on validation events has {}.", best.training.label);
        }
        Ok((best, words + &failures))
    }
}

fn merit(model: &Model, events: &[Shower]) -> Result<f64> {
    let photons = events.iter().filter_map(|shower| shower.event.photons.as_deref());
    let mut tally = Tally::new(model.detector().grid_for("clustering")?, photons);
    let cells: Vec<_> = events.iter().map(|shower| shower.deposits.cells()).collect();
    for (shower, clusters) in events.iter().zip(model.finder()?.find(&cells)) {
        tally.add(shower.event.photons.as_deref().unwrap_or_default(), &clusters, &mut Interrupter::never())?;
    }
    // One that finds nothing has no figure, and comes last.
    Ok(tally.merit().max(f64::MIN))
}

impl ClusteringReport {
    fn validation_events(&self, context: &JobContext) -> Result<Vec<Shower>> {
        let mut batches = events_of(&self.training, &self.detector, context).showers(None)?;
        let mut events = Vec::new();
        while events.len() < CHOOSING_EVENTS
            && let Some(batch) = batches.next()
        {
            events.extend(batch?.into_iter().filter(|shower| shower.event.split == Some(Split::Validation)));
        }
        events.truncate(CHOOSING_EVENTS);
        Ok(events)
    }

    /// `number` is the test's place among the `tests`.
    fn add_test(
        &self,
        number: usize,
        finders: &[models::Named],
        context: &JobContext,
        report: &mut Report,
    ) -> Result<Clustering> {
        let test = &self.tests[number];
        let source = events_of(&test.events, &self.detector, context);
        let mut unseen = Unseen::new(&source, source.showers(None)?, finders, context.progress);
        let judged = clustering::judge(&models::methods(finders, Model::finder)?, &mut unseen)?;
        let results = Clustering::of(&judged);
        report.heading(&test.name.as_ref().map_or("Results".to_owned(), |name| format!("Check: {name}")));
        report.paragraph(&format!("{} They are from {}.", unseen.events, test.samples.join("; ")));
        let EventCounts { copies, .. } = read_json(&context.input(&test.events, FIGURES))?;
        if let Some(note) = Copies::note(copies) {
            report.paragraph(&note);
        }
        if number == 0 {
            clustering::describe(&judged, unseen.geometry(), report)?;
            clustering::describe_time(&judged, report)?;
        } else {
            report.table(&format!("check-{number}"), &results.table(), "As in the first table.")?;
        }
        Ok(results)
    }

    /// Adds the paper's four panels for each network, on an event with a typical number of hits.
    fn add_event(
        &self,
        finders: &[models::Named],
        trainings: &[&JobId],
        context: &JobContext,
        report: &mut Report,
    ) -> Result<()> {
        let source = events_of(&self.tests[0].events, &self.detector, context);
        let first_batch = source.showers(None)?.next().transpose()?.unwrap_or_default();
        let mut by_hits: Vec<_> =
            first_batch.iter().take(64).map(|shower| (shower.deposits.count(), shower.event.number)).collect();
        by_hits.sort_unstable();
        let event = by_hits.get(by_hits.len() / 2).map(|&(_, number)| number);
        report.heading("One event");
        for (((name, model), training), number) in finders.iter().zip(trainings).zip(1..) {
            // A classical method has no epochs, and no output to draw.
            if model.history().is_empty() {
                continue;
            }
            let settings = display::Settings { event, model: Some(context.input(training, MODEL)) };
            let target = context.output("event.svg");
            display::display(&source, &settings, &target, context.progress)?;
            let svg = fs::read_to_string(&target.path).at(target.path.display())?;
            let caption = format!("The crystals, the truth, and what {name} makes of them.");
            report.picture(&format!("event-{number}"), svg, &caption);
        }
        Ok(())
    }
}

impl Job for ClusteringReport {
    type Device = Device;
    const KIND: &str = "clustering-report";
    const REVISION: u32 = 1;
    const OUTPUTS: &[&str] = Findings::OUTPUTS;

    fn inputs(&self) -> Vec<JobId> {
        let trainings = self.finders.iter().flat_map(|finder| &finder.trainings).map(|training| &training.job);
        self.tests.iter().map(|test| &test.events).chain(trainings).chain([&self.training]).cloned().collect()
    }

    fn hash_settings(&self, hash: StableHash) -> StableHash {
        let Self { version, title, published, detector, tests, finders, training: _ } = self;
        let mut hash = hash
            .text("version", version)
            .text("title", title)
            .integer("published", (*published).into())
            .integer("detector", geometry_identity(detector))
            .text("detector's name", detector.name());
        for test in tests {
            hash = test.hash_settings(hash);
        }
        for PlannedFinder { name, trainings } in finders {
            hash = trainings.iter().fold(hash.text("model", name), |hash, training| hash.text("run", &training.label));
        }
        hash
    }

    fn run(&self, context: &JobContext) -> Result<Outcome> {
        let validation = self.validation_events(context)?;
        let mut finders = Vec::new();
        let mut trainings = Vec::new();
        let mut facts = Vec::new();
        for finder in &self.finders {
            let (chosen, words) = finder.choose(&validation, context)?;
            facts.push((finder.name.as_str(), words));
            if let Some(ChosenRun { training, model, .. }) = chosen {
                finders.push((finder.name.clone(), model));
                trainings.push(&training.job);
            }
        }
        if finders.is_empty() {
            refuse!("no training has a result. Lower their `rate`");
        }
        let mut report = Report::new(&self.title);
        facts.push(("Made by", format!("caloscope {}", self.version)));
        report.facts(&facts);
        let results = (0..self.tests.len()).map(|number| self.add_test(number, &finders, context, &mut report));
        let results = results.collect::<Result<Vec<_>>>()?;
        if self.published {
            paper::compare(&finders, &results[0], &mut report)?;
        }
        self.add_event(&finders, &trainings, context, &mut report)?;
        models::describe(&finders, &mut report)?;

        let test_names = self.tests.iter().map(|test| test.name.as_deref().unwrap_or("test"));
        let named_results: BTreeMap<_, _> = test_names.zip(&results).collect();
        let findings = Findings {
            summary: results[0].table().to_string(),
            results: serde_json::to_value(named_results).map_err(std::io::Error::from)?,
            models: finders.iter().zip(trainings).map(|((name, _), job)| (file_name(name), job.clone())).collect(),
        };
        findings.write(report, context)
    }
}
