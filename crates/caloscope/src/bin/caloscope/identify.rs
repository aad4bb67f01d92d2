use std::path::PathBuf;

use caloscope::{
    identify::identify,
    model::{Job, Model},
};
use caloscope_core::Result;

use crate::{Terminal, device, reading};

/// Give each event a class, and the probability of each class
#[derive(clap::Args)]
#[command(after_help = "Example:\n  caloscope identify showers.parquet -o scores.csv")]
pub struct Options {
    /// A classifier that `train` wrote [default: the built-in compact, for ahcal]
    #[arg(long, value_name = "MODEL_FILE")]
    model: Option<PathBuf>,
    /// The table to write: .csv, .tsv or .parquet
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    device: device::Options,
    #[command(flatten)]
    reading: reading::Options,
}

impl Options {
    pub fn run(self, terminal: &Terminal) -> Result<()> {
        let device = self.device.open()?;
        let model =
            self.model.map_or_else(|| Model::built_in(Job::Identify, &device), |path| Model::open(&path, &device))?;
        terminal.print(&identify(&self.reading.source()?, &model, &terminal.target(self.output), terminal)?)
    }
}
