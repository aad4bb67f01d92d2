//! The mass of the events with two clusters, where the source has a target.

use caloscope_core::{Detector, Length, Origin, Result};
use caloscope_report::{Axis, Estimate, Plot, Report, Series};
use serde::Serialize;

use super::EntryMetrics;
use crate::metrics::PairMasses;

const BINS: usize = 100;
/// The plot reaches to so many times the peak.
const PLOT_REACH: f64 = 1.5;

/// In MeV.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct MassFigures {
    /// The events with exactly two clusters.
    pub events: u64,
    pub peak: Estimate,
    pub width: Estimate,
}

impl MassFigures {
    pub(super) fn new(masses: &PairMasses) -> Self {
        let peak = masses.peak();
        Self {
            events: masses.count() as u64,
            peak: peak.map(|peak| Estimate::with_error(peak.mass, peak.error)).unwrap_or_default(),
            width: peak.map(|peak| Estimate::with_error(peak.width, peak.error)).unwrap_or_default(),
        }
    }
}

/// In mm: the one that the files were simulated with, or else the detector's own. Files that differ in it have none.
pub fn target_distance(detector: &Detector, origins: &[Option<Origin>]) -> Option<f64> {
    let own = detector.beam().target_distance.or_else(|| detector.pileup()?.target_distance);
    let of_file = |origin: &Option<Origin>| {
        let stated = origin.as_ref().and_then(|origin| origin.request.split_once("target_distance="));
        stated
            .and_then(|(_, rest)| rest.split([',', ')']).next()?.parse::<Length>().ok())
            .or(own)
            .map(|distance| distance.0)
    };
    let first = origins.first().map_or(own.map(|distance| distance.0), of_file);
    first.filter(|_| origins.iter().all(|origin| of_file(origin) == first))
}

/// Adds nothing unless a finder has a peak.
pub fn add_mass(report: &mut Report, finders: &[EntryMetrics]) -> Result<()> {
    let with_masses = || finders.iter().filter_map(|finder| Some((finder, finder.masses.as_ref()?)));
    let Some(peak) = with_masses().filter_map(|(_, masses)| Some(masses.peak()?.mass)).reduce(f64::max) else {
        return Ok(());
    };
    // One digit, so that the bins have round edges.
    let decade = 10_f64.powf((PLOT_REACH * peak).log10().floor());
    let highest = (PLOT_REACH * peak / decade).round().max(2.0) * decade;
    let series = with_masses()
        .filter(|(_, masses)| masses.count() > 0.0)
        .map(|(finder, masses)| Series::histogram(&finder.name, finder.style, &masses.histogram(BINS, highest)));
    let plot = Plot {
        title: "Events with two clusters".to_owned(),
        x: Axis::linear("Two-photon mass [MeV]").between(0.0, highest),
        y: Axis::linear(&format!("Fraction of events / {} MeV", (highest / BINS as f64) as f32)),
        series: series.collect(),
    };
    report.heading("Two-photon mass");
    report.plot(
        "mass",
        &plot,
        "The two clusters are taken as photons from the target. No energy is calibrated on the peak.",
    )
}
