use std::path::PathBuf;

use caloscope_core::invalid;

use crate::{Identify, Model, Result, Selection, flag, identify, keep};

use super::{Terminal, device, reading};

/// Give each event a class and each class's probability, and the beam its composition
#[derive(clap::Args)]
#[command(after_help = "Examples:
  caloscope identify showers.parquet -o scores.csv
  caloscope identify showers.parquet --model mine.safetensors --keep pion --efficiency 99% -o pions.parquet
  caloscope identify run7.root --where 'trigger & 1' --keep pion --efficiency 99% --flag -o friend.root")]
pub struct Options {
    /// A classifier that `train` wrote [default: the built-in one for ahcal or cepc]
    #[arg(long, value_name = "MODEL_FILE")]
    model: Option<PathBuf>,
    /// Write the events that pass the model's cut for this class, in place of the scores
    #[arg(long, value_name = "CLASS", requires = "efficiency")]
    keep: Option<String>,
    /// The share of that class to keep, among the events that the model calls no third class, such as 99%
    #[arg(long, value_name = "PERCENT", requires = "keep", value_parser = percent)]
    efficiency: Option<f64>,
    /// With --keep, write the scores of all events instead, and a column `pass` that is 1 for those to keep
    #[arg(long, requires = "keep")]
    flag: bool,
    /// The table to write: .csv, .tsv, .parquet, or .root for a friend tree
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    device: device::Options,
    #[command(flatten)]
    reading: reading::Options,
}

pub fn percent(text: &str) -> Result<f64> {
    let number = text.trim().strip_suffix('%').and_then(|number| number.trim().parse().ok());
    number.ok_or_else(|| invalid!("give a number with a percent sign, such as 99%"))
}

impl Options {
    pub fn run(self, terminal: &Terminal) -> Result<String> {
        let device = self.device.open()?;
        let source = self.reading.source(terminal)?;
        let target = terminal.target(self.output);
        let model = match self.model {
            Some(path) => Model::open_on(path, &device)?,
            None => Model::built_in(&Identify, &source, &device)?,
        };
        let Some((class, efficiency)) = self.keep.zip(self.efficiency) else {
            return terminal.text(&identify(&source, &model, &target, terminal.progress)?);
        };
        let selection = Selection { model: &model, class, efficiency };
        if self.flag {
            return terminal.text(&flag(&source, &selection, &target, terminal.progress)?);
        }
        terminal.text(&keep(&source, &selection, &target, terminal.progress)?)
    }
}
