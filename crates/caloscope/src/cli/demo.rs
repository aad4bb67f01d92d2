use std::path::PathBuf;

use crate::demo::demo;
use caloscope_core::Result;

use super::Terminal;

/// Try both jobs on bundled Geant4 showers, in a few seconds
#[derive(clap::Args)]
#[command(after_help = "Example:\n  caloscope demo -o first-look")]
pub struct Options {
    /// The folder to write the events, the model, the reports and the displays in
    #[arg(short, long, default_value = "caloscope-demo", value_name = "DIR")]
    output: PathBuf,
}

impl Options {
    pub fn run(self, terminal: &Terminal) -> Result<String> {
        terminal.text(&demo(&terminal.target(self.output), terminal.progress)?)
    }
}
