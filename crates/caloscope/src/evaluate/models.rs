//! The models under judgement, and how they were trained.

use std::path::{Path, PathBuf};

use caloscope_core::Result;
use caloscope_nn::Epoch;
use caloscope_report::{Axis, Estimate, Plot, Point, Report, Series, Shape, Table};
use indicatif::HumanCount;

use super::Settings;
use crate::{
    model::Model,
    reading::{Showers, Source},
};

/// A model, with the name that the report gives it.
pub type Named = (String, Model);

/// The models and methods that were asked for, or else the built-in model, and the showers that they all fit.
pub fn open(
    Settings { models: paths, methods, device, .. }: &Settings,
    source: &Source,
) -> Result<(Vec<Named>, Showers)> {
    let mut models = Vec::new();
    let showers = if paths.is_empty() && !methods.is_empty() {
        source.showers(None)?
    } else {
        let (first, showers) = Model::for_source(paths.first().map(PathBuf::as_path), source, device)?;
        models.push((paths.first().map_or(first.name().to_owned(), |path| name(path, paths)), first));
        showers
    };
    for path in paths.iter().skip(1) {
        models.push((name(path, paths), Model::open(path, device)?));
    }
    let source = &Source { detector: Some(showers.geometry().clone()), ..source.clone() };
    for method in methods {
        models.push((method.clone(), Model::classical(method, source)?));
    }
    models.iter().try_for_each(|(_, model)| model.check_detector(showers.geometry()))?;
    Ok((models, showers))
}

/// The file's stem, or its whole path where another file has that stem too.
fn name(path: &Path, all: &[PathBuf]) -> String {
    let stem = path.file_stem().filter(|&stem| all.iter().filter(|other| other.file_stem() == Some(stem)).count() == 1);
    stem.unwrap_or(path.as_os_str()).display().to_string()
}

/// Each model's name and its classifier, or its finder. It is an error if one does the other job.
pub fn methods<T>(models: &[Named], method: fn(&Model) -> Result<&T>) -> Result<Vec<(&str, &T)>> {
    models.iter().map(|(name, model)| Ok((name.as_str(), method(model)?))).collect()
}

/// Adds each model's training and validation curve.
pub fn describe(models: &[Named], report: &mut Report) -> Result<()> {
    report.heading("Training");
    for ((name, model), number) in models.iter().zip(1..) {
        if model.history().is_empty() {
            report.facts(&[(name, model.training_in_words())]);
            continue;
        }
        let curve = |name: &str, style, loss: fn(&Epoch) -> f64| {
            let point = |(epoch, count)| Point { x: f64::from(count), y: Estimate::exactly(loss(epoch)) };
            let points: Vec<Point> = model.history().iter().zip(1_u32..).map(point).collect();
            // Markers would hide a long curve, and a curve of one epoch needs them.
            let shapes = [Shape::Curve].into_iter().chain((points.len() <= 30).then_some(Shape::Markers));
            shapes
                .map(|shape| Series { name: name.to_owned(), style, shape, points: points.clone() })
                .collect::<Vec<_>>()
        };
        let plot = Plot {
            title: name.clone(),
            x: Axis::whole("Epoch").between(0.0, model.history().len() as f64 + 1.0),
            y: Axis::log("Loss"),
            series: [
                curve("training", 0, |epoch| epoch.training_loss),
                curve("validation", 1, |epoch| epoch.validation_loss),
            ]
            .concat(),
        };
        let (kind, parameters) = (model.name(), HumanCount(model.parameters() as u64));
        let caption = format!("The loss in each epoch of training. The model is {kind}, with {parameters} parameters.");
        report.plot(&format!("training-{number}"), &plot, &caption)?;
        if let Some(importance) = model.importance() {
            let rows =
                importance.into_iter().map(|(variable, share)| (variable.to_owned(), vec![Estimate::exactly(share)]));
            let (row_heading, column_heading) = ("Variable".to_owned(), name.clone());
            let table =
                Table { row_heading, column_heading, columns: vec!["Importance".to_owned()], rows: rows.collect() };
            report.table(
                &format!("importance-{number}"),
                &table,
                "Each variable's mean gain where the trees cut on it, as a share of all.",
            )?;
        }
    }
    Ok(())
}
