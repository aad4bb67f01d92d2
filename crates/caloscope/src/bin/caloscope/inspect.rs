use caloscope::inspect::inspect;
use caloscope_core::Result;

use crate::{Terminal, reading};

/// Say what a file holds, and what caloscope takes from it
#[derive(clap::Args)]
#[command(after_help = "Examples:
  caloscope inspect showers.parquet
  caloscope inspect run7.csv --columns energy=Edep --units GeV,cm")]
pub struct Options {
    #[command(flatten)]
    reading: reading::Options,
}

impl Options {
    pub fn run(self, terminal: &Terminal) -> Result<()> {
        terminal.print(&inspect(&self.reading.source()?, terminal)?)
    }
}
