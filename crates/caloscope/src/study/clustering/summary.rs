//! The last job of a clustering study: it picks each finder's best run, tests it, and writes the report.

use std::{collections::BTreeMap, fs};

use caloscope_cluster::metrics::{Interrupter, Tally};
use caloscope_core::{Context, Geometry, Result, Split, refuse};
use caloscope_report::Report;
use serde::{Deserialize, Serialize};

use super::paper;
use crate::{
    display,
    evaluate::{Clustering, clustering, events::Unseen, models},
    model::Model,
    reading::Shower,
    study::{
        Findings, Id, Outcome,
        job::Site,
        models::file_name,
        sets::Test,
        tasks::{MODEL, Work},
    },
};

/// So many validation events choose among a finder's runs.
const CHOOSING_EVENTS: usize = 2_000;

#[derive(Serialize, Deserialize)]
pub struct Summary {
    /// Of caloscope, so that a newer one writes the report anew.
    pub version: String,
    pub title: String,
    pub published: bool,
    pub detector: Geometry,
    /// The training and validation events.
    pub training: Id,
    /// The first has the test split, and the others are checks.
    pub tests: Vec<Test>,
    pub entries: Vec<Entry>,
}

#[derive(Serialize, Deserialize)]
pub struct Entry {
    pub name: String,
    /// Each training, after what tells it from the others.
    pub runs: Vec<(String, Id)>,
}

impl Entry {
    pub fn file_name(&self) -> String {
        file_name(&self.name)
    }

    /// The run that does best on these events, if any has a result, and in words what became of them. Their losses
    /// cannot tell, since they may be over other bins and other events.
    fn best(&self, validation: &[Shower], site: &Site) -> Result<(Option<(&Id, Model)>, String)> {
        if self.runs.len() > 1 && validation.is_empty() {
            refuse!("no validation event is there to choose a run of {}. Give more, or another `split`", self.name);
        }
        let (mut best, mut failures) = (None::<(&str, &Id, Model, f64)>, String::new());
        for (label, job) in &self.runs {
            if let Outcome::Failed(cause) = site.outcome(job)? {
                failures += &format!(" With {label}, {cause}.");
                continue;
            }
            let model = Model::open(&site.input(job, MODEL), site.device)?;
            let merit = if self.runs.len() > 1 { merit(&model, validation)? } else { 0.0 };
            if best.as_ref().is_none_or(|&(.., best)| merit > best) {
                best = Some((label, job, model, merit));
            }
        }
        let Some((label, job, model, _)) = best else { return Ok((None, format!("No result.{failures}"))) };
        let choice =
            if self.runs.len() > 1 { format!(" The best on validation events has {label}.") } else { String::new() };
        let words = format!("{}{choice}{failures}", model.training_in_words());
        Ok((Some((job, model)), words))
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

impl Summary {
    fn validation(&self, site: &Site) -> Result<Vec<Shower>> {
        let (mut batches, mut events) = (site.events(&self.training, &self.detector).showers(None)?, Vec::new());
        while events.len() < CHOOSING_EVENTS
            && let Some(batch) = batches.next()
        {
            events.extend(batch?.into_iter().filter(|shower| shower.event.split == Some(Split::Validation)));
        }
        events.truncate(CHOOSING_EVENTS);
        Ok(events)
    }

    fn test(&self, test: &Test, finders: &[models::Named], site: &Site, report: &mut Report) -> Result<Clustering> {
        let source = site.events(&test.events, &self.detector);
        let mut unseen = Unseen::new(&source, source.showers(None)?, finders, site.progress);
        let judged = clustering::judge(&models::methods(finders, Model::finder)?, &mut unseen)?;
        let results = Clustering::of(&judged);
        report.heading(&test.name.as_ref().map_or("Results".to_owned(), |name| format!("Check: {name}")));
        report.paragraph(&format!("{} They are from {}.", unseen.events, test.samples.join("; ")));
        match self.tests.iter().position(|other| other.name == test.name) {
            Some(number @ 1..) => {
                report.table(&format!("check-{number}"), &results.table(), "As in the first table.")?
            }
            _ => {
                clustering::describe(&judged, unseen.geometry(), report)?;
                clustering::describe_time(&judged, report)?;
            }
        }
        Ok(results)
    }

    /// The paper's four panels, for each network.
    fn show_event(&self, finders: &[models::Named], jobs: &[&Id], site: &Site, report: &mut Report) -> Result<()> {
        let source = site.events(&self.tests[0].events, &self.detector);
        let first = source.showers(None)?.next().transpose()?.unwrap_or_default();
        let mut typical: Vec<_> =
            first.iter().take(64).map(|shower| (shower.deposits.count(), shower.event.number)).collect();
        typical.sort_unstable();
        let event = typical.get(typical.len() / 2).map(|&(_, number)| number);
        report.heading("One event");
        for (((name, _), job), number) in
            finders.iter().zip(jobs).zip(1..).filter(|(((_, model), _), _)| !model.history().is_empty())
        {
            let (settings, target) =
                (display::Settings { event, model: Some(site.input(job, MODEL)) }, site.output("event.svg"));
            display::display(&source, &settings, &target, site.progress)?;
            let svg = fs::read_to_string(&target.path).at(target.path.display())?;
            report.picture(
                &format!("event-{number}"),
                svg,
                &format!("The crystals, the truth, and what {name} makes of them."),
            );
        }
        Ok(())
    }
}

impl Work for Summary {
    fn inputs(&self) -> Vec<Id> {
        let trainings = self.entries.iter().flat_map(|entry| &entry.runs).map(|(_, job)| job);
        self.tests.iter().map(|test| &test.events).chain(trainings).chain([&self.training]).cloned().collect()
    }

    fn outputs(&self) -> &'static [&'static str] {
        Findings::OUTPUTS
    }

    fn run(&self, site: &Site) -> Result<Outcome> {
        let (mut finders, mut jobs, mut files, mut facts) = (Vec::new(), Vec::new(), BTreeMap::new(), Vec::new());
        let validation = self.validation(site)?;
        for entry in &self.entries {
            let (best, words) = entry.best(&validation, site)?;
            facts.push((entry.name.as_str(), words));
            if let Some((job, model)) = best {
                finders.push((entry.name.clone(), model));
                files.insert(entry.file_name(), job.clone());
                jobs.push(job);
            }
        }
        if finders.is_empty() {
            refuse!("no training has a result. Lower their `rate`");
        }
        let mut report = Report::new(&self.title);
        facts.push(("Made by", format!("caloscope {}", self.version)));
        report.facts(&facts);
        let tests = self.tests.iter().map(|test| self.test(test, &finders, site, &mut report));
        let results = tests.collect::<Result<Vec<_>>>()?;
        if self.published {
            paper::compare(&finders, &results[0], &mut report)?;
        }
        self.show_event(&finders, &jobs, site, &mut report)?;
        models::describe(&finders, &mut report)?;
        let named: BTreeMap<_, _> =
            self.tests.iter().map(|test| test.name.as_deref().unwrap_or("test")).zip(&results).collect();
        let (summary, results) =
            (results[0].table().to_string(), serde_json::to_value(named).map_err(std::io::Error::from)?);
        Findings { summary, results, models: files }.write(report, site)
    }
}
