//! How the models were trained: the choice among settings, and the comparisons that stand apart from the main one.

use caloscope_core::Result;
use caloscope_nn::Epoch;
use caloscope_report::{Estimate, Table};
use caloscope_task::evaluate::{HistoryQuantity, history_plot};

use super::{
    runs::{FinishedRun, ModelRuns},
    writer::{ReportWriter, spread},
};
use crate::models::setting_in_words;

impl<'a> ReportWriter<'a> {
    pub fn add_sections(&mut self, all: &'a [ModelRuns<'a>]) -> Result<()> {
        let sections = each_once(all.iter().filter_map(|runs| runs.planned.section.as_deref()));
        for (section, number) in sections.into_iter().zip(1..) {
            let models: Vec<_> = all.iter().filter(|runs| runs.planned.section.as_deref() == Some(section)).collect();
            let name = format!("section-{number}");
            let judged = self.judge(&models, 0)?;
            self.report.heading(section);
            self.add_table(&name, &judged, true)?;
            self.add_validation(&name, &models)?;
            if let Some(judgement) = &judged.judgement {
                judgement.add_to_section(&name, &mut self.report)?;
            }
            for (label, number) in labels(&models).into_iter().zip(1..) {
                let first_seeds: Vec<_> =
                    models.iter().filter_map(|runs| Some((runs.name(), runs.at(label)?.1.first()?))).collect();
                self.add_history(&format!("{name}-training-{number}"), label, &first_seeds)?;
            }
        }
        Ok(())
    }

    pub fn add_training(&mut self, models: &[&ModelRuns]) -> Result<()> {
        self.report.heading("Training");
        self.report.facts(&models.iter().filter_map(|runs| Some((runs.name(), in_words(runs)?))).collect::<Vec<_>>());
        for (runs, number) in models.iter().zip(1..).filter(|(runs, _)| runs.finished.len() > 1) {
            self.add_validation(&format!("settings-{number}"), &[runs])?;
        }
        for (runs, number) in models.iter().zip(1..) {
            let first_seed: Vec<_> = runs.seeds().iter().take(1).map(|run| (runs.name(), run)).collect();
            self.add_history(&format!("training-{number}"), "", &first_seed)?;
        }
        Ok(())
    }

    /// A row for each setting, and for each model its loss and error on the validation events.
    fn add_validation(&mut self, name: &str, models: &[&ModelRuns]) -> Result<()> {
        let labels = labels(models);
        let mut columns = Vec::<(String, Vec<Estimate>)>::new();
        for runs in models {
            let measured = |quantity: HistoryQuantity| {
                let in_best_epoch = |run: &FinishedRun| quantity.of(run.history.get(Epoch::best(&run.history))?)[1];
                let seeds = |label: &&str| runs.at(label).into_iter().flat_map(|(_, seeds)| seeds);
                labels.iter().map(|label| spread(seeds(label).map(in_best_epoch))).collect()
            };
            let published = labels.iter().map(|label| {
                let error = self.published(runs.at(label).map(|(point, _)| point)).validation_error;
                error.map_or(Estimate::default(), Estimate::exactly)
            });
            let figures = [
                ("loss", measured(HistoryQuantity::Loss)),
                ("error [%]", measured(HistoryQuantity::Error)),
                ("published [%]", published.collect()),
            ];
            columns.extend(figures.map(|(figure, values)| (format!("{}: {figure}", runs.name()), values)));
        }
        columns.retain(|(_, values)| values.iter().any(|estimate| estimate.value.is_some()));
        let row = |(place, &label): (usize, &&str)| {
            let label = if label.is_empty() { "as given" } else { label };
            (label.to_owned(), columns.iter().map(|(_, values)| values[place]).collect())
        };
        let table = Table::new(
            ["Setting", "Quantity"],
            columns.iter().map(|(name, _)| name),
            labels.iter().enumerate().map(row),
        );
        let caption = "On the validation events, in each run's best epoch: the mean over seeds, with their standard \
            deviation. A setting that diverged with every seed is empty.";
        if columns.is_empty() { Ok(()) } else { self.report.table(&format!("{name}-validation"), &table, caption) }
    }

    fn add_history(&mut self, name: &str, title: &str, runs: &[(&str, &FinishedRun)]) -> Result<()> {
        let histories: Vec<_> = runs.iter().map(|&(name, run)| (name, &run.history[..])).collect();
        let epochs = || histories.iter().flat_map(|(_, history)| *history);
        if epochs().next().is_none() {
            return Ok(());
        }
        let has_errors = epochs().all(|epoch| epoch.training_error.is_some());
        let plot =
            history_plot(title, &histories, if has_errors { HistoryQuantity::Error } else { HistoryQuantity::Loss });
        self.report.plot(name, &plot, "Each epoch of the first seed's training.")
    }
}

fn in_words(runs: &ModelRuns) -> Option<String> {
    let point = runs.chosen_point()?;
    let recipe = &point.recipe;
    let settings = recipe.settings.iter().map(|(key, value)| setting_in_words(key, value));
    let settings: Vec<_> = [recipe.model.clone()].into_iter().chain(settings).collect();
    let mut words = format!("{}. {}", settings.join(", "), runs.chosen.as_ref()?.model.training_in_words());
    if runs.finished.len() > 1 {
        words += &format!(" The best setting on the validation events has {}.", point.label);
    }
    Some(words)
}

fn labels<'a>(models: &[&ModelRuns<'a>]) -> Vec<&'a str> {
    each_once(models.iter().flat_map(|runs| &runs.planned.grid).map(|point| point.label.as_str()))
}

/// In the order of their first appearance.
fn each_once<'a>(texts: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let mut seen = std::collections::HashSet::new();
    texts.filter(|&text| seen.insert(text)).collect()
}
