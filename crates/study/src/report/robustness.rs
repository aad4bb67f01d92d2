//! How the results fall with the energy scale, dead channels and the beam's position.

use std::collections::BTreeMap;

use caloscope_core::Result;
use caloscope_report::{Axis, Estimate, Plot, Point, Series};
use caloscope_task::{Distortion, frame::ShowerFrame};
use caloscope_workflow::read_json;
use serde::Serialize;

use super::writer::{JudgedModels, ReportWriter};
use crate::jobs::{files::FIGURES, stress::StressResult};

/// One kind of fault, which has plots of its own.
struct Fault {
    /// Starts their files' names.
    key: &'static str,
    label: &'static str,
    words: &'static str,
    /// Its size in a distortion, given the cells' pitch.
    size: fn(Distortion, f64) -> f64,
}

const FAULTS: [Fault; 3] = [
    Fault {
        key: "scale",
        label: "Energy scale",
        words: "every cell's energy scaled",
        size: |with, _| with.energy_scale.into(),
    },
    Fault {
        key: "dead",
        label: "Dead channels [%]",
        words: "cells dropped at random",
        size: |with, _| 100.0 * f64::from(with.dead_channels),
    },
    Fault {
        key: "offset",
        label: "Beam offset [mm]",
        words: "the showers moved by whole cells",
        size: |with, pitch| pitch * f64::from(with.shift),
    },
];

/// A distortion and the figures with it, by their keys.
#[derive(Serialize)]
pub struct DistortedFigures {
    distortion: Distortion,
    #[serde(flatten)]
    figures: BTreeMap<String, Estimate>,
}

struct StressedModel<'a> {
    name: &'a str,
    style: usize,
    results: Vec<StressResult>,
}

impl ReportWriter<'_> {
    pub fn add_robustness(&mut self, judged: &JudgedModels) -> Result<BTreeMap<String, Vec<DistortedFigures>>> {
        let mut models = Vec::new();
        for &(style, runs) in &judged.models {
            if let Some(job) = &runs.seeds()[0].jobs.stress {
                models.push(StressedModel {
                    name: runs.name(),
                    style,
                    results: read_json(&self.context.input(job, FIGURES))?,
                });
            }
        }
        if !models.is_empty() {
            let cell_size = ShowerFrame::cell_size_of(&self.outline.detector);
            self.report.heading("Robustness");
            FAULTS.iter().try_for_each(|fault| self.add_fault(fault, cell_size, &models))?;
        }
        let by_key = |StressResult { distortion, figures }| DistortedFigures {
            distortion,
            figures: figures.into_iter().map(|figure| (figure.key, figure.estimate)).collect(),
        };
        Ok(models
            .into_iter()
            .map(|model| (model.name.to_owned(), model.results.into_iter().map(by_key).collect()))
            .collect())
    }

    fn add_fault(&mut self, fault: &Fault, pitch: f64, models: &[StressedModel]) -> Result<()> {
        let size = |distortion| (fault.size)(distortion, pitch);
        let has_fault = |result: &StressResult| size(result.distortion) != size(Distortion::NONE);
        let Some(example) = models[0].results.iter().find(|result| has_fault(result)) else { return Ok(()) };
        for (place, figure) in example.figures.iter().enumerate() {
            let point = |result: &StressResult| {
                Some(Point { x: size(result.distortion), y: result.figures.get(place)?.shown() })
            };
            let series = models.iter().flat_map(|model| {
                let shown =
                    model.results.iter().filter(|result| has_fault(result) || result.distortion == Distortion::NONE);
                let mut points: Vec<_> = shown.filter_map(point).collect();
                points.sort_by(|a, b| a.x.total_cmp(&b.x));
                Series::joined(model.name, model.style, points)
            });
            let plot =
                Plot { title: String::new(), x: Axis::linear(fault.label), y: figure.axis(), series: series.collect() };
            let caption = format!("{}, with {}. All points share their events.", figure.label, fault.words);
            self.report.plot(&format!("{}-{}", fault.key, figure.key), &plot, &caption)?;
        }
        Ok(())
    }
}
