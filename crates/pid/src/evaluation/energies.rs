//! Results at each beam energy.

use caloscope_core::Result;
use caloscope_report::{Axis, Estimate, Plot, Point, Report, Series, Table};
use serde::Serialize;

use super::{ModelScores, ScoredSample, WorkingPoint};

const EFFICIENCY: f64 = 0.99;

type Figure = fn(&AtEnergy) -> Estimate;

#[derive(Clone, Debug, Serialize)]
pub struct AtEnergy {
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
    /// None unless the events have several.
    pub(super) fn by_energy(&self, model: &ModelScores, background: &str) -> Vec<AtEnergy> {
        let Some((bins, members)) = self.sample.energy_bins().filter(|(_, members)| members.len() > 1) else {
            return Vec::new();
        };
        let is_signal: Vec<bool> = self.sample.events().map(|(class, _)| class == self.signal).collect();
        let at = |((name, beam_energy), events): ((String, f64), Vec<usize>)| {
            let separation =
                model.scores.only(&events).separation(&self.sample.only(&events), &self.signal, background);
            let rejection = WorkingPoint::new(&separation, EFFICIENCY).rejection;
            let signal: Vec<usize> = events.into_iter().filter(|&event| is_signal[event]).collect();
            let signal_recognised = Estimate::share(&model.scores.only(&signal).accuracy(&self.sample.only(&signal)));
            AtEnergy {
                name,
                beam_energy,
                signal_recognised,
                two_class_accuracy: Estimate::share(&separation.accuracy()),
                rejection,
            }
        };
        bins.names().into_iter().zip(bins.centres()).zip(members).map(at).collect()
    }

    pub fn add_energies(&self, report: &mut Report, background: &str, suffix: &str) -> Result<()> {
        let all: Vec<_> = self.models.iter().map(|model| self.by_energy(model, background)).collect();
        if all.iter().all(Vec::is_empty) {
            return Ok(());
        }
        let signal = &self.signal;
        let figures: [(_, _, _, Figure); 3] = [
            (
                "accuracy",
                Axis::percent("Accuracy [%]"),
                format!("The accuracy between {signal} and {background} at each beam energy, in percent."),
                |at| at.two_class_accuracy.in_percent(),
            ),
            (
                "rejection",
                Axis::log(&format!("Rejection of {background}")),
                format!(
                    "The rejection of {background} at each beam energy, by a cut that keeps 99% of {signal} there."
                ),
                |at| at.rejection,
            ),
            (
                "recognised",
                Axis::percent(&format!("Called {signal} [%]")),
                format!("The share of {signal} at each beam energy whose most probable class is its own, in percent."),
                |at| at.signal_recognised.in_percent(),
            ),
        ];
        for (name, y, caption, figure) in &figures {
            let series = self.models.iter().zip(&all).flat_map(|(model, energies)| {
                let points = energies.iter().map(|at| Point { x: at.beam_energy / 1e3, y: figure(at) }).collect();
                Series::joined(&model.name, model.style, points)
            });
            let x = Axis::log("Beam energy [GeV]");
            let plot = Plot { title: String::new(), x, y: y.clone(), series: series.collect() };
            report.plot(&format!("energy-{name}-{suffix}"), &plot, caption)?;
        }
        for (name, _, caption, figure) in &figures {
            let rows =
                self.models.iter().zip(&all).map(|(model, at)| (model.name.clone(), at.iter().map(figure).collect()));
            let table = Table::new(["Model", "Beam energy"], all[0].iter().map(|at| &at.name), rows);
            report.table(&format!("energy-{name}-table-{suffix}"), &table, caption)?;
        }
        Ok(())
    }
}
