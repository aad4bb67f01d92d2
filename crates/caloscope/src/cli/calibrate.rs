use std::path::PathBuf;

use super::{Terminal, reading};
use crate::{CalibrationSettings, Result, calibrate};

/// Find each channel's MIP and pedestal from muons and noise triggers, and the dead and hot channels
///
/// The files may hold ADC counts. Events that read every channel give the pedestals. Any command then takes the table
/// as --calibration.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  caloscope calibrate muons.parquet -o calibration.csv
  caloscope calibrate muons.root noise.root --detector ahcal --columns energy=Hit_ADC -o calibration.csv")]
pub struct Options {
    /// The table to write: .csv, .tsv, .parquet or .root
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// The folder for the report with its maps [default: calibration-report, for calibration.csv]
    #[arg(long, value_name = "DIR")]
    report: Option<PathBuf>,
    /// A channel with fewer tracks takes the median MIP of its section
    #[arg(long, value_name = "N", default_value_t = CalibrationSettings::MIN_TRACKS)]
    min_tracks: usize,
    /// Your experiment's label for every plot, such as "CALICE Preliminary"
    #[arg(long, value_name = "TEXT")]
    label: Option<String>,
    #[command(flatten)]
    reading: reading::Options,
}

impl Options {
    pub fn run(self, terminal: &Terminal) -> Result<String> {
        let report = self.report.unwrap_or_else(|| {
            let mut name = self.output.with_extension("").into_os_string();
            name.push("-report");
            name.into()
        });
        let settings = CalibrationSettings {
            min_tracks: self.min_tracks,
            report: Some(terminal.target(report)),
            label: self.label,
        };
        let source = self.reading.source(terminal)?;
        terminal.text(&calibrate(&source, &settings, &terminal.target(self.output), terminal.progress)?)
    }
}
