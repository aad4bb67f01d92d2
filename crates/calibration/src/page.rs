//! The report of a calibration.

use caloscope_core::{Histogram, Moments, Result};
use caloscope_report::{Axis, ChannelMap, Estimate, MappedChannel, Plot, Point, Report, Series, Shape};

use crate::{
    Calibrated,
    fit::RANGE,
    section::{ChannelConstants, SectionConstants, Status},
};

const SPECTRUM_BINS: usize = 36;

pub fn report(calibrated: &Calibrated, sections: &[SectionConstants], label: Option<&str>) -> Result<Report> {
    let mut report = Report::new(&format!("Calibration of {}", calibrated.detector), label);
    report.facts(&[
        ("Events", calibrated.events_in_words()),
        ("Made by", format!("caloscope {}", env!("CARGO_PKG_VERSION"))),
    ]);
    for ((constants, summary), number) in sections.iter().zip(&calibrated.sections).zip(1..) {
        report.heading(&summary.name);
        report.facts(&summary.facts());
        add_maps(&mut report, constants, number);
        let caption = format!(
            "The signals of all fitted channels, each over its own MIP and corrected for the track's angle. The curve allows for \
             each channel's threshold. Landau's width is {:.3} MIP, and the Gaussian's {:.3}.",
            summary.landau_width, summary.gauss_width
        );
        let all = Vec::from_iter(constants.fitted());
        report.plot(
            &format!("spectrum-{number}"),
            &spectrum(constants, &all, "All fitted channels".to_owned()),
            &caption,
        )?;
        if let Some(weakest) = constants.fitted().min_by(|a, b| a.mip.value.total_cmp(&b.mip.value)) {
            let [layer, row, column] = constants.section.place(weakest.index);
            let title = format!("Layer {}, row {row}, column {column}", constants.section.first_layer + layer);
            let caption = "The channel with the smallest MIP, whose threshold cuts most deeply into its peak.";
            report.plot(&format!("weakest-{number}"), &spectrum(constants, &[weakest], title), caption)?;
        }
        report.plot(
            &format!("mips-{number}"),
            &mips(constants),
            "The MIPs of the fitted channels, in the files' own numbers.",
        )?;
        report.plot(
            &format!("layers-{number}"),
            &layers(constants),
            "The mean MIP of each layer's fitted channels.",
        )?;
    }
    Ok(report)
}

fn add_maps(report: &mut Report, constants: &SectionConstants, number: usize) {
    type Quantity = fn(&ChannelConstants) -> Option<f64>;
    let maps: [(&str, &str, Quantity, &str); 4] = [
        (
            "mip",
            "MIP",
            |own| (own.status == Status::Fitted).then_some(own.mip.value),
            "The MIP of each fitted channel.",
        ),
        (
            "tracks",
            "Tracks",
            |own| (own.tracks > 0).then_some(own.tracks.into()),
            "How many tracks lit each channel alone.",
        ),
        (
            "pedestal",
            "Pedestal",
            |own| own.pedestal.filter(|own| own.noise.is_some()).map(|own| own.level),
            "Each channel's pedestal.",
        ),
        ("noise", "Noise", |own| own.pedestal?.noise, "The standard deviation of each channel's pedestal."),
    ];
    for (name, quantity, value, caption) in maps {
        let mapped = |channel: &ChannelConstants| match channel.status {
            Status::Dead => Some((channel.index, MappedChannel::Dead)),
            Status::Hot => Some((channel.index, MappedChannel::Hot)),
            _ => Some((channel.index, MappedChannel::Value(value(channel)?))),
        };
        if constants.channels.iter().any(|channel| value(channel).is_some()) {
            let map = ChannelMap {
                section: constants.section,
                quantity,
                channels: constants.channels.iter().filter_map(mapped).collect(),
            };
            let caption = format!("{caption} Each panel is a layer, with x to the right and y upwards.");
            report.picture(&format!("{name}-map-{number}"), map.svg(), &caption);
        }
    }
}

fn spectrum(constants: &SectionConstants, channels: &[&ChannelConstants], title: String) -> Plot {
    let bins = if channels.len() > 1 { SPECTRUM_BINS } else { SPECTRUM_BINS / 2 };
    let width = (RANGE[1] - RANGE[0]) / bins as f64;
    let edge = |bin: usize| RANGE[0] + bin as f64 * width;
    let mut seen = vec![0.0_f64; bins];
    let mut expected = vec![0.0; bins];
    for channel in channels {
        let entries = Vec::from_iter(channel.signals.entries(channel.mip.value));
        entries.iter().for_each(|entry| seen[(((entry.value - RANGE[0]) / width) as usize).min(bins - 1)] += 1.0);
        // The threshold moves a little with each track's angle, and the curve takes its mean.
        let low = entries.iter().map(|entry| entry.range[0]).sum::<f64>() / entries.len().max(1) as f64;
        let scale = entries.len() as f64 / constants.spectrum.share([low, RANGE[1]]);
        for (bin, expected) in expected.iter_mut().enumerate() {
            *expected += scale * constants.spectrum.share([edge(bin).max(low), edge(bin + 1).max(low)]);
        }
    }
    let total: f64 = seen.iter().sum();
    let series = |name: &str, style, shape, estimate: &dyn Fn(usize) -> Estimate| {
        let points = (0..bins).map(|bin| Point { x: edge(bin) + width / 2.0, y: estimate(bin) }).collect();
        Series { name: name.to_owned(), style, shape, points }
    };
    let series = vec![
        series("tracks", Series::DATA_STYLE, Shape::Markers, &|bin| {
            Estimate::with_error(seen[bin] / total, seen[bin].sqrt() / total)
        }),
        series("Landau-Gauss fit", Series::SIMULATION_STYLE, Shape::Curve, &|bin| {
            Estimate::exactly(expected[bin] / total)
        }),
    ];
    Plot {
        title,
        x: Axis::linear("Signal [MIP]").between(0.0, RANGE[1]),
        y: Axis::linear("Fraction of signals per bin"),
        series,
    }
}

fn mips(constants: &SectionConstants) -> Plot {
    let (middle, reach) = (constants.typical.value, 4.0 * constants.typical.error);
    let mut histogram = Histogram::new(32, middle - reach, middle + reach);
    constants.fitted().for_each(|channel| histogram.fill(channel.mip.value, 1.0));
    let series = vec![Series::histogram("fitted channels", Series::SIMULATION_STYLE, &histogram)];
    Plot { title: String::new(), x: Axis::linear("MIP"), y: Axis::linear("Fraction of channels per bin"), series }
}

fn layers(constants: &SectionConstants) -> Plot {
    let section = constants.section;
    let fitted = Vec::from_iter(constants.fitted());
    let layer_of = |channel: &ChannelConstants| section.first_layer + section.place(channel.index)[0];
    let point = |layer: &[&ChannelConstants]| {
        let mut moments = Moments::default();
        layer.iter().for_each(|channel| moments.add(channel.mip.value));
        Point {
            x: layer_of(layer[0]) as f64,
            y: Estimate::with_error(moments.mean(), moments.sigma() / (layer.len() as f64).sqrt()),
        }
    };
    let points = fitted.chunk_by(|a, b| layer_of(a) == layer_of(b)).map(point).collect();
    let series =
        vec![Series { name: "fitted channels".to_owned(), style: Series::DATA_STYLE, shape: Shape::Markers, points }];
    Plot { title: String::new(), x: Axis::whole("Layer"), y: Axis::linear("Mean MIP"), series }
}
