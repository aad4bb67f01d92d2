//! The report of a comparison.

use caloscope_core::{Geometry, Result};
use caloscope_report::{Axis, Plot, Point, Report, Series, Shape};
use caloscope_shower::VARIABLES;

use super::{Comparison, SIDES, estimate};
use crate::comparison::{Distribution, EventQuantities, Group};

pub fn report(
    comparison: &Comparison,
    groups: &[Group],
    quantities: &EventQuantities,
    label: Option<&str>,
) -> Result<Report> {
    let mut report = Report::new(&format!("Two samples of showers in {}", comparison.detector), label);
    let files = SIDES.into_iter().zip(&comparison.files);
    let files = files.map(|(side, compared)| (side, format!("{}. {}.", compared.file.in_words(), compared.counts())));
    report.facts(&files.chain([("Made by", format!("caloscope {}", env!("CARGO_PKG_VERSION")))]).collect::<Vec<_>>());
    report.heading("Results");
    let caption = "B's difference from A, as a share of A. The AUC is the probability that a classifier ranks two events that \
        it has not seen, one from each file, the right way round: 0.5 if the files are alike, and 1 if it can always \
        tell them apart. bdt is boosted trees on the shower variables and the total energy.";
    report.table("differences", &comparison.differences(), caption)?;
    let caption = "Each file's own figures. A width is a standard deviation. Within a range of beam energies, B is \
        weighted to A's spectrum.";
    report.table("values", &comparison.values(), caption)?;

    let names = [0, 1].map(|side| format!("{}: {}", SIDES[side], comparison.files[side].file.name()));
    let is_simulated = comparison.files.each_ref().map(|compared| compared.file.origin.is_some());
    for (group, number) in groups.iter().zip(1..) {
        report.heading(&group.name);
        for distribution in group.distributions(quantities) {
            let (plot, caption) = plot(&group.name, &names, is_simulated, quantities.geometry(), &distribution);
            report.plot_with_ratio(&format!("{}-{number}", distribution.name), &plot, &caption)?;
        }
    }
    Ok(report)
}

fn plot(
    title: &str,
    names: &[String; 2],
    is_simulated: [bool; 2],
    geometry: &Geometry,
    Distribution { name, bins, sides }: &Distribution,
) -> (Plot, String) {
    let shares = Axis::linear("Fraction of events per bin");
    let (x, y, caption) = match *name {
        "hit_energy" => ("Hit energy [MeV]", Axis::log("Hits per event and bin"), "The spectrum of the hits."),
        "hit_time" => ("Hit time [ns]", Axis::log("Pulses per event and bin"), "The times of the pulses."),
        "longitudinal" if geometry.detector().is_none() => (
            "Depth [mm]",
            Axis::log("Energy per event [MeV]"),
            "The longitudinal profile along each event's own axis, from its first hit.",
        ),
        "longitudinal" => ("Layer", Axis::log("Energy per event [MeV]"), "The longitudinal profile."),
        "radial" => (
            "Distance from the axis [mm]",
            Axis::log("Energy per event [MeV]"),
            "The radial profile around each event's centre of gravity, or in one layer its highest cell.",
        ),
        "energy" => ("Total energy [MeV]", shares, "The sum of all hits, each times the weight of its section."),
        "mean_depth" => (
            if geometry.detector().is_some() { "Mean depth [layers]" } else { "Mean depth [mm]" },
            shares,
            "The hits' depth, weighted by energy.",
        ),
        "mean_radius" => {
            ("Mean radius [mm]", shares, "The hits' distance from their centre of gravity, weighted by energy.")
        }
        "highest_cell" => ("Highest cell [MeV]", shares, "The energy of the highest cell."),
        name => {
            let variable = VARIABLES.iter().find(|variable| variable.name == name);
            (
                variable.map_or(name, |variable| variable.label_in(geometry)),
                shares,
                variable.map_or("", |variable| variable.definition),
            )
        }
    };
    let series = [0, 1].map(|side| {
        let point = |(bin, &mean)| Point { x: bins.at(bin as f64 + 0.5), y: estimate(mean) };
        let points = sides[side].iter().enumerate().map(point).collect();
        // As is usual, simulation is a histogram and data are points.
        let shape = if is_simulated[side] { Shape::Steps(bins.width) } else { Shape::Markers };
        let style = match is_simulated {
            [true, false] => [Series::SIMULATION_STYLE, Series::DATA_STYLE][side],
            [false, true] => [Series::DATA_STYLE, Series::SIMULATION_STYLE][side],
            _ => side,
        };
        Series { name: names[side].clone(), style, shape, points }
    });
    (
        Plot { title: title.to_owned(), x: bins.axis(x), y, series: series.into() },
        format!("{caption} The lower panel is B over A, and its band is the error of A."),
    )
}
