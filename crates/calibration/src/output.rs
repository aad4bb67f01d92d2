//! The table of constants, and the summary of a calibration.

use std::{fmt, path::PathBuf};

use caloscope_core::{Detector, Place, Result};
use caloscope_dataset::median;
use caloscope_io::{Output, TableWriter, Target, Value};
use serde::Serialize;

use crate::{
    pedestals::Pedestals,
    raw::RawRun,
    section::{SectionConstants, Status},
    tally::Tally,
};

#[derive(Debug, Serialize)]
pub struct Calibrated {
    pub output: String,
    /// The report's page, if it was written.
    pub report: Option<String>,
    /// The report as HTML, with all its plots.
    #[serde(skip)]
    pub page: String,
    pub detector: String,
    pub events: u64,
    /// How many of the events have a track through the detector.
    pub tracks: u64,
    /// How many gave the pedestals.
    pub noise_triggers: usize,
    pub sections: Vec<SectionSummary>,
}

/// Signals are in the files' own numbers.
#[derive(Debug, Serialize)]
pub struct SectionSummary {
    pub name: String,
    pub channels: usize,
    pub fitted: usize,
    /// These two kinds take the median MIP.
    pub few_tracks: usize,
    pub poor_fits: usize,
    /// Each is `[layer, row, column]`.
    pub dead: Vec<Place>,
    pub hot: Vec<Place>,
    /// The median of the fitted channels.
    pub mip: f64,
    /// Their standard deviation, as a share of that.
    pub spread: f64,
    /// The median of their relative errors.
    pub error: f64,
    /// The spectrum's widths, as shares of the MIP.
    pub landau_width: f64,
    pub gauss_width: f64,
    /// The medians of all channels, where they are known.
    pub pedestal: Option<f64>,
    pub noise: Option<f64>,
}

impl Calibrated {
    pub(crate) fn new(run: &RawRun, tally: &Tally, pedestals: &Pedestals, sections: &[SectionConstants]) -> Self {
        Self {
            output: String::new(),
            report: None,
            page: String::new(),
            detector: run.detector.name().to_owned(),
            events: tally.events,
            tracks: tally.tracks,
            noise_triggers: pedestals.triggers,
            sections: sections.iter().map(|constants| SectionSummary::new(constants, &run.detector)).collect(),
        }
    }

    pub(crate) fn events_in_words(&self) -> String {
        let Self { events, tracks, noise_triggers, .. } = self;
        format!("{events}, of which {tracks} have a track, and {noise_triggers} noise triggers give the pedestals")
    }
}

impl SectionSummary {
    fn new(constants: &SectionConstants, detector: &Detector) -> Self {
        let with = |status: Status| constants.channels.iter().filter(move |channel| channel.status == status);
        let places = |status| with(status).map(|channel| detector.place(channel.index)).collect();
        let pedestals = || constants.channels.iter().filter_map(|channel| channel.pedestal);
        Self {
            name: if detector.sections().len() > 1 { &constants.section.name } else { detector.name() }.to_owned(),
            channels: constants.channels.len(),
            fitted: with(Status::Fitted).count(),
            few_tracks: with(Status::FewTracks).count(),
            poor_fits: with(Status::PoorFit).count(),
            dead: places(Status::Dead),
            hot: places(Status::Hot),
            mip: constants.typical.value,
            spread: constants.typical.error / constants.typical.value,
            error: median(constants.fitted().map(|channel| channel.mip.error / channel.mip.value)).unwrap_or(f64::NAN),
            landau_width: constants.spectrum.widths.landau,
            gauss_width: constants.spectrum.widths.gauss,
            pedestal: median(pedestals().map(|pedestal| pedestal.level)),
            noise: median(pedestals().filter_map(|pedestal| pedestal.noise)),
        }
    }

    /// Each fact after its name.
    pub(crate) fn facts(&self) -> [(&'static str, String); 4] {
        let Self { channels, fitted, few_tracks, poor_fits, .. } = self;
        let [spread, error] = [self.spread, self.error].map(|share| 100.0 * share);
        let noise = self.noise.map(|noise| format!(", with a noise of {}", rounded(noise))).unwrap_or_default();
        let pedestal = match self.pedestal {
            Some(level) => format!("{} in the median channel{noise}", rounded(level)),
            None => "none: no event reads every channel, so they are taken to be subtracted".to_owned(),
        };
        [
            ("Channels", format!("{fitted} of {channels} fitted, {} dead and {} hot", self.dead.len(), self.hot.len())),
            (
                "Not fitted",
                format!("{few_tracks} with too few tracks and {poor_fits} with a poor fit take the median MIP"),
            ),
            (
                "MIP",
                format!(
                    "{} in the median channel, with a spread of {spread:.1}% and a typical error of {error:.1}%",
                    rounded(self.mip)
                ),
            ),
            ("Pedestal", pedestal),
        ]
    }
}

/// To four digits.
fn rounded(value: f64) -> String {
    let decimals = (3.0 - value.abs().log10().floor()).clamp(0.0, 8.0) as usize;
    format!("{value:.decimals$}")
}

impl fmt::Display for Calibrated {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "Events        {}", self.events_in_words())?;
        for section in &self.sections {
            if self.sections.len() > 1 {
                writeln!(f, "\nSection       {}", section.name)?;
            }
            section.facts().iter().try_for_each(|(name, fact)| writeln!(f, "{name:<14}{fact}"))?;
        }
        writeln!(f, "\nWrote {}", self.output)?;
        self.report.iter().try_for_each(|report| writeln!(f, "The report is {report}"))
    }
}

/// Refuses a target that cannot hold a table now, and not after the work.
pub fn open_table(target: &Target, inputs: &[PathBuf]) -> Result<Output> {
    TableWriter::create(target.file(inputs)?, &[])?;
    target.file(inputs)
}

pub fn write_table(output: Output, detector: &Detector, sections: &[SectionConstants]) -> Result<()> {
    let channels = || sections.iter().flat_map(|section| &section.channels);
    let has_pedestals = channels().any(|channel| channel.pedestal.is_some());
    let mut columns = vec!["layer", "row", "column", "x", "y", "z", "mip", "mip_error"];
    columns.extend(has_pedestals.then_some(["pedestal", "noise"]).into_iter().flatten());
    columns.extend(["tracks", "status"]);
    let mut table = TableWriter::create(output, &Vec::from_iter(columns.into_iter().map(str::to_owned)))?;
    for channel in channels() {
        let place = detector.place(channel.index).map(|at| Value::Integer(at as i64));
        let pedestal = channel.pedestal.map(|pedestal| [pedestal.level, pedestal.noise.unwrap_or(f64::NAN)]);
        let numbers = detector.centre(channel.index).into_iter().chain([channel.mip.value, channel.mip.error]);
        let numbers = numbers.chain(pedestal.into_iter().flatten()).map(|number| Value::Float(number as f32));
        let rest = [Value::Integer(channel.tracks.into()), Value::Text(channel.status.name())];
        table.row(&Vec::from_iter(place.into_iter().chain(numbers).chain(rest)))?;
    }
    table.finish()
}
