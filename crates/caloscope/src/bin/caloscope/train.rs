use std::{num::NonZeroUsize, path::PathBuf};

use caloscope::train::{Optimiser, Schedule, Settings, model_names, train};
use caloscope_core::{Result, Seed, SplitRatio};
use clap::builder::{PossibleValuesParser, TypedValueParser};

use crate::{Terminal, reading};

const HEADING: &str = "Training [default: the model's own]";

/// Train a classifier or a cluster finder
///
/// The epoch that does best on the validation events is kept. After a kill or Ctrl-C, the same command resumes.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  caloscope train showers.parquet --model compact -o compact.safetensors
  caloscope train --class pion=run7.csv --class electron=run9.csv --detector ahcal --model resnet -o resnet.safetensors
  caloscope train --detector bgo --model heatmap -o heatmap.safetensors")]
pub struct Options {
    /// The architecture
    #[arg(long, value_name = "NAME", ignore_case = true, value_parser = PossibleValuesParser::new(model_names()))]
    model: String,
    /// The model file to write, ending in .safetensors
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// The shares of training, validation and test events, where a file has no `split` column
    #[arg(long, default_value = "8:1:1", value_name = "A:B:C")]
    split: SplitRatio,
    /// With --detector and no file: how many events to mix for each epoch [default: 20000]
    #[arg(long, value_name = "N")]
    events: Option<NonZeroUsize>,
    /// Decides the first weights, the order of events, dropout and mixing
    #[arg(long, default_value_t = 1, value_name = "N")]
    seed: u64,
    /// Mix from the library that is reserved for the built-in models
    #[arg(long)]
    reserved: bool,
    /// Passes over the training events
    #[arg(long, value_name = "N", help_heading = HEADING)]
    epochs: Option<NonZeroUsize>,
    /// Events in a step
    #[arg(long, value_name = "N", help_heading = HEADING)]
    batch: Option<NonZeroUsize>,
    /// The highest learning rate
    #[arg(long, help_heading = HEADING)]
    rate: Option<f32>,
    /// SGD has a momentum of 0.9, and AdamW a weight decay of 0.01
    #[arg(long, alias = "optimizer", help_heading = HEADING, value_parser = one_of(&[("sgd", Optimiser::Sgd), ("adamw", Optimiser::AdamW)]))]
    optimiser: Option<Optimiser>,
    /// How the rate changes
    #[arg(long, help_heading = HEADING, value_parser = one_of(SCHEDULES))]
    schedule: Option<Schedule>,
    #[command(flatten)]
    reading: reading::Options,
}

const SCHEDULES: &[(&str, Schedule)] =
    &[("constant", Schedule::Constant), ("cosine", Schedule::Cosine), ("one-cycle", Schedule::OneCycle)];

fn one_of<T: Copy + Send + Sync>(table: &'static [(&str, T)]) -> impl TypedValueParser<Value = T> {
    let value = |name: String| table.iter().find(|(known, _)| *known == name).map(|&(_, value)| value).ok_or("unknown");
    PossibleValuesParser::new(table.iter().map(|&(name, _)| name)).try_map(value)
}

impl Options {
    pub fn run(self, terminal: &Terminal) -> Result<()> {
        let Self { model, output, split, events, seed, reserved, epochs, batch, rate, optimiser, schedule, reading } =
            self;
        let seed = Seed { number: seed, reserved };
        let settings = Settings { model, epochs, batch, rate, optimiser, schedule, seed, split, events };
        terminal.print(&train(&reading.source()?, &settings, &terminal.target(output), terminal)?)
    }
}
