use std::path::PathBuf;

use crate::{Result, variables};

use super::{Terminal, reading};

/// Describe each shower by its total energy and twelve variables, such as its start, radius and density
#[derive(clap::Args)]
#[command(after_help = "Example:\n  caloscope variables showers.parquet -o variables.csv")]
pub struct Options {
    /// The table to write: .csv, .tsv, .parquet, or .root for a friend tree
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    reading: reading::Options,
}

impl Options {
    pub fn run(self, terminal: &Terminal) -> Result<String> {
        terminal.text(&variables(&self.reading.source(terminal)?, &terminal.target(self.output), terminal.progress)?)
    }
}
