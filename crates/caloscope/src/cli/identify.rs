use std::path::PathBuf;

use crate::{
    identify::identify,
    keep::{Selection, keep},
    model::{Job, Model},
};
use caloscope_core::{Result, invalid};

use super::{Terminal, device, reading};

/// Give each event a class, and the probability of each class
#[derive(clap::Args)]
#[command(after_help = "Examples:
  caloscope identify showers.parquet -o scores.csv
  caloscope identify showers.parquet --model mine.safetensors --keep pion --efficiency 99% -o pions.parquet")]
pub struct Options {
    /// A classifier that `train` wrote [default: the built-in compact, for ahcal]
    #[arg(long, value_name = "MODEL_FILE")]
    model: Option<PathBuf>,
    /// Write the events that pass the model's cut for this class, in place of the scores
    #[arg(long, value_name = "CLASS", requires = "efficiency")]
    keep: Option<String>,
    /// The share of that class to keep, such as 99%
    #[arg(long, value_name = "PERCENT", requires = "keep", value_parser = percent)]
    efficiency: Option<f64>,
    /// The table to write: .csv, .tsv, .parquet, or .root for a friend tree
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    device: device::Options,
    #[command(flatten)]
    reading: reading::Options,
}

fn percent(text: &str) -> Result<f64> {
    let number = text.trim().strip_suffix('%').and_then(|number| number.trim().parse().ok());
    number.ok_or_else(|| invalid!("give a number with a percent sign, such as 99%"))
}

impl Options {
    pub fn run(self, terminal: &Terminal) -> Result<String> {
        let (device, source, target) =
            (self.device.open()?, self.reading.source(terminal)?, terminal.target(self.output));
        let model = match self.model {
            Some(path) => Model::open(&path, &device)?,
            None => Model::built_in(Job::Identify, &source, &device)?,
        };
        match self.keep.zip(self.efficiency) {
            Some((class, efficiency)) => terminal.text(&keep(
                &source,
                &Selection { model: &model, class, efficiency },
                &target,
                terminal.progress,
            )?),
            None => terminal.text(&identify(&source, &model, &target, terminal.progress)?),
        }
    }
}
