//! The last job of an identification study, which writes its report.

use std::collections::BTreeMap;

use caloscope_core::{Geometry, Result, refuse};
use caloscope_pid::metrics::EFFICIENCIES;
use caloscope_report::{Estimate, Plot, Point, Report, Series, Table};
use indicatif::HumanCount;
use serde::{Deserialize, Serialize};

use super::{
    paper,
    runs::{Contender, Figures},
    showers::Showers,
};
use crate::{
    evaluate::identification::{Curves, Identification, Mistakes, Tally, Trial},
    study::{
        Findings, Id, Outcome,
        job::{Site, read_json},
        sets::Test,
        tasks::{FIGURES, Selected, Work},
    },
    train::Settings,
};

#[derive(Serialize, Deserialize)]
pub struct Summary {
    /// Another caloscope writes its report anew.
    pub version: String,
    pub title: String,
    /// Whether the paper's figures stand beside ours.
    pub published: bool,
    pub detector: Geometry,
    /// Signal and background.
    pub classes: [String; 2],
    pub training: Id,
    /// The test split, and then the checks.
    pub tests: Vec<Test>,
    pub entries: Vec<Entry>,
}

/// A model of the study file.
#[derive(Serialize, Deserialize)]
pub struct Entry {
    pub name: String,
    pub section: Option<String>,
    pub settings: Vec<Setting>,
    /// At its own batch size, and then at the others.
    pub timing: Vec<Id>,
}

#[derive(Serialize, Deserialize)]
pub struct Setting {
    pub label: String,
    pub settings: Settings,
    /// One for each seed.
    pub runs: Vec<Run>,
}

#[derive(Serialize, Deserialize)]
pub struct Run {
    pub model: Id,
    /// One for each test.
    pub scores: Vec<Id>,
    pub stress: Option<Id>,
}

#[derive(Serialize)]
struct Results {
    training_events: u64,
    validation_events: u64,
    test_events: u64,
    #[serde(flatten)]
    test: Identification,
    /// For each model, the setting that the validation events chose.
    chosen: BTreeMap<String, String>,
    /// For each model, the mean and standard deviation of the rejections and of the accuracy.
    seeds: BTreeMap<String, Figures>,
    checks: BTreeMap<String, Identification>,
    robustness: BTreeMap<String, Vec<crate::study::tasks::Stressed>>,
    diverged: Vec<String>,
}

/// A report in the making.
pub struct Writer<'a> {
    pub summary: &'a Summary,
    pub site: &'a Site<'a>,
    pub report: Report,
}

impl Entry {
    /// Of its model, in letters that any file system takes.
    pub fn file_name(&self) -> String {
        crate::study::models::file_name(&self.name)
    }
}

impl Summary {
    pub fn runs(&self) -> impl Iterator<Item = &Run> {
        self.entries.iter().flat_map(|entry| &entry.settings).flat_map(|setting| &setting.runs)
    }
}

impl Work for Summary {
    fn inputs(&self) -> Vec<Id> {
        let runs = self.runs().flat_map(|run| [&run.model].into_iter().chain(&run.scores).chain(&run.stress));
        let events = [&self.training].into_iter().chain(self.tests.iter().map(|test| &test.events));
        events.chain(runs).chain(self.entries.iter().flat_map(|entry| &entry.timing)).cloned().collect()
    }

    fn outputs(&self) -> &'static [&'static str] {
        Findings::OUTPUTS
    }

    fn run(&self, site: &Site) -> Result<Outcome> {
        let mut writer = Writer { summary: self, site, report: Report::new(&self.title) };
        writer.write()?.write(writer.report, site)
    }
}

