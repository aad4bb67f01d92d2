use std::{num::NonZeroUsize, path::PathBuf};

use crate::{CompareSettings, Result, compare};

use super::{Terminal, device, reading};

/// Hold the showers of a second file against those of a first, and write a report
///
/// It goes by particle and beam energy where both files have them.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  caloscope compare full.parquet fast.parquet -o comparison
  caloscope compare simulation.parquet run7.parquet --model compact -o comparison")]
pub struct Options {
    /// A classifier's network that tries to tell the files apart, beside the boosted trees; may be repeated
    #[arg(long, value_name = "NAME")]
    model: Vec<String>,
    /// The network's passes over its training events, in each of five folds [default: 10]
    #[arg(long, value_name = "N")]
    epochs: Option<NonZeroUsize>,
    /// The folder to write the report in
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Your experiment's label for every plot, such as "CALICE Preliminary"
    #[arg(long, value_name = "TEXT")]
    label: Option<String>,
    #[command(flatten)]
    device: device::Options,
    #[command(flatten)]
    reading: reading::Options,
}

impl Options {
    pub fn run(self, terminal: &Terminal) -> Result<String> {
        let settings =
            CompareSettings { models: self.model, epochs: self.epochs, device: self.device.open()?, label: self.label };
        let source = self.reading.source(terminal)?;
        terminal.text(&compare(&source, &settings, Some(&terminal.target(self.output)), terminal.progress)?)
    }
}
