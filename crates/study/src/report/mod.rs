//! The last job of a study, which writes its report.

mod cost;
mod overview;
mod robustness;
mod runs;
mod training;
mod writer;

use std::collections::BTreeMap;

use caloscope_core::{CopyFilter, Result, StableHash, refuse};
use caloscope_report::{Estimate, Report};
use caloscope_task::{
    Judgement,
    model::to_json,
    study::{StudiedModel, StudyResults},
};
use caloscope_workflow::{Job, JobId, Outcome, read_json};
use indicatif::HumanCount;
pub use overview::{StudyPart, WriteOverview};
use robustness::DistortedFigures;
use runs::{ModelRuns, RunReader};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use writer::{JudgedModels, ReportWriter};

use crate::{
    findings::Findings,
    jobs::{
        files::{Environment, FIGURES, JobContext, events_of},
        select::EventCounts,
    },
    models::file_name,
    outline::StudyOutline,
};

#[derive(Serialize, Deserialize)]
pub struct WriteReport(pub StudyOutline);

/// What a program gets of a study.
#[derive(Serialize)]
struct StudyFigures {
    training_events: u64,
    validation_events: u64,
    test_events: u64,
    /// The figures of `evaluate`, on the test split.
    #[serde(flatten)]
    test: Value,
    /// For each model, the setting that the validation events chose.
    chosen: BTreeMap<String, String>,
    /// For each model, the mean and standard deviation of its headline figures.
    seeds: BTreeMap<String, BTreeMap<String, Estimate>>,
    checks: BTreeMap<String, Value>,
    robustness: BTreeMap<String, Vec<DistortedFigures>>,
    diverged: Vec<String>,
}

impl Job for WriteReport {
    type Environment = Environment;
    const KIND: &str = "report";
    const REVISION: u32 = 1;
    const OUTPUTS: &[&str] = Findings::OUTPUTS;

    fn inputs(&self) -> Vec<JobId> {
        self.0.jobs()
    }

    fn hash_settings(&self, hash: StableHash) -> StableHash {
        self.0.hash_settings(hash)
    }

    fn run(&self, context: &JobContext) -> Result<Outcome> {
        let outline = &self.0;
        let task = context.environment.registry.task(&outline.task)?;
        let reader = RunReader::new(outline, task.study_rules(), context);
        let all = outline.models.iter().map(|model| reader.open(model)).collect::<Result<Vec<_>>>()?;
        let mut writer =
            ReportWriter { outline, task, context, report: Report::new(&outline.title, outline.label.as_deref()) };
        writer.add_all(&all)?.write(writer.report, context)
    }
}

