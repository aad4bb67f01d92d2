//! A study's report in the making: how it judges models, and its tables of their headline figures.

use std::collections::BTreeMap;

use caloscope_core::{Moments, Result};
use caloscope_report::{Estimate, Report, Table};
use caloscope_task::{
    Judgement, Task,
    evaluate::{Entry, Figure, HeldOutEvents, side_by_side},
    results::{ResultTable, SuppliedResults},
    study::Published,
};

use super::runs::{FinishedRun, ModelRuns};
use crate::{
    jobs::files::{JobContext, RESULTS, events_of},
    outline::{PlannedPoint, StudyOutline},
};

/// With more headline figures than this, they become the rows of a table and the models its columns.
const MOST_COLUMNS: usize = 7;

pub struct ReportWriter<'a> {
    pub outline: &'a StudyOutline,
    pub task: &'a dyn Task,
    pub context: &'a JobContext<'a>,
    pub report: Report,
}

/// Some models, each by its first seed, on one test.
pub struct JudgedModels<'a> {
    /// Those that have a result, in the order of the judgement's entries, each with its style.
    pub models: Vec<(usize, &'a ModelRuns<'a>)>,
    pub diverged: Vec<&'a str>,
    /// `None` if all diverged.
    pub judgement: Option<Box<dyn Judgement>>,
}

/// A name with the same figures as all other rows.
type Row = (String, Vec<Figure>);

impl<'a> ReportWriter<'a> {
    /// `test` counts the outline's tests.
    pub fn judge(&self, models: &[&'a ModelRuns<'a>], test: usize) -> Result<JudgedModels<'a>> {
        let mut judged = JudgedModels { models: Vec::new(), diverged: Vec::new(), judgement: None };
        let mut entries = Vec::new();
        for (style, &runs) in models.iter().enumerate() {
            let Some(chosen) = &runs.chosen else {
                judged.diverged.push(runs.name());
                continue;
            };
            entries.push(Entry {
                model: Some(chosen.model.clone()),
                ..self.entry(runs.name(), style, &runs.seeds()[0], test)?
            });
            judged.models.push((style, runs));
        }
        if !entries.is_empty() {
            judged.judgement = Some(self.judge_entries(&entries, test)?);
        }
        Ok(judged)
    }

    fn entry(&self, name: &str, style: usize, run: &FinishedRun, test: usize) -> Result<Entry> {
        let results = ResultTable::read(&self.context.input(&run.jobs.scores[test], RESULTS))?;
        Ok(Entry { name: name.to_owned(), style, model: None, results: Some(SuppliedResults::in_order(results)) })
    }

    fn judge_entries(&self, entries: &[Entry], test: usize) -> Result<Box<dyn Judgement>> {
        let source = events_of(&self.outline.tests[test].events, &self.outline.detector, self.context);
        let mut events = HeldOutEvents::new(&source, source.showers(None)?, entries, self.context.progress);
        self.task.judge(&mut events, self.outline.options.clone())
    }

    /// Nothing, unless the study asks for the paper's figures.
    pub fn published(&self, point: Option<&PlannedPoint>) -> Published {
        let recipe = point.filter(|_| self.outline.published).map(|point| &point.recipe);
        recipe.map(|recipe| self.task.study_rules().published(&recipe.model, &recipe.settings)).unwrap_or_default()
    }

    /// The paper's row for a model, with the figures of `ours`.
    fn published_row(&self, runs: &ModelRuns, ours: &[Figure], shown: fn(Estimate) -> Estimate) -> Option<Row> {
        let published = self.published(runs.chosen_point()).figures;
        let theirs = |figure: &Figure| {
            let estimate = published.iter().find(|(key, _)| *key == figure.key).map(|&(_, estimate)| shown(estimate));
            Figure { estimate: estimate.unwrap_or_default(), ..figure.clone() }
        };
        (!published.is_empty()).then(|| (format!("{}, published", runs.name()), ours.iter().map(theirs).collect()))
    }

    /// The headline figures. A model that diverged gets an empty row, and with `shows_paper` one in the paper gets two.
    pub fn add_table(&mut self, name: &str, judged: &JudgedModels, shows_paper: bool) -> Result<Option<Table>> {
        let Some(judgement) = &judged.judgement else { return Ok(None) };
        let mut rows = Vec::new();
        for (entry, (_, runs)) in judged.models.iter().enumerate() {
            let figures = judgement.headline(entry);
            let without_spread = |estimate| Estimate { low: None, high: None, ..estimate };
            let published = self.published_row(runs, &figures, without_spread).filter(|_| shows_paper);
            rows.push((runs.name().to_owned(), figures));
            rows.extend(published);
        }
        let blank: Vec<_> =
            rows[0].1.iter().map(|figure| Figure { estimate: Estimate::default(), ..figure.clone() }).collect();
        rows.extend(judged.diverged.iter().map(|name| (format!("{name}, diverged"), blank.clone())));
        let table = table(&rows);
        self.report.table(name, &table, &format!("From each model's first seed. {}", judgement.caption()))?;
        Ok(Some(table))
    }

    /// Gives each model's mean figures, by their keys.
    pub fn add_seeds(&mut self, models: &[&ModelRuns]) -> Result<BTreeMap<String, BTreeMap<String, Estimate>>> {
        let mut rows = Vec::new();
        let mut means = BTreeMap::new();
        for runs in models.iter().filter(|runs| runs.seeds().len() > 1) {
            let entries =
                runs.seeds().iter().map(|run| self.entry(runs.name(), 0, run, 0)).collect::<Result<Vec<_>>>()?;
            let judgement = self.judge_entries(&entries, 0)?;
            let seeds: Vec<_> = (0..entries.len()).map(|entry| judgement.headline(entry)).collect();
            let mean = |(place, figure): (usize, &Figure)| Figure {
                estimate: spread(seeds.iter().map(|seed| seed[place].estimate.value)),
                ..figure.clone()
            };
            let figures: Vec<_> = seeds[0].iter().enumerate().map(mean).collect();
            means.insert(
                runs.name().to_owned(),
                figures.iter().map(|figure| (figure.key.clone(), figure.estimate)).collect(),
            );
            let published = self.published_row(runs, &figures, |estimate| estimate);
            rows.push((format!("{}, {} seeds", runs.name(), seeds.len()), figures));
            rows.extend(published);
        }
        if !rows.is_empty() {
            let caption = "The mean over seeds, with their standard deviation. All seeds share the test events, so the \
                statistical error above comes on top. A figure that is a lower limit for any seed has no mean.";
            self.report.table("seeds", &table(&rows), caption)?;
        }
        Ok(means)
    }
}

fn table(rows: &[Row]) -> Table {
    let labels: Vec<&str> = rows[0].1.iter().map(|figure| figure.label.as_str()).collect();
    if labels.len() > MOST_COLUMNS {
        let labelled =
            |figures: &[Figure]| figures.iter().map(|figure| (figure.label.clone(), figure.shown())).collect();
        return side_by_side(rows.iter().map(|(name, figures)| (name.as_str(), labelled(figures))));
    }
    let shown = rows.iter().map(|(name, figures)| (name.clone(), figures.iter().map(Figure::shown).collect()));
    Table::new(["Model", "Quantity"], labels, shown)
}

/// The mean with the standard deviation, if all values are known.
pub fn spread(values: impl Iterator<Item = Option<f64>>) -> Estimate {
    let mut moments = Moments::default();
    values.for_each(|value| moments.add(value.unwrap_or(f64::NAN)));
    let count = moments.count as f64;
    Estimate::with_error(moments.mean(), moments.sigma() * (count / (count - 1.0)).sqrt())
}
