//! Tables and plots of how far clusters are from their photons.

use caloscope_core::Result;
use caloscope_report::{Axis, Estimate, Plot, Report, Series};
use caloscope_task::evaluate::side_by_side;

use super::MatchFigures;
use crate::metrics::MatchMetrics;

/// Each residual's part of a file name, its symbol, its unit and its definition.
const RESIDUALS: [(&str, &str, &str, &str); 4] = [
    ("x", "Δx", "mm", "True minus reconstructed x"),
    ("y", "Δy", "mm", "True minus reconstructed y"),
    ("r", "Δr", "mm", "The distance from a photon to its cluster"),
    ("energy", "ΔE", "MeV", "True minus reconstructed energy"),
];

impl MatchFigures {
    fn quantities(&self) -> Vec<(String, Estimate)> {
        let mut quantities = vec![("Efficiency [%]".to_owned(), self.efficiency.in_percent())];
        for ((_, symbol, unit, _), spread) in RESIDUALS.into_iter().zip([self.x, self.y, self.r, self.energy]) {
            quantities.push((format!("Mean {symbol} [{unit}]"), spread.mean));
            quantities.push((format!("σ({symbol}) [{unit}]"), spread.sigma));
        }
        quantities
    }
}

/// Adds a table and a plot of each residual, in files whose names start with `stem`.
pub fn add_residuals(report: &mut Report, stem: &str, title: &str, models: Vec<(&str, &MatchMetrics)>) -> Result<()> {
    let table = side_by_side(models.iter().map(|&(name, matches)| (name, MatchFigures::new(matches).quantities())));
    report.table(stem, &table, "Means and standard deviations over all pairs, with their tails.")?;
    for (index, (name, symbol, unit, definition)) in RESIDUALS.into_iter().enumerate() {
        let histogram = |model: usize| &models[model].1.residuals[index].histogram;
        let share = format!("Fraction of matched photons / {} {unit}", histogram(0).bin_width() as f32);
        let plot = Plot {
            title: title.to_owned(),
            x: Axis::linear(&format!("{symbol} [{unit}]")).between(histogram(0).low, histogram(0).high),
            // The energy's tails, from merged photons, lie far below its peak.
            y: if name == "energy" { Axis::log(&share) } else { Axis::linear(&share) },
            series: (0..models.len())
                .map(|model| Series::histogram(models[model].0, model, histogram(model)))
                .collect(),
        };
        let beyond = (0..models.len()).filter(|&model| histogram(model).outside > 0.0);
        let beyond: Vec<_> =
            beyond.map(|model| format!("{} for {}", histogram(model).outside, models[model].0)).collect();
        let note = (!beyond.is_empty()).then(|| format!(" Pairs beyond the axis: {}.", beyond.join(", ")));
        report.plot(&format!("{stem}-{name}"), &plot, &format!("{definition}.{}", note.unwrap_or_default()))?;
    }
    Ok(())
}
