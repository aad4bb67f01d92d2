//! What is particular to a study of identification.

mod paper;
mod showers;

use std::collections::BTreeSet;

use caloscope_core::{Result, choices, refuse};
use caloscope_report::{Estimate, Plot, Point, Report, Series, Table};
use caloscope_shower::variable_titles;
use caloscope_task::{
    Options,
    study::{Published, SampleTruth, StudiedModel, StudyResults, StudyRules},
};

use crate::{
    Identify,
    evaluation::{SIGNAL_AND_BACKGROUND, rejection_frame},
    metrics::EFFICIENCIES,
};

impl StudyRules for Identify {
    fn kind(&self) -> &'static str {
        "identification"
    }

    fn list_settings(&self) -> &'static [&'static str] {
        &["variables"]
    }

    fn check_truth(&self, truth: &SampleTruth) -> Result<()> {
        if truth.classes.contains(&None) {
            refuse!("it has events without a class. Give it a `class`, `labels`, or its column in `reading`");
        }
        Ok(())
    }

    /// Signal and background, which must have events.
    fn judging_options(&self, mut keys: Options, truth: &SampleTruth) -> Result<Options> {
        let asked_signal: Option<String> = keys.take("signal")?;
        let asked_background: Option<String> = keys.take("background")?;
        keys.finish("a study of identification")?;
        let classes: BTreeSet<&str> = truth.classes.iter().flatten().map(String::as_str).collect();
        let signal = asked_signal.as_deref().or(classes.get("pion").or(classes.last()).copied());
        let mut others = classes.get("electron").into_iter().chain(&classes).copied();
        let background = asked_background.as_deref().or_else(|| others.find(|&class| Some(class) != signal));
        let Some((signal, background)) = signal.zip(background).filter(|(signal, background)| signal != background)
        else {
            refuse!("it needs a signal and another class as background. Its classes are {classes:?}");
        };
        if let Some(class) = [signal, background].into_iter().find(|class| !classes.contains(class)) {
            refuse!("there are no events of the class {class:?}. {}", choices(class, &classes));
        }
        Ok(Options::default().with(SIGNAL_AND_BACKGROUND, [signal, background]))
    }

    fn paper(&self) -> Option<&'static str> {
        Some(paper::SCALE)
    }

    fn published(&self, model: &str, settings: &Options) -> Published {
        paper::published(model, settings)
    }

    fn add_sections(&self, study: &StudyResults, report: &mut Report) -> Result<()> {
        showers::add_showers(study, report)?;
        add_importance(study, report)?;
        add_published_curves(study, report)
    }
}

fn published_figures(study: &StudyResults, studied: &StudiedModel) -> Vec<(&'static str, Estimate)> {
    if study.shows_published { paper::published(studied.model.name(), &studied.settings).figures } else { Vec::new() }
}

fn add_importance(study: &StudyResults, report: &mut Report) -> Result<()> {
    let trees = study.models.iter().filter_map(|studied| Some((studied, studied.model.runner().details().importance?)));
    for ((studied, importance), number) in trees.zip(1..) {
        let is_published = !published_figures(study, studied).is_empty();
        let row = |(variable, share): (&str, f64)| {
            let published = paper::IMPORTANCE.iter().filter(|(name, _)| is_published && *name == variable);
            let shares = [share].into_iter().chain(published.map(|&(_, share)| share));
            (variable.to_owned(), shares.map(Estimate::exactly).collect())
        };
        let columns = [studied.name.as_str()].into_iter().chain(is_published.then_some("published"));
        let table = Table::new(["Variable", "Model"], columns, importance.into_iter().map(row))
            .with_row_titles(variable_titles());
        let caption = "Importance: each variable's mean gain where the trees cut on it, as a share of all.";
        report.table(&format!("importance-{number}"), &table, caption)?;
    }
    Ok(())
}

fn add_published_curves(study: &StudyResults, report: &mut Report) -> Result<()> {
    let mut series = Vec::new();
    for studied in study.models {
        let rejections = EFFICIENCIES.into_iter().zip(published_figures(study, studied));
        let points: Vec<_> = rejections.map(|(efficiency, (_, y))| Point { x: 100.0 * efficiency, y }).collect();
        if !points.is_empty() {
            series.extend(Series::joined(&studied.name, studied.style, points));
        }
    }
    if series.is_empty() {
        return Ok(());
    }
    report.heading("As published");
    let plot = Plot { series, ..rejection_frame("pion", "electron") };
    report.plot("rejection-published", &plot, "The paper's working points, with the spread of one seed.")
}
