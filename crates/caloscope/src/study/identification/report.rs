//! The last job of an identification study, which writes its report.

use std::collections::BTreeMap;

use caloscope_core::{Copies, Result, StableHash, refuse};
use caloscope_report::Report;
use caloscope_workflow::{Job, JobId, Outcome, read_json};
use indicatif::HumanCount;
use serde::{Deserialize, Serialize};

use super::{
    outline::Outline,
    paper,
    runs::{MainFigures, ModelRuns},
    showers::ShowerPlots,
    writer::ReportWriter,
};
use crate::{
    device::Device,
    evaluate::identification::{Curves, Identification, Mistakes, Trial},
    study::{
        findings::Findings,
        jobs::{
            files::{FIGURES, JobContext},
            select::EventCounts,
            stress::StressResult,
        },
        models::file_name,
    },
};

#[derive(Serialize, Deserialize)]
pub struct IdentificationReport(pub Outline);

#[derive(Serialize)]
struct IdentificationResults {
    training_events: u64,
    validation_events: u64,
    test_events: u64,
    #[serde(flatten)]
    test: Identification,
    /// For each model, the setting that the validation events chose.
    chosen: BTreeMap<String, String>,
    /// For each model, the mean and standard deviation of the rejections and of the accuracy.
    seeds: BTreeMap<String, MainFigures>,
    checks: BTreeMap<String, Identification>,
    robustness: BTreeMap<String, Vec<StressResult>>,
    diverged: Vec<String>,
}

impl Job for IdentificationReport {
    type Device = Device;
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
        let mut writer = ReportWriter { outline: &self.0, context, report: Report::new(&self.0.title) };
        let findings = writer.add_all()?;
        findings.write(writer.report, context)
    }
}

impl ReportWriter<'_> {
    fn add_all(&mut self) -> Result<Findings> {
        let Self { outline, context, .. } = *self;
        let Outline { background, detector, .. } = outline;
        let all = outline.models.iter().map(|model| ModelRuns::open(model, context)).collect::<Result<Vec<_>>>()?;
        let main: Vec<&ModelRuns> = all.iter().filter(|model| model.planned.section.is_none()).collect();
        let diverged: Vec<String> = all.iter().flat_map(ModelRuns::diverged).collect();
        let first_runs: Vec<_> = main.iter().filter_map(|model| model.first_run()).collect();
        let Some(best) = first_runs.iter().min_by(|a, b| a.validation_loss.total_cmp(&b.validation_loss)) else {
            refuse!("every training diverged: {}. Give the models a lower `rate`", diverged.join("; "));
        };
        let counts = self.add_facts(&diverged)?;

        let best_scores = best.scores(0, context)?;
        let mut showers = ShowerPlots::new(detector);
        let mut mistakes = Mistakes::default();
        let mut event = 0;
        let mut trial = self.score_test(0, &main, &mut |shower| {
            showers.add(shower);
            mistakes.add(shower, best_scores.classes(), best_scores.event(event));
            event += 1;
        })?;
        let test = trial.results();
        self.report.heading("Results");
        self.report.paragraph(&test.weighting);
        let mut summary = self.add_table("results", &trial, &main)?.to_string();
        let seeds = self.add_seeds(&trial, &main)?;
        let curves = Curves::new(&trial, background, 1);
        curves.add_rejection(&mut self.report)?;
        self.add_published_curves(curves.frame(), &main)?;
        trial.add_pairs(&mut self.report, "paired")?;
        let checks = self.add_checks(&trial, &main, &mut summary)?;

        self.report.heading("Scores");
        curves.add_scores(&mut self.report)?;
        if test.models.iter().flat_map(|model| &model.against).any(|against| !against.by_energy.is_empty()) {
            self.report.heading("At each beam energy");
            trial.add_energies(&mut self.report, background, "1")?;
        }
        if trial.backgrounds().len() > 1 {
            self.report.heading("Confusion");
            trial.add_confusion(&mut self.report, "confusion")?;
        }
        let robustness = self.add_robustness(&main)?;
        trial.add_bias(&mut self.report)?;
        self.add_cost(&trial, &main, counts.training)?;
        self.add_sections(&mut trial, &all)?;
        self.add_showers(&showers, &trial.sample, &main)?;
        mistakes.show(&mut self.report, best.name, detector.detector());

        summary.extend(diverged.iter().map(|run| format!("Diverged: {run}\n")));
        let chosen =
            main.iter().filter_map(|model| Some((model.name().to_owned(), model.chosen_point()?.label.clone())));
        let results = IdentificationResults {
            training_events: counts.training,
            validation_events: counts.validation,
            test_events: counts.test,
            test,
            chosen: chosen.collect(),
            seeds,
            checks,
            robustness,
            diverged,
        };
        Ok(Findings {
            summary,
            results: serde_json::to_value(results).map_err(std::io::Error::from)?,
            models: first_runs.iter().map(|run| (file_name(run.name), run.jobs.training.clone())).collect(),
        })
    }

    /// Gives the numbers of training, validation and test events.
    fn add_facts(&mut self, diverged: &[String]) -> Result<EventCounts> {
        let Outline { training, tests, version, published, .. } = self.outline;
        let counts_of = |job| read_json::<EventCounts>(&self.context.input(job, FIGURES));
        let counts = EventCounts { test: counts_of(&tests[0].events)?.test, ..counts_of(training)? };
        let [trained, tuned, tested] = [counts.training, counts.validation, counts.test].map(HumanCount);
        let mut facts: Vec<_> = tests[0].samples.iter().map(|sample| ("Sample", sample.clone())).collect();
        facts.push(("Events", format!("{trained} for training, {tuned} for validation and {tested} for testing")));
        for test in tests {
            let EventCounts { left_out, copies, .. } = counts_of(&test.events)?;
            if let Some(note) = Copies::note(copies) {
                facts.push(("Copies", note));
            }
            if left_out > 0 {
                let name = test.name.as_deref().unwrap_or("the test split");
                facts.push(("Left out", format!("{left_out} events of {name} that models have seen")));
            }
        }
        if *published {
            facts.push(("Published", paper::SCALE.to_owned()));
        }
        facts.extend(diverged.iter().map(|run| ("Diverged", run.clone())));
        facts.push(("Made by", format!("caloscope {version}")));
        self.report.facts(&facts);
        Ok(counts)
    }

    /// Adds each check's table to the terminal's `summary` too.
    fn add_checks(
        &mut self,
        test_split: &Trial,
        models: &[&ModelRuns],
        summary: &mut String,
    ) -> Result<BTreeMap<String, Identification>> {
        let mut checks = BTreeMap::new();
        for (number, test) in self.outline.tests.iter().enumerate() {
            let Some(name) = &test.name else { continue };
            let check = self.score_test(number, models, &mut |_| {})?;
            let results = check.results();
            self.report.heading(&format!("Check: {name}"));
            self.report.paragraph(&format!("{}. {}", test.samples.join("; "), results.weighting));
            *summary += &format!("\nOn {name}:\n{}", self.add_table(&format!("check-{number}"), &check, &[])?);
            check.add_pairs(&mut self.report, &format!("check-paired-{number}"))?;
            if test_split.backgrounds().len() > 1 {
                check.add_confusion(&mut self.report, &format!("check-confusion-{number}"))?;
            }
            checks.insert(name.clone(), results);
        }
        Ok(checks)
    }
}
