use std::path::PathBuf;

use caloscope::convert::convert;
use caloscope_core::Result;

use crate::{Terminal, reading};

/// Write events in another format, in MeV and mm
#[derive(clap::Args)]
#[command(after_help = "Examples:
  caloscope convert run7.csv --units GeV,cm -o run7.parquet
  caloscope convert crystals.npz --detector bgo --truth photons.csv -o crystals.parquet")]
pub struct Options {
    /// The file to write: .parquet, .csv, .tsv, .npz or .npy
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    reading: reading::Options,
}

impl Options {
    pub fn run(self, terminal: &Terminal) -> Result<()> {
        terminal.print(&convert(&self.reading.source()?, &terminal.target(self.output), terminal)?)
    }
}
