//! The figures of an evaluation, as its JSON has them.

use caloscope_core::Moments;
use caloscope_report::Estimate;
use caloscope_task::evaluate::{Figure, FigureKind};
use serde::Serialize;

use super::{EntryMetrics, MassFigures, RegionFigures};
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
    /// The standard deviations of Δx, Δy and ΔE over the errors that its clusters state.
    pub pulls: [Estimate; 3],
    /// Half the width of their central 68%.
    pub core_pulls: [Estimate; 3],
    /// The shares of them that are beyond four.
    pub far_pulls: [Estimate; 3],
    /// Half the width of the central 68% of Δt, in ns, where photons and clusters have times. The matching ignores times, so
    /// now and then it swaps two photons, which would decide a standard deviation.
    pub core_time: Option<Estimate>,
    pub whole_face: RegionFigures,
    pub inner: RegionFigures,
    /// Where the source has a target.
    pub two_photon_mass: Option<MassFigures>,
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
    pub(super) fn new(EntryMetrics { name, settings, metrics, masses, .. }: &EntryMetrics) -> Self {
        let [distance, least, most] = metrics.trends.half_resolved();
        Self {
            name: name.clone(),
            settings: settings.clone(),
            close_pair_efficiency: Estimate::share(&metrics.close_pairs),
            fake_fraction: Estimate::share(&metrics.fakes),
            energy_closure: Estimate::with_error(metrics.closure.value(), metrics.closure.error()),
            half_resolved: Estimate::between(distance, least, most),
            pulls: metrics.pulls.each_ref().map(|pulls| MeanAndSigma::of(pulls.moments).sigma),
            core_pulls: metrics.pulls.each_ref().map(|pulls| pulls.distribution.core()),
            far_pulls: metrics.pulls.each_ref().map(|pulls| Estimate::share(&pulls.far)),
            core_time: (metrics.time_residuals.count() > 0).then(|| metrics.time_residuals.core()),
            whole_face: RegionFigures::new(&metrics.trends.regions[0]),
            inner: RegionFigures::new(&metrics.trends.regions[1]),
            two_photon_mass: masses.as_ref().map(MassFigures::new),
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

impl MeanAndSigma {
    pub(super) fn of(moments: Moments) -> Self {
        Self {
            mean: Estimate::with_error(moments.mean(), moments.mean_error()),
            sigma: Estimate::with_error(moments.sigma(), moments.sigma_error()),
        }
    }
}

impl MatchFigures {
    pub(super) fn new(matches: &MatchMetrics) -> Self {
        let [x, y, r, energy] = matches.residuals.each_ref().map(|residual| MeanAndSigma::of(residual.moments));
        Self { efficiency: Estimate::share(&matches.efficiency), x, y, r, energy }
    }
}