impl Writer<'_> {
    fn write(&mut self) -> Result<Findings> {
        let Self { summary: summary @ Summary { classes: [_, background], detector, .. }, site, .. } = *self;
        let all = summary.entries.iter().map(|entry| Contender::choose(entry, site)).collect::<Result<Vec<_>>>()?;
        let main: Vec<&Contender> = all.iter().filter(|contender| contender.entry.section.is_none()).collect();
        let diverged: Vec<String> = all.iter().flat_map(Contender::diverged).collect();
        let Some(best) =
            main.iter().filter_map(|contender| contender.leader()).min_by(|a, b| a.loss.total_cmp(&b.loss))
        else {
            refuse!("every training diverged: {}. Give the models a lower `rate`", diverged.join("; "));
        };
        let counts = self.add_facts(&diverged)?;

        let (mut showers, mut mistakes) = (Showers::new(detector), Mistakes::default());
        let (featured, mut event) = (best.scores(0, site)?, 0);
        let mut trial = self.trial(0, &main, &mut |shower| {
            showers.add(shower);
            mistakes.add(shower, featured.classes(), featured.event(event));
            event += 1;
        })?;
        let (test, mut printed) = (trial.results(), String::new());
        self.report.heading("Results");
        self.report.paragraph(&test.weighting);
        printed += &self.add_table("results", &trial, &main)?.to_string();
        let seeds = self.add_seeds(&trial, &main)?;
        let curves = Curves::new(&trial, background, 1);
        curves.add_rejection(&mut self.report)?;
        self.add_published_curves(curves.frame(), &main)?;
        trial.add_pairs(&mut self.report, "paired")?;

        let mut checks = BTreeMap::new();
        for (number, name) in summary.tests.iter().enumerate().filter_map(|(at, test)| Some((at, test.name.as_ref()?)))
        {
            let check = self.trial(number, &main, &mut |_| {})?;
            let results = check.results();
            self.report.heading(&format!("Check: {name}"));
            self.report.paragraph(&format!("{}. {}", summary.tests[number].samples.join("; "), results.weighting));
            printed += &format!("\nOn {name}:\n{}", self.add_table(&format!("check-{number}"), &check, &[])?);
            check.add_pairs(&mut self.report, &format!("check-paired-{number}"))?;
            if trial.backgrounds().len() > 1 {
                check.add_confusion(&mut self.report, &format!("check-confusion-{number}"))?;
            }
            checks.insert(name.clone(), results);
        }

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
        self.add_cost(&trial, &main, counts[0])?;
        self.add_sections(&mut trial, &all)?;
        self.add_showers(&showers, &trial.sample, &main)?;
        mistakes.show(&mut self.report, &best.name, detector.detector());

        printed.extend(diverged.iter().map(|run| format!("Diverged: {run}\n")));
        let ([training_events, validation_events, test_events], leaders) =
            (counts, main.iter().filter_map(|c| c.leader()));
        let chosen = main.iter().filter_map(|c| Some((c.entry.name.clone(), c.setting()?.label.clone()))).collect();
        let results = Results {
            training_events,
            validation_events,
            test_events,
            test,
            chosen,
            seeds,
            checks,
            robustness,
            diverged,
        };
        Ok(Findings {
            summary: printed,
            results: serde_json::to_value(results).map_err(std::io::Error::from)?,
            models: leaders.map(|leader| (leader.entry.file_name(), leader.run.model.clone())).collect(),
        })
    }

    /// Returns the numbers of training, validation and test events.
    fn add_facts(&mut self, diverged: &[String]) -> Result<[u64; 3]> {
        let Summary { training, tests, version, .. } = self.summary;
        let selected = |job| read_json::<Selected>(&self.site.input(job, FIGURES));
        let (Selected { events: [trained, tuned, _], .. }, test) = (selected(training)?, selected(&tests[0].events)?);
        let counts = [trained, tuned, test.events[2]];
        let [trained, tuned, tested] = counts.map(HumanCount);
        let mut facts: Vec<_> = tests[0].samples.iter().map(|sample| ("Sample", sample.clone())).collect();
        facts.push(("Events", format!("{trained} for training, {tuned} for validation and {tested} for testing")));
        for test in tests {
            let (left_out, name) = (selected(&test.events)?.left_out, test.name.as_deref().unwrap_or("the test split"));
            facts.extend(
                (left_out > 0).then(|| ("Left out", format!("{left_out} events of {name} that models have seen"))),
            );
        }
        facts.extend(self.summary.published.then(|| ("Published", paper::SCALE.to_owned())));
        facts.extend(diverged.iter().map(|run| ("Diverged", run.clone())));
        facts.push(("Made by", format!("caloscope {version}")));
        self.report.facts(&facts);
        Ok(counts)
    }

    /// The contenders on the events of a test. `watch` sees each of those.
    fn trial(
        &self,
        test: usize,
        contenders: &[&Contender],
        watch: &mut dyn FnMut(&crate::reading::Shower),
    ) -> Result<Trial> {
        let Summary { detector, tests, classes: [signal, _], .. } = self.summary;
        let (showers, mut tally) =
            (self.site.events(&tests[test].events, detector).showers(None)?, Tally::new(detector));
        self.site.progress.start("Reading", showers.total());
        let mut read = 0;
        for batch in showers {
            for shower in batch? {
                tally.add(&shower)?;
                watch(&shower);
                read += 1;
            }
            self.site.progress.reach(read)?;
        }
        tally.finish(|_| Ok(signal.clone()), Contender::entrants(contenders, test, self.site)?)
    }

    /// The main figures of a trial. Of the `contenders`, those that diverged get an empty row, and those in the paper
    /// a second one.
    pub fn add_table(&mut self, name: &str, trial: &Trial, contenders: &[&Contender]) -> Result<Table> {
        let [signal, background] = &self.summary.classes;
        let mut rows = Vec::new();
        for entrant in &trial.entrants {
            rows.push((entrant.name.clone(), Figures::of(&entrant.scores, trial, background).row()));
            let published = contenders.get(entrant.style).and_then(|contender| self.published(contender));
            rows.extend(
                published
                    .map(|row| (format!("{}, published", entrant.name), row.figures.map(Estimate::exactly).into())),
            );
        }
        let lost = contenders.iter().filter(|contender| contender.leader().is_none());
        rows.extend(
            lost.map(|contender| (format!("{}, diverged", contender.entry.name), vec![Estimate::default(); 5])),
        );
        let caption = format!(
            "The rejection of {background} at four efficiencies for {signal}, and the accuracy among all classes, from each \
             model's first seed. Errors are 68% Clopper-Pearson intervals on the effective number of events. Beside each \
             figure stand the events that pass, or that are right."
        );
        let mut table = table(rows);
        if ![signal, background].iter().all(|class| trial.sample.classes().contains(class)) {
            table.columns.drain(..EFFICIENCIES.len());
            table.rows.iter_mut().for_each(|(_, row)| drop(row.drain(..EFFICIENCIES.len())));
        } else if trial.entrants.iter().any(|entrant| entrant.scores.classes().len() > 2) {
            table.columns.push(format!("Accuracy, {signal} or {background} only [%]"));
            for (name, row) in &mut table.rows {
                let entrant = trial.entrants.iter().find(|entrant| entrant.name == *name);
                let share = entrant.map(|entrant| Estimate::share(&trial.separation(entrant, background).accuracy()));
                row.push(share.unwrap_or_default().in_percent());
            }
        }
        self.report.table(name, &table, &caption)?;
        Ok(table)
    }

    fn add_seeds(&mut self, trial: &Trial, contenders: &[&Contender]) -> Result<BTreeMap<String, Figures>> {
        let (mut rows, mut all) = (Vec::new(), BTreeMap::new());
        for contender in contenders.iter().filter(|contender| contender.seeds().len() > 1) {
            let figures = contender.seeds().iter().map(|run| {
                self.site.progress.reach(0)?;
                Ok(Figures::of(&run.scores(0, self.site)?, trial, &self.summary.classes[1]))
            });
            let (name, spread) = (&contender.entry.name, Figures::spread(&figures.collect::<Result<Vec<_>>>()?));
            rows.push((format!("{name}, {} seeds", contender.seeds().len()), spread.row()));
            rows.extend(self.published(contender).map(|row| (format!("{name}, published"), row.with_spread())));
            all.insert(name.clone(), spread);
        }
        let caption = "The mean over seeds, with their standard deviation. All seeds share the test events, so the \
            statistical error above comes on top. A rejection that is a lower limit for any seed has no mean.";
        let published = " The paper gives standard errors of ten seeds, which are multiplied by √10 here.";
        if !rows.is_empty() {
            let caption = format!("{caption}{}", if self.summary.published { published } else { "" });
            self.report.table("seeds", &table(rows), &caption)?;
        }
        Ok(all)
    }

    fn add_published_curves(&mut self, frame: Plot, contenders: &[&Contender]) -> Result<()> {
        let curve = |(style, contender): (usize, &&Contender)| {
            let figures = EFFICIENCIES.into_iter().zip(self.published(contender)?.figures);
            let points = figures.map(|(share, y)| Point { x: 100.0 * share, y: Estimate::exactly(y) }).collect();
            Some(Series::joined(&contender.entry.name, style, points))
        };
        let series: Vec<_> = contenders.iter().enumerate().filter_map(curve).flatten().collect();
        if series.is_empty() {
            return Ok(());
        }
        let plot = Plot { title: "As published".to_owned(), series, ..frame };
        self.report.plot("rejection-published", &plot, "The paper's working points.")
    }

    pub fn published(&self, contender: &Contender) -> Option<&'static paper::Published> {
        paper::model(&contender.setting()?.settings).filter(|_| self.summary.published)
    }
}

fn table(rows: Vec<(String, Vec<Estimate>)>) -> Table {
    let rejections = EFFICIENCIES.map(|share| format!("Rejection at {}%", 100.0 * share));
    Table::new(["Model", "Quantity"], rejections.into_iter().chain(["Accuracy [%]".to_owned()]), rows)
}
