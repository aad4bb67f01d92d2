//! The report of a comparison.

use caloscope_core::Result;
use caloscope_pid::{
    Bins, Scale,
    comparison::{Distribution, Group, Quantities},
};
use caloscope_report::{Axis, Plot, Point, Report, Series, Shape};

use super::{Comparison, SIDES, estimate};

pub fn report(comparison: &Comparison, groups: &[Group], quantities: &Quantities) -> Result<Report> {
    let mut report = Report::new(&format!("Two samples of showers in {}", comparison.detector));
    let files = SIDES.into_iter().zip(&comparison.files);
    let files = files.map(|(side, compared)| (side, format!("{}. {}.", compared.file.in_words(), compared.counts())));
    report.facts(&files.chain([("Made by", format!("caloscope {}", env!("CARGO_PKG_VERSION")))]).collect::<Vec<_>>());
    report.heading("Results");
    let caption = "B's difference from A, as a share of A. The AUC is the chance that a classifier ranks two events that \
        it has not seen, one from each file, the right way round: 0.5 if the files are alike, and 1 if it can always \
        tell them apart. bdt is boosted trees on the shower variables and the total energy.";
    report.table("differences", &comparison.differences(), caption)?;
    let caption = "Each file's own figures. A width is a standard deviation. Within a range of beam energies, B is \
        weighted to A's spectrum.";
    report.table("values", &comparison.values(), caption)?;

    let names = [0, 1].map(|side| format!("{}: {}", SIDES[side], comparison.files[side].file.name()));
    for (group, number) in groups.iter().zip(1..) {
        report.heading(&group.name);
        for distribution in group.distributions(quantities) {
            let (plot, caption) = plot(&group.name, &names, &distribution);
            report.plot_with_ratio(&format!("{}-{number}", distribution.name), &plot, caption)?;
        }
    }
    Ok(report)
}

fn plot(title: &str, names: &[String; 2], Distribution { name, bins, sides }: &Distribution) -> (Plot, &'static str) {
    let shares = Axis::linear("Share of events");
    let (x, y, caption) = match *name {
        "hit_energy" => ("Hit energy [MeV]", Axis::log("Hits an event"), "The spectrum of the hits, and B over A."),
        "longitudinal" => ("Layer", Axis::log("Energy an event [MeV]"), "The longitudinal profile, and B over A."),
        "radial" => (
            "Distance from the axis [mm]",
            Axis::log("Energy an event [MeV]"),
            "The radial profile around each event's centre of gravity, or in one layer its highest cell; and B over A.",
        ),
        "energy" => ("Total energy [MeV]", shares, "The sum of all hits, and B over A."),
        "highest_cell" => ("Highest cell [MeV]", shares, "The energy of the highest cell, and B over A."),
        variable => (variable, shares, "A shower variable, and B over A."),
    };
    let series = [0, 1].map(|side| {
        let point = |(bin, &mean)| Point { x: bins.at(bin as f64 + 0.5), y: estimate(mean) };
        let points = sides[side].iter().enumerate().map(point).collect();
        Series { name: names[side].clone(), style: side, shape: Shape::Steps(bins.width), points }
    });
    (Plot { title: title.to_owned(), x: axis(x, bins), y, series: series.into() }, caption)
}

/// One that spans the bins.
pub fn axis(label: &str, bins: &Bins) -> Axis {
    let axis = match bins.scale {
        Scale::Linear => Axis::linear(label),
        Scale::Whole => Axis::whole(label),
        Scale::Log => Axis::log(label),
    };
    axis.between(bins.at(0.0), bins.at(bins.count as f64))
}
