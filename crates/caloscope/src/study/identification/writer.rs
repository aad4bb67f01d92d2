//! An identification report while it is written, and its main tables.

use std::collections::BTreeMap;

use caloscope_core::Result;
use caloscope_pid::metrics::EFFICIENCIES;
use caloscope_report::{Estimate, Plot, Point, Report, Series, Table};

use super::{
    outline::Outline,
    paper,
    runs::{MainFigures, ModelRuns},
};
use crate::{
    evaluate::identification::{Tally, Trial},
    reading::Shower,
    study::jobs::files::{JobContext, events_of},
};

pub struct ReportWriter<'a> {
    pub outline: &'a Outline,
    pub context: &'a JobContext<'a>,
    pub report: Report,
}

impl ReportWriter<'_> {
    /// Joins the models' scores on a test to the truth of its events. `watch` sees each of those events.
    pub fn score_test(&self, test: usize, models: &[&ModelRuns], watch: &mut dyn FnMut(&Shower)) -> Result<Trial> {
        let Outline { detector, tests, signal, .. } = self.outline;
        let showers = events_of(&tests[test].events, detector, self.context).showers(None)?;
        let mut tally = Tally::new(detector);
        self.context.progress.start("Reading", showers.total());
        let mut read = 0;
        for batch in showers {
            for shower in batch? {
                tally.add(&shower)?;
                watch(&shower);
                read += 1;
            }
            self.context.progress.reach(read)?;
        }
        tally.finish(|_| Ok(signal.clone()), ModelRuns::scores_of(models, test, self.context)?)
    }

    /// Adds the main figures. Of the `models`, those that diverged get an empty row, and those in the paper a second one.
    pub fn add_table(&mut self, name: &str, trial: &Trial, models: &[&ModelRuns]) -> Result<Table> {
        let Outline { signal, background, .. } = self.outline;
        let mut rows = Vec::new();
        for entrant in &trial.entrants {
            rows.push((entrant.name.clone(), MainFigures::of(&entrant.scores, trial, background).row()));
            let published = models.get(entrant.style).and_then(|model| self.published(model));
            rows.extend(
                published
                    .map(|row| (format!("{}, published", entrant.name), row.figures.map(Estimate::exactly).into())),
            );
        }
        let diverged = models.iter().filter(|model| model.first_run().is_none());
        rows.extend(diverged.map(|model| (format!("{}, diverged", model.planned.name), vec![Estimate::default(); 5])));
        let caption = format!(
            "The rejection of {background} at four efficiencies for {signal}, and the accuracy among all classes, from each \
             model's first seed. Errors are 68% Clopper-Pearson intervals on the effective number of events. Beside each \
             figure stand the events that pass, or that are right."
        );
        let mut table = main_table(rows);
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

    pub fn add_seeds(&mut self, trial: &Trial, models: &[&ModelRuns]) -> Result<BTreeMap<String, MainFigures>> {
        let mut rows = Vec::new();
        let mut all = BTreeMap::new();
        for model in models.iter().filter(|model| model.chosen_runs().len() > 1) {
            let figures = model.chosen_runs().iter().map(|run| {
                self.context.progress.reach(0)?;
                Ok(MainFigures::of(&run.scores(0, self.context)?, trial, &self.outline.background))
            });
            let spread = MainFigures::over_seeds(&figures.collect::<Result<Vec<_>>>()?);
            let name = model.name();
            rows.push((format!("{name}, {} seeds", model.chosen_runs().len()), spread.row()));
            rows.extend(self.published(model).map(|row| (format!("{name}, published"), row.with_spread())));
            all.insert(name.to_owned(), spread);
        }
        let caption = "The mean over seeds, with their standard deviation. All seeds share the test events, so the \
            statistical error above comes on top. A rejection that is a lower limit for any seed has no mean.";
        let published = " The paper gives standard errors of ten seeds, which are multiplied by √10 here.";
        if !rows.is_empty() {
            let caption = format!("{caption}{}", if self.outline.published { published } else { "" });
            self.report.table("seeds", &main_table(rows), &caption)?;
        }
        Ok(all)
    }

    pub fn add_published_curves(&mut self, frame: Plot, models: &[&ModelRuns]) -> Result<()> {
        let curve = |(style, model): (usize, &&ModelRuns)| {
            let figures = EFFICIENCIES.into_iter().zip(self.published(model)?.figures);
            let points = figures.map(|(share, y)| Point { x: 100.0 * share, y: Estimate::exactly(y) }).collect();
            Some(Series::joined(&model.planned.name, style, points))
        };
        let series: Vec<_> = models.iter().enumerate().filter_map(curve).flatten().collect();
        if series.is_empty() {
            return Ok(());
        }
        let plot = Plot { title: "As published".to_owned(), series, ..frame };
        self.report.plot("rejection-published", &plot, "The paper's working points.")
    }

    /// The paper's figures for a model, if it has some and the study asks for them.
    pub fn published(&self, model: &ModelRuns) -> Option<&'static paper::PublishedModel> {
        paper::model(&model.chosen_point()?.settings).filter(|_| self.outline.published)
    }
}

fn main_table(rows: Vec<(String, Vec<Estimate>)>) -> Table {
    let rejections = EFFICIENCIES.map(|share| format!("Rejection at {}%", 100.0 * share));
    Table::new(["Model", "Quantity"], rejections.into_iter().chain(["Accuracy [%]".to_owned()]), rows)
}
