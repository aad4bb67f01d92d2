use std::{num::NonZeroUsize, path::PathBuf};

use crate::train::{Design, Optimiser, Schedule, Settings, model_names, train};
use caloscope_core::{Result, Seed, SplitRatio};
use clap::builder::{PossibleValuesParser, TypedValueParser};

use super::{Terminal, device, reading};

const DESIGN: &str = "Design [default: as published]";
const HEADING: &str = "Training [default: the model's own]";

/// Train a classifier or a cluster finder
///
/// The epoch that does best on the validation events is kept. After a kill or Ctrl-C, the same command resumes.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  caloscope train showers.parquet --model compact -o compact.safetensors
  caloscope train --class pion=run7.csv --class electron=run9.csv --detector ahcal --model resnet -o resnet.safetensors
  caloscope train labelled.parquet --from compact --epochs 5 -o tuned.safetensors
  caloscope train --detector bgo --model heatmap -o heatmap.safetensors")]
pub struct Options {
    /// The architecture
    #[arg(long, required_unless_present = "from", value_name = "NAME", ignore_case = true, value_parser = PossibleValuesParser::new(model_names()))]
    model: Option<String>,
    /// Fine-tune this model, or the built-in compact or heatmap, at a tenth of the usual rate
    #[arg(long, value_name = "MODEL_FILE")]
    from: Option<PathBuf>,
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
    /// Graph networks: the most hits of an event that they see (q)
    #[arg(long, value_name = "Q", help_heading = DESIGN)]
    hits: Option<usize>,
    /// Graph networks: the neighbours of each hit (k)
    #[arg(long, alias = "neighbors", value_name = "K", help_heading = DESIGN)]
    neighbours: Option<usize>,
    /// resnet: leave out the shortcuts around its blocks
    #[arg(long, help_heading = DESIGN)]
    no_shortcuts: bool,
    /// Autoencoders: bins along a crystal's side, of 1, 2 and 4
    #[arg(long, value_name = "N", help_heading = DESIGN)]
    upsample: Option<usize>,
    /// bdt: the variables to use, such as hits,z_depth
    #[arg(long, value_delimiter = ',', value_name = "NAMES", help_heading = DESIGN)]
    variables: Vec<String>,
    /// Passes over the training events; for bdt, rounds of boosting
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
    /// Classifiers: give each event another energy scale and dead channels. Finders: mix harder, more crowded and noisier events too
    #[arg(long, help_heading = HEADING)]
    vary: bool,
    #[command(flatten)]
    device: device::Options,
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
    pub fn run(self, terminal: &Terminal) -> Result<String> {
        let settings = Settings {
            model: self.model.unwrap_or_default(),
            from: self.from,
            epochs: self.epochs,
            batch: self.batch,
            rate: self.rate,
            optimiser: self.optimiser,
            schedule: self.schedule,
            seed: Seed { number: self.seed, reserved: self.reserved },
            split: self.split,
            events: self.events,
            design: Design {
                hits: self.hits,
                neighbours: self.neighbours,
                shortcuts: self.no_shortcuts.then_some(false),
            },
            upsample: self.upsample,
            variables: self.variables,
            vary: self.vary,
            device: self.device.open()?,
        };
        terminal.text(&train(
            &self.reading.source(terminal)?,
            &settings,
            &terminal.target(self.output),
            terminal.progress,
        )?)
    }
}
