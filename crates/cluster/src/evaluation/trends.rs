//! The plots of what a finder's figures depend on.

use crate::metrics::{Binned, ENERGY_RATIOS, Tally, Trends};
use caloscope_core::{Fraction, Moments, Result};
use caloscope_report::{Axis, Estimate, Plot, Point, Report, Series};

use super::FinderTally;

/// A bin with fewer entries is left out of a plot.
const FEWEST: u64 = 20;

fn shares(binned: &Binned<Fraction>) -> Vec<Point> {
    let filled = binned.iter().filter(|(_, share)| share.total >= FEWEST);
    filled.map(|(x, share)| Point { x, y: Estimate::share(share).in_percent() }).collect()
}

fn plot(finders: &[FinderTally], [x, y]: [Axis; 2], points: impl Fn(&FinderTally) -> Vec<Point>) -> Plot {
    let drawn = finders.iter().map(|finder| (finder, points(finder))).filter(|(_, points)| !points.is_empty());
    let series = drawn.flat_map(|(finder, points)| Series::joined(&finder.name, finder.style, points));
    Plot { title: String::new(), x, y, series: series.collect() }
}

/// A plot without points would be empty axes, so a sentence takes its place.
fn add(report: &mut Report, name: &str, plot: &Plot, caption: &str) -> Result<()> {
    if plot.series.is_empty() {
        report.paragraph(&format!("Too few entries for the plot {name}. {caption}"));
        return Ok(());
    }
    report.plot(name, plot, caption)
}

pub fn efficiency_and_fakes(report: &mut Report, finders: &[FinderTally]) -> Result<()> {
    report.heading("Efficiency and fakes");
    let at_cut = |tally: &Tally| Point {
        x: 100.0 * tally.fakes.value(),
        y: Estimate::share(&tally.one_to_one.efficiency).in_percent(),
    };
    let curve =
        |finder: &FinderTally| finder.cuts.iter().rev().filter(|tally| tally.fakes.passed > 0).map(at_cut).collect();
    let caption =
        "As each finder's cut moves: the score of heatmap, the energy of an autoencoder, and the seed of the others.";
    add(
        report,
        "efficiency-fakes",
        &plot(finders, [Axis::log("Fakes [%]"), Axis::linear("Efficiency [%]")], curve),
        caption,
    )?;
    let quantities = [
        ("energy", Axis::log("Energy [MeV]"), "the energy"),
        ("photons", Axis::linear("Photons in the event"), "the number of photons"),
        ("edge", Axis::whole("Crystals to the nearest edge or hole"), "the distance from the edge"),
    ];
    for (at, (name, x, words)) in quantities.into_iter().enumerate() {
        let found =
            plot(finders, [x.clone(), Axis::linear("Efficiency [%]")], |f| shares(&f.tally.trends.efficiency[at]));
        add(
            report,
            &format!("efficiency-{name}"),
            &found,
            &format!("The share of photons that are found, against {words}."),
        )?;
        let fakes = plot(finders, [x, Axis::linear("Fakes [%]")], |finder| shares(&finder.tally.trends.fakes[at]));
        add(
            report,
            &format!("fakes-{name}"),
            &fakes,
            &format!("The share of clusters that are fakes, against {words}."),
        )?;
    }
    Ok(())
}

pub fn separation(report: &mut Report, finders: &[FinderTally]) -> Result<()> {
    report.heading("Two photons");
    let axes = || [Axis::linear("Distance [mm]"), Axis::linear("Both found [%]").between(0.0, 100.0)];
    let caption = "The probability to find both photons of a pair that has no third within two crystals.";
    add(report, "resolved", &plot(finders, axes(), |finder| shares(&finder.tally.trends.resolved)), caption)?;
    for (at, [low, high]) in ENERGY_RATIOS.into_iter().enumerate() {
        let plot = plot(finders, axes(), |finder| shares(&finder.tally.trends.resolved_by_ratio[at]));
        let caption = format!("The same where the softer photon has from {low} to {high} of the harder one's energy.");
        add(report, &format!("resolved-{}", at + 1), &plot, &caption)?;
    }
    Ok(())
}

pub fn resolution(report: &mut Report, finders: &[FinderTally]) -> Result<()> {
    type Residuals = fn(&Trends) -> &Binned<[Moments; 2]>;
    type Statistic = fn(&Moments) -> Estimate;
    report.heading("Resolution and bias");
    let quantities: [(_, _, Residuals); 2] = [
        ("energy", Axis::log("True energy [MeV]"), |trends| &trends.by_energy),
        ("place", Axis::linear("True x from its crystal's centre [mm]"), |trends| &trends.in_crystal),
    ];
    let statistics: [(_, _, Statistic); 2] = [
        ("resolution", "σ of", |moments| Estimate::with_error(moments.sigma(), moments.sigma_error())),
        ("bias", "Mean", |moments| Estimate::with_error(moments.mean(), moments.mean_error())),
    ];
    for (against, x, residuals) in quantities {
        for (at, (residual, symbol)) in [("x", "Δx [mm]"), ("energy", "ΔE / E")].into_iter().enumerate() {
            for (name, word, statistic) in statistics {
                let points = |finder: &FinderTally| {
                    let filled = residuals(&finder.tally.trends).iter().filter(|(_, bin)| bin[at].count >= FEWEST);
                    filled.map(|(x, bin)| Point { x, y: statistic(&bin[at]) }).collect()
                };
                let plot = plot(finders, [x.clone(), Axis::linear(&format!("{word} {symbol}"))], points);
                let caption = format!("The {name} of {residual}, from true minus reconstructed.");
                add(report, &format!("{name}-{residual}-against-{against}"), &plot, &caption)?;
            }
        }
    }
    Ok(())
}

pub fn calibration(report: &mut Report, finders: &[FinderTally]) -> Result<()> {
    let axes =
        [Axis::linear("Score").between(0.0, 1.0), Axis::linear("Clusters with a photon [%]").between(0.0, 100.0)];
    // The loosest cut has the low scores too.
    let plot =
        plot(finders, axes, |finder| finder.cuts.first().map_or(Vec::new(), |tally| shares(&tally.trends.by_score)));
    if plot.series.is_empty() {
        return Ok(());
    }
    report.heading("Scores");
    add(
        report,
        "calibration",
        &plot,
        "A calibrated score is the probability that its cluster is a photon: the diagonal.",
    )
}