impl<'a> ReportWriter<'a> {
    fn add_all(&mut self, all: &'a [ModelRuns<'a>]) -> Result<Findings> {
        let main: Vec<&ModelRuns> = all.iter().filter(|runs| runs.planned.section.is_none()).collect();
        let diverged: Vec<String> = all.iter().flat_map(ModelRuns::diverged).collect();
        let judged = self.judge(&main, 0)?;
        let Some(judgement) = judged.judgement.as_deref() else {
            refuse!("every training diverged: {}. Give the models a lower `rate`", diverged.join("; "));
        };
        let counts = self.add_facts(&diverged)?;
        self.report.heading("Results");
        judgement.remarks().iter().for_each(|remark| self.report.paragraph(remark));
        let mut summary: String = self.add_table("results", &judged, true)?.iter().map(ToString::to_string).collect();
        let seeds = self.add_seeds(&main)?;
        judgement.add_details(&mut self.report)?;
        let checks = self.add_checks(&main, &mut summary)?;
        let robustness = self.add_robustness(&judged)?;
        self.add_cost(&judged, judgement, counts.training)?;
        self.add_sections(all)?;
        self.add_training(&main)?;
        self.add_tasks_sections(&judged, judgement)?;

        summary.extend(diverged.iter().map(|run| format!("Diverged: {run}\n")));
        let chosen = main.iter().filter_map(|runs| Some((runs.name().to_owned(), runs.chosen_point()?.label.clone())));
        let figures = StudyFigures {
            training_events: counts.training,
            validation_events: counts.validation,
            test_events: counts.test,
            test: judgement.to_json()?,
            chosen: chosen.collect(),
            seeds,
            checks,
            robustness,
            diverged,
        };
        let models =
            judged.models.iter().map(|(_, runs)| (file_name(runs.name()), runs.seeds()[0].jobs.training.clone()));
        let headline =
            |(entry, (_, runs)): (usize, &(usize, &ModelRuns))| (runs.name().to_owned(), judgement.headline(entry));
        let headlines = judged.models.iter().enumerate().map(headline).collect();
        Ok(Findings { summary, results: to_json(&figures)?, models: models.collect(), headlines })
    }

    /// Gives the numbers of training, validation and test events.
    fn add_facts(&mut self, diverged: &[String]) -> Result<EventCounts> {
        let StudyOutline { training, tests, version, published, .. } = self.outline;
        let counts_of = |job| read_json::<EventCounts>(&self.context.input(job, FIGURES));
        let counts = EventCounts { test: counts_of(&tests[0].events)?.test, ..counts_of(training)? };
        let [trained, tuned, tested] = [counts.training, counts.validation, counts.test].map(HumanCount);
        let mut facts: Vec<_> = tests[0].samples.iter().map(|sample| ("Sample", sample.clone())).collect();
        facts.push(("Events", format!("{trained} for training, {tuned} for validation and {tested} for testing")));
        for test in tests {
            let EventCounts { left_out, copies, .. } = counts_of(&test.events)?;
            if let Some(note) = CopyFilter::note(copies) {
                facts.push(("Copies", note));
            }
            if left_out > 0 {
                let name = test.name.as_deref().unwrap_or("the test split");
                facts.push(("Left out", format!("{left_out} events of {name} that models have seen")));
            }
        }
        facts.extend(
            self.task.study_rules().paper().filter(|_| *published).map(|paper| ("Published", paper.to_owned())),
        );
        facts.extend(diverged.iter().map(|run| ("Diverged", run.clone())));
        facts.push(("Made by", format!("caloscope {version}")));
        self.report.facts(&facts);
        Ok(counts)
    }

    /// Adds each check's table to the terminal's `summary` too.
    fn add_checks(&mut self, models: &[&'a ModelRuns<'a>], summary: &mut String) -> Result<BTreeMap<String, Value>> {
        let mut checks = BTreeMap::new();
        for (number, test) in self.outline.tests.iter().enumerate() {
            let Some(name) = &test.name else { continue };
            let judged = self.judge(models, number)?;
            let Some(judgement) = &judged.judgement else { continue };
            self.report.heading(&format!("Check: {name}"));
            self.report.paragraph(&format!("{}. {}", test.samples.join("; "), judgement.remarks().join(" ")));
            let table = self.add_table(&format!("check-{number}"), &judged, false)?;
            summary.extend(table.map(|table| format!("\nOn {name}:\n{table}")));
            judgement.add_to_check(number, &mut self.report)?;
            checks.insert(name.clone(), judgement.to_json()?);
        }
        Ok(checks)
    }

    fn add_tasks_sections(&mut self, judged: &JudgedModels, judgement: &dyn Judgement) -> Result<()> {
        let studied = |&(style, runs): &(usize, &ModelRuns)| {
            Some(StudiedModel {
                name: runs.name().to_owned(),
                style,
                settings: runs.chosen_point()?.recipe.settings.clone(),
                model: runs.chosen.as_ref()?.model.clone(),
            })
        };
        let results = StudyResults {
            models: &judged.models.iter().filter_map(studied).collect::<Vec<_>>(),
            test_events: &events_of(&self.outline.tests[0].events, &self.outline.detector, self.context),
            judgement,
            shows_published: self.outline.published,
            progress: self.context.progress,
        };
        self.task.study_rules().add_sections(&results, &mut self.report)
    }
}
