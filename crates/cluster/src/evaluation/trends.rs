//! The plots of what a finder's figures depend on.

use crate::metrics::{Binned, ENERGY_RATIOS, FinderMetrics, Trends};
use caloscope_core::{Fraction, Moments, Result};
use caloscope_report::{Axis, Estimate, Plot, Point, Report, Series};

use super::EntryMetrics;

/// A bin with fewer entries is left out of a plot.
const MIN_ENTRIES: u64 = 20;

fn percentages(binned: &Binned<Fraction>) -> Vec<Point> {
    let filled = binned.iter().filter(|(_, share)| share.total >= MIN_ENTRIES);
    filled.map(|(x, share)| Point { x, y: Estimate::share(share).in_percent() }).collect()
}

/// A plot with the `points` of each finder.
fn plot(finders: &[EntryMetrics], x: Axis, y: Axis, points: impl Fn(&EntryMetrics) -> Vec<Point>) -> Plot {
    let series = finders.iter().flat_map(|finder| Series::joined(&finder.name, finder.style, points(finder)));
    Plot { title: String::new(), x, y, series: series.collect() }
}

pub fn add_efficiency_and_fakes(report: &mut Report, finders: &[EntryMetrics]) -> Result<()> {
    let efficiency_axis = || Axis::percent("Photon efficiency [%]");
    report.heading("Efficiency and fakes");
    let at_cut = |metrics: &FinderMetrics| Point {
        x: 100.0 * metrics.fakes.value(),
        y: Estimate::share(&metrics.one_to_one.efficiency).in_percent(),
    };
    let curve = |finder: &EntryMetrics| {
        finder.cuts.iter().rev().filter(|metrics| metrics.fakes.passed > 0).map(at_cut).collect()
    };
    let caption =
        "As each finder's cut moves: the score of heatmap, the energy of an autoencoder, and the seed of the others.";
    report.plot("efficiency-fakes", &plot(finders, Axis::log("Fakes [%]"), efficiency_axis(), curve), caption)?;
    // They are in the order of a `Dependence`.
    let quantities = [
        ("energy", Axis::log("Energy [MeV]"), "their energy"),
        ("photons", Axis::linear("Photons in the event"), "the number of photons"),
        ("edge", Axis::whole("Crystals to the nearest edge or hole"), "the distance from the edge"),
    ];
    for (index, (name, x, words)) in quantities.into_iter().enumerate() {
        let efficiency =
            plot(finders, x.clone(), efficiency_axis(), |finder| percentages(&finder.metrics.trends.efficiency[index]));
        let caption = format!("The fraction of photons that are found, against {words}.");
        report.plot(&format!("efficiency-{name}"), &efficiency, &caption)?;
        let fakes = plot(finders, x, Axis::percent("Fake clusters [%]"), |finder| {
            percentages(&finder.metrics.trends.fakes[index])
        });
        let caption = format!("The fraction of clusters that have no photon, against {words}.");
        report.plot(&format!("fakes-{name}"), &fakes, &caption)?;
    }
    Ok(())
}

pub fn add_separation(report: &mut Report, finders: &[EntryMetrics]) -> Result<()> {
    report.heading("Two photons");
    let x = Axis::linear("Distance [mm]");
    let y = Axis::percent("Probability to find both photons [%]").between(0.0, 104.0);
    let caption = "The probability to find both photons of a pair that has no third within two crystals.";
    report.plot(
        "resolved",
        &plot(finders, x.clone(), y.clone(), |finder| percentages(&finder.metrics.trends.resolved)),
        caption,
    )?;
    for (index, [low, high]) in ENERGY_RATIOS.into_iter().enumerate() {
        let mut plot =
            plot(finders, x.clone(), y.clone(), |finder| percentages(&finder.metrics.trends.resolved_by_ratio[index]));
        if !plot.is_empty() {
            plot.title = format!("Energy ratio from {low} to {high}");
            let caption =
                format!("The same where the softer photon has from {low} to {high} of the harder one's energy.");
            report.plot(&format!("resolved-{}", index + 1), &plot, &caption)?;
        }
    }
    Ok(())
}

pub fn add_resolution(report: &mut Report, finders: &[EntryMetrics]) -> Result<()> {
    report.heading("Resolution and bias");
    add_residual_trends(report, finders, "energy", &Axis::log("True energy [MeV]"), |trends| &trends.by_energy)?;
    let place = Axis::linear("True x from its crystal's centre [mm]");
    add_residual_trends(report, finders, "place", &place, |trends| &trends.in_crystal)
}

/// Plots the width and the mean of Δx and of ΔE / E. `against` ends the names of the files.
fn add_residual_trends(
    report: &mut Report,
    finders: &[EntryMetrics],
    against: &str,
    x: &Axis,
    residuals: fn(&Trends) -> &Binned<[Moments; 2]>,
) -> Result<()> {
    let sigma: fn(&Moments) -> Estimate = |moments| Estimate::with_error(moments.sigma(), moments.sigma_error());
    let mean: fn(&Moments) -> Estimate = |moments| Estimate::with_error(moments.mean(), moments.mean_error());
    let labels = [
        ("x", "Position resolution σ(Δx) [mm]", "Position bias, mean Δx [mm]"),
        ("energy", "Energy resolution σ(ΔE / E)", "Energy bias, mean ΔE / E"),
    ];
    for (index, (residual, sigma_label, mean_label)) in labels.into_iter().enumerate() {
        for (name, label, statistic) in [("resolution", sigma_label, sigma), ("bias", mean_label, mean)] {
            let points = |finder: &EntryMetrics| {
                let filled =
                    residuals(&finder.metrics.trends).iter().filter(|(_, bin)| bin[index].count >= MIN_ENTRIES);
                filled.map(|(x, bin)| Point { x, y: statistic(&bin[index]) }).collect()
            };
            let plot = plot(finders, x.clone(), Axis::linear(label), points);
            let caption = format!("The {name} of {residual}, from true minus reconstructed.");
            report.plot(&format!("{name}-{residual}-against-{against}"), &plot, &caption)?;
        }
    }
    Ok(())
}

/// Adds nothing unless a finder gives scores.
pub fn add_calibration(report: &mut Report, finders: &[EntryMetrics]) -> Result<()> {
    let x = Axis::linear("Score").between(0.0, 1.0);
    let y = Axis::percent("Clusters with a photon [%]").between(0.0, 104.0);
    // The loosest cut has the low scores too.
    let mut plot = plot(finders, x, y, |finder| {
        finder.cuts.first().map_or(Vec::new(), |metrics| percentages(&metrics.trends.by_score))
    });
    plot.series.retain(|series| !series.points.is_empty());
    if plot.is_empty() {
        return Ok(());
    }
    plot.series.push(Series { style: finders.len(), ..Series::perfect_calibration() });
    report.heading("Scores");
    report.plot(
        "calibration",
        &plot,
        "A calibrated score is the probability that its cluster is a photon: the diagonal.",
    )
}
