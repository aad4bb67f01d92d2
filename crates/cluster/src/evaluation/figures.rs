//! The figures of an evaluation, as its JSON has them.

use caloscope_report::Estimate;
use caloscope_task::evaluate::{Figure, FigureKind};
use serde::Serialize;

use super::EntryMetrics;
use crate::metrics::MatchMetrics;

#[derive(Clone, Debug, Serialize)]
pub struct Clustering {
    pub models: Vec<FinderResult>,
}

#[derive(Clone, Debug, Serialize)]
pub struct FinderResult {
    pub name: String,
    /// A classical method's settings, as a user would type them.
    pub settings: Option<String>,
    pub close_pair_efficiency: Estimate,
    pub fake_fraction: Estimate,
    pub energy_closure: Estimate,
    /// The distance in mm at which both photons of a pair are found half of the time.
    pub half_resolved: Estimate,
    /// The widths of Δx, Δy and ΔE over the errors that its clusters state.
    pub pulls: [Estimate; 3],
    pub one_to_one: MatchFigures,
    pub window: MatchFigures,
}

/// What one way of pairing photons with clusters gives.
#[derive(Clone, Debug, Serialize)]
pub struct MatchFigures {
    pub efficiency: Estimate,
    /// True minus reconstructed, in mm and MeV.
    pub x: MeanAndSigma,
    pub y: MeanAndSigma,
    pub r: MeanAndSigma,
    pub energy: MeanAndSigma,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct MeanAndSigma {
    pub mean: Estimate,
    pub sigma: Estimate,
}

impl FinderResult {
    pub(super) fn new(EntryMetrics { name, settings, metrics, .. }: &EntryMetrics) -> Self {
        let [distance, least, most] = metrics.trends.half_resolved();
        Self {
            name: name.clone(),
            settings: settings.clone(),
            close_pair_efficiency: Estimate::share(&metrics.close_pairs),
            fake_fraction: Estimate::share(&metrics.fakes),
            energy_closure: Estimate::with_error(metrics.closure.value(), metrics.closure.error()),
            half_resolved: Estimate::between(distance, least, most),
            pulls: metrics.pulls.map(|pulls| Estimate::with_error(pulls.sigma(), pulls.sigma_error())),
            one_to_one: MatchFigures::new(&metrics.one_to_one),
            window: MatchFigures::new(&metrics.window),
        }
    }

    pub(super) fn headline(&self) -> Vec<Figure> {
        use FigureKind::{Plain, Share};
        let Self { one_to_one, window, .. } = self;
        vec![
            Figure::new("efficiency", "Efficiency [%]", one_to_one.efficiency, Share),
            Figure::new("close_pairs", "Efficiency in close pairs [%]", self.close_pair_efficiency, Share),
            Figure::new("half_resolved", "Half of pairs resolved at [mm]", self.half_resolved, Plain),
            Figure::new("fakes", "Fakes [%]", self.fake_fraction, Share),
            Figure::new("closure", "Energy closure", self.energy_closure, Plain),
            Figure::new("sigma_x", "σ(Δx) [mm]", one_to_one.x.sigma, Plain),
            Figure::new("sigma_y", "σ(Δy) [mm]", one_to_one.y.sigma, Plain),
            Figure::new("sigma_energy", "σ(ΔE) [MeV]", one_to_one.energy.sigma, Plain),
            Figure::new("window_efficiency", "Efficiency in the window [%]", window.efficiency, Share),
            Figure::new("window_sigma_x", "σ(Δx) in the window [mm]", window.x.sigma, Plain),
            Figure::new("window_sigma_energy", "σ(ΔE) in the window [MeV]", window.energy.sigma, Plain),
        ]
    }
}

impl MatchFigures {
    pub(super) fn new(matches: &MatchMetrics) -> Self {
        let [x, y, r, energy] =
            matches.residuals.each_ref().map(|residual| residual.moments).map(|moments| MeanAndSigma {
                mean: Estimate::with_error(moments.mean(), moments.mean_error()),
                sigma: Estimate::with_error(moments.sigma(), moments.sigma_error()),
            });
        Self { efficiency: Estimate::share(&matches.efficiency), x, y, r, energy }
    }
}
