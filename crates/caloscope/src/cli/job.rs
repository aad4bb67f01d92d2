use std::path::PathBuf;

use crate::{Result, run_job};

use super::{Terminal, device};

/// Run one job of a study, whose inputs are done
#[derive(clap::Args)]
#[command(after_help = "Example:
  caloscope study mine.toml -o mine --prepare
  caloscope job mine/jobs/simulate-5f0c3e1a9b27d864")]
pub struct Options {
    /// The job's folder
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    #[command(flatten)]
    device: device::Options,
}

impl Options {
    pub fn run(self, terminal: &Terminal) -> Result<String> {
        terminal.text(&run_job(&self.folder, &self.device.open()?, terminal.progress)?)
    }
}
