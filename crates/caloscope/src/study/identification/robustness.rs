//! How the results fall with the energy scale, dead channels and the beam's position.

use std::collections::BTreeMap;

use caloscope_core::Result;
use caloscope_pid::Distortion;
use caloscope_report::{Axis, Estimate, Plot, Point, Series};
use caloscope_workflow::read_json;

use super::{outline::Outline, runs::ModelRuns, writer::ReportWriter};
use crate::study::jobs::{files::FIGURES, stress::StressResult};

/// The x axis of a plot.
struct Fault {
    name: &'static str,
    label: &'static str,
    description: &'static str,
    /// How much of the fault a distortion has, on a grid of this pitch.
    size: fn(Distortion, f64) -> f64,
}

const FAULTS: [Fault; 3] = [
    Fault {
        name: "scale",
        label: "Energy scale",
        description: "every cell's energy scaled",
        size: |distortion, _| distortion.energy_scale.into(),
    },
    Fault {
        name: "dead",
        label: "Dead channels [%]",
        description: "cells dropped at random",
        size: |distortion, _| 100.0 * f64::from(distortion.dead_channels),
    },
    Fault {
        name: "offset",
        label: "Beam offset [mm]",
        description: "the showers moved by whole cells",
        size: |distortion, pitch| pitch * f64::from(distortion.shift),
    },
];

/// The y axis of a plot.
struct Quantity {
    name: &'static str,
    axis: Axis,
    description: String,
    value: fn(&StressResult) -> Estimate,
}

struct StressedModel<'a> {
    name: &'a str,
    style: usize,
    results: Vec<StressResult>,
}

impl ReportWriter<'_> {
    pub fn add_robustness(&mut self, models: &[&ModelRuns]) -> Result<BTreeMap<String, Vec<StressResult>>> {
        let mut stressed = Vec::new();
        for (style, model) in models.iter().enumerate() {
            if let Some(job) = model.first_run().and_then(|run| run.jobs.stress.as_ref()) {
                let results = read_json(&self.context.input(job, FIGURES))?;
                stressed.push(StressedModel { name: model.name(), style, results });
            }
        }
        let Some(detector) = self.outline.detector.detector().filter(|_| !stressed.is_empty()) else {
            return Ok(BTreeMap::new());
        };
        self.report.heading("Robustness");
        for fault in &FAULTS {
            self.add_fault(fault, detector.grid().pitch.0, &stressed)?;
        }
        Ok(stressed.into_iter().map(|model| (model.name.to_owned(), model.results)).collect())
    }

    fn add_fault(&mut self, fault: &Fault, pitch: f64, models: &[StressedModel]) -> Result<()> {
        let size = |result: &StressResult| (fault.size)(result.distortion, pitch);
        let has_fault = |result: &StressResult| size(result) != (fault.size)(Distortion::NONE, pitch);
        if !models[0].results.iter().any(has_fault) {
            return Ok(());
        }
        for Quantity { name, axis, description, value } in quantities(self.outline) {
            let curve = |model: &StressedModel| {
                let shown =
                    model.results.iter().filter(|result| has_fault(result) || result.distortion == Distortion::NONE);
                let mut points: Vec<_> = shown.map(|result| Point { x: size(result), y: value(result) }).collect();
                points.sort_by(|a, b| a.x.total_cmp(&b.x));
                Series::joined(model.name, model.style, points)
            };
            let series = models.iter().flat_map(curve).collect();
            let plot = Plot { title: String::new(), x: Axis::linear(fault.label), y: axis, series };
            let caption = format!("{description}, with {}. All points share their events.", fault.description);
            self.report.plot(&format!("{}-{name}", fault.name), &plot, &caption)?;
        }
        Ok(())
    }
}

fn quantities(Outline { signal, background, .. }: &Outline) -> [Quantity; 2] {
    [
        Quantity {
            name: "rejection",
            axis: Axis::log("Rejection"),
            description: format!("The rejection of {background} by a cut that keeps 99% of {signal}"),
            value: |result| result.rejection,
        },
        Quantity {
            name: "accuracy",
            axis: Axis::percent("Accuracy [%]"),
            description: format!("The accuracy between {signal} and {background}"),
            value: |result| result.accuracy.in_percent(),
        },
    ]
}
