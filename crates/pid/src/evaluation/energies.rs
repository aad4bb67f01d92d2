//! Results at each beam energy.

use caloscope_core::Result;
use caloscope_report::{Axis, Estimate, Plot, Point, Report, Series, Table};
use serde::Serialize;

use super::{ModelScores, ScoredSample, WorkingPoint};

const EFFICIENCY: f64 = 0.99;

/// A quantity that gets a plot and a table against the beam energy.
struct PlottedQuantity {
    /// It goes into the names of the files.
    name: &'static str,
    title: String,
    axis: Axis,
    caption: String,
    value: fn(&EnergyBinResult) -> Estimate,
}

#[derive(Clone, Debug, Serialize)]
pub struct EnergyBinResult {
    pub name: String,
    /// In MeV; for a bin of a spectrum, its middle on a log scale.
    pub beam_energy: f64,
    pub two_class_accuracy: Estimate,
    /// At 99% efficiency, with a cut of its own.
    pub rejection: Estimate,
    /// The share of the signal whose most probable class, of all, is its own.
    pub signal_recognised: Estimate,
}

impl ScoredSample {
    /// The results in each bin of the beam energy; none unless there are several bins.
    pub(super) fn by_energy(&self, model: &ModelScores, background: &str) -> Vec<EnergyBinResult> {
        let Some((bins, members)) = self.sample.energy_bins().filter(|(_, members)| members.len() > 1) else {
            return Vec::new();
        };
        let is_signal: Vec<bool> = self.sample.events().map(|(class, _)| class == self.signal).collect();
        let in_bin = |((name, beam_energy), events): ((String, f64), Vec<usize>)| {
            let separation =
                model.scores.subset(&events).separation(&self.sample.subset(&events), &self.signal, background);
            let rejection = WorkingPoint::new(&separation, EFFICIENCY).rejection;
            let signal: Vec<usize> = events.into_iter().filter(|&event| is_signal[event]).collect();
            let signal_recognised =
                Estimate::share(&model.scores.subset(&signal).accuracy(&self.sample.subset(&signal)));
            // At an energy that lacks one of the classes, nothing is separated.
            let two_class_accuracy = match rejection.total {
                Some(0) => Estimate::default(),
                _ => Estimate::share(&separation.accuracy()),
            };
            EnergyBinResult { name, beam_energy, signal_recognised, two_class_accuracy, rejection }
        };
        bins.names().into_iter().zip(bins.centres()).zip(members).map(in_bin).collect()
    }

    pub fn add_energies(&self, report: &mut Report, background: &str, suffix: &str) -> Result<()> {
        let per_model: Vec<_> = self.models.iter().map(|model| self.by_energy(model, background)).collect();
        if per_model.iter().all(Vec::is_empty) {
            return Ok(());
        }
        let signal = &self.signal;
        let quantities = [
            PlottedQuantity {
                name: "accuracy",
                title: format!("Separating {signal} from {background}"),
                axis: Axis::percent("Accuracy [%]"),
                caption: format!("The accuracy between {signal} and {background} at each beam energy, in percent."),
                value: |bin| bin.two_class_accuracy.in_percent(),
            },
            PlottedQuantity {
                name: "rejection",
                title: format!("At 99% efficiency for {signal}"),
                axis: Axis::log(&format!("Rejection of {background}")),
                caption: format!(
                    "The rejection of {background} at each beam energy, by a cut that keeps 99% of {signal} there."
                ),
                value: |bin| bin.rejection,
            },
            PlottedQuantity {
                name: "recognised",
                title: format!("True {signal} events"),
                axis: Axis::percent("Correctly identified [%]"),
                caption: format!(
                    "The share of {signal} at each beam energy whose most probable class is its own, in percent."
                ),
                value: |bin| bin.signal_recognised.in_percent(),
            },
        ];
        for PlottedQuantity { name, title, axis, caption, value } in &quantities {
            let series = self.models.iter().zip(&per_model).flat_map(|(model, bins)| {
                let points = bins.iter().map(|bin| Point { x: bin.beam_energy / 1e3, y: value(bin) }).collect();
                Series::joined(&model.name, model.style, points)
            });
            let x = Axis::log("Beam energy [GeV]");
            let plot = Plot { title: title.clone(), x, y: axis.clone(), series: series.collect() };
            report.plot(&format!("energy-{name}-{suffix}"), &plot, caption)?;
        }
        for PlottedQuantity { name, caption, value, .. } in &quantities {
            let rows = self
                .models
                .iter()
                .zip(&per_model)
                .map(|(model, bins)| (model.name.clone(), bins.iter().map(value).collect()));
            let table = Table::new(["Model", "Beam energy"], per_model[0].iter().map(|bin| &bin.name), rows);
            report.table(&format!("energy-{name}-table-{suffix}"), &table, caption)?;
        }
        Ok(())
    }
}
