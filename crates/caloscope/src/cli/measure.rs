use std::path::PathBuf;

use crate::{MeasureEnergy, Model, Result, measure};

use super::{Terminal, device, reading};

/// Give each event its energy, with an error and a flag for events out of the model's range
#[derive(clap::Args)]
#[command(after_help = "Examples:
  caloscope measure showers.parquet -o energies.csv
  caloscope measure run7.root --detector ahcal-beam --model mine.safetensors -o energies.root")]
pub struct Options {
    /// A model that `train --task measure` wrote [default: the built-in one for ahcal, ahcal-beam or cepc]
    #[arg(long, value_name = "MODEL_FILE")]
    model: Option<PathBuf>,
    /// The table to write: .csv, .tsv, .parquet, or .root for a friend tree
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    device: device::Options,
    #[command(flatten)]
    reading: reading::Options,
}

impl Options {
    pub fn run(self, terminal: &Terminal) -> Result<String> {
        let device = self.device.open()?;
        let source = self.reading.source(terminal)?;
        let model = match self.model {
            Some(path) => Model::open_on(path, &device)?,
            None => Model::built_in(&MeasureEnergy, &source, &device)?,
        };
        terminal.text(&measure(&source, &model, &terminal.target(self.output), terminal.progress)?)
    }
}
