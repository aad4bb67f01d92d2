//! The inner region beside the whole face, and the core resolution in each.

use caloscope_core::Result;
use caloscope_report::{Axis, Estimate, Plot, Point, Report, Series, Shape};
use caloscope_task::evaluate::{ResolutionFit, side_by_side};
use serde::Serialize;

use super::{FinderResult, MeanAndSigma};
use crate::metrics::{INNER_DISTANCE, Region, Responses};

/// An energy with fewer clusters has no resolution.
const MIN_CLUSTERS: u64 = 50;

#[derive(Clone, Debug, Serialize)]
pub struct RegionFigures {
    pub efficiency: Estimate,
    pub fake_fraction: Estimate,
    /// True minus reconstructed, in mm and MeV.
    pub x: MeanAndSigma,
    pub energy: MeanAndSigma,
    /// By rising energy.
    pub resolutions: Vec<CoreResolution>,
    pub resolution_fit: Option<ResolutionFit>,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct CoreResolution {
    /// The mean of its bin, in MeV.
    pub energy: f64,
    /// The median of reconstructed over true energy.
    pub response: f64,
    /// σ/E: half the width of the central 68% of that ratio, over its median.
    pub core: Estimate,
}

impl RegionFigures {
    pub(super) fn new(region: &Region) -> Self {
        let resolution = |Responses { energies, deviations }: &Responses| {
            let response = 1.0 + deviations.quantile(0.5);
            let Estimate { value, low, high, .. } = deviations.core();
            let [value, low, high] = [value, low, high].map(|width| width.unwrap_or(f64::NAN) / response);
            CoreResolution { energy: energies.mean(), response, core: Estimate::between(value, low, high) }
        };
        let filled = region.responses.iter().map(|(_, bin)| bin).filter(|bin| bin.energies.count >= MIN_CLUSTERS);
        let resolutions: Vec<_> = filled.map(resolution).collect();
        Self {
            efficiency: Estimate::share(&region.efficiency),
            fake_fraction: Estimate::share(&region.fakes),
            x: MeanAndSigma::of(region.residuals[0]),
            energy: MeanAndSigma::of(region.residuals[1]),
            resolution_fit: ResolutionFit::of(resolutions.iter().map(|point| (point.energy, point.core))),
            resolutions,
        }
    }

    fn quantities(&self) -> Vec<(String, Estimate)> {
        let term = |of: fn(&ResolutionFit) -> Estimate| self.resolution_fit.as_ref().map(of).unwrap_or_default();
        let quantities = [
            ("Efficiency [%]", self.efficiency.in_percent()),
            ("Fakes [%]", self.fake_fraction.in_percent()),
            ("σ(Δx) [mm]", self.x.sigma),
            ("σ(ΔE) [MeV]", self.energy.sigma),
            ("a [%]", term(|fit| fit.stochastic.in_percent())),
            ("b [%]", term(|fit| fit.constant.in_percent())),
            ("c [% GeV]", term(|fit| fit.noise.in_percent())),
        ];
        quantities.map(|(name, value)| (name.to_owned(), value)).into()
    }

    fn series(&self, name: &str, style: usize) -> Vec<Series> {
        let series = |shape, points| Series { name: name.to_owned(), style, shape, points };
        let curve = self.resolution_fit.as_ref().map(|fit| {
            let ends = [0, self.resolutions.len() - 1].map(|at| self.resolutions[at].energy);
            series(
                Shape::Curve,
                fit.curve(ends).map(|(x, core)| Point { x, y: Estimate::exactly(100.0 * core) }).collect(),
            )
        });
        let points = self.resolutions.iter().map(|point| Point { x: point.energy, y: point.core.in_percent() });
        curve.into_iter().chain([series(Shape::Markers, points.collect())]).collect()
    }
}

/// Each finder comes with its style.
pub fn add_regions(report: &mut Report, finders: &[(&FinderResult, usize)]) -> Result<()> {
    report.heading("The inner region and the core resolution");
    let columns: Vec<_> = finders
        .iter()
        .flat_map(|(finder, _)| {
            [("whole face", &finder.whole_face), ("inner", &finder.inner)]
                .map(|(region, figures)| (format!("{}, {region}", finder.name), figures))
        })
        .collect();
    let caption = format!(
        "The inner region has at least {INNER_DISTANCE} crystals between it and any edge or hole. The core resolution is \
         fitted by σ/E = a/√E ⊕ b ⊕ c/E, with E in GeV."
    );
    report.table(
        "regions",
        &side_by_side(columns.iter().map(|(name, figures)| (name.as_str(), figures.quantities()))),
        &caption,
    )?;
    for (region, (name, title)) in
        [("core-resolution", "Whole face"), ("core-resolution-inner", "Inner region")].into_iter().enumerate()
    {
        let series = finders
            .iter()
            .flat_map(|(finder, style)| [&finder.whole_face, &finder.inner][region].series(&finder.name, *style));
        let plot = Plot {
            title: title.to_owned(),
            x: Axis::log("True energy [MeV]"),
            y: Axis::linear("Core resolution σ/E [%]"),
            series: series.collect(),
        };
        let caption = "Half the width of the central 68% of reconstructed over true energy, over its median. The lines are the fits.";
        report.plot(name, &plot, caption)?;
    }
    Ok(())
}
