use std::{num::NonZeroUsize, path::PathBuf};

use caloscope_core::Energy;
use clap::builder::PossibleValuesParser;

use crate::{REGISTRY, Result, Seed, SplitRatio, TrainingSettings, train};

use super::{Terminal, device, reading};

const DESIGN: &str = "Design [default: as published]";
const HEADING: &str = "Training [default: the model's own]";

/// Train a classifier, a model that measures energies, or a cluster finder
///
/// The epoch that does best on the validation events is kept. After a kill or Ctrl-C, the same command resumes.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  caloscope train showers.parquet --model compact -o compact.safetensors
  caloscope train --class pion=run7.csv --class electron=run9.csv --detector ahcal --model resnet -o resnet.safetensors
  caloscope train spectrum.parquet --task measure --model compact -o energy.safetensors
  caloscope train labelled.parquet --from compact --epochs 5 -o tuned.safetensors
  caloscope train --detector bgo --model heatmap --vary -o heatmap.safetensors")]
pub struct Options {
    #[arg(long, required_unless_present = "from", value_name = "NAME", help = model_help())]
    model: Option<String>,
    /// identify, measure or cluster [default: the first of those that has the model]
    #[arg(long, value_name = "TASK")]
    task: Option<String>,
    /// To measure energies: the true one of runs that store none, for all files or for each, such as 10GeV,30GeV
    #[arg(long, value_delimiter = ',', value_name = "ENERGIES")]
    beam_energy: Vec<Energy>,
    /// Fine-tune this model, or a built-in one, at a tenth of the usual rate
    #[arg(long, value_name = "MODEL_FILE")]
    from: Option<PathBuf>,
    /// With --from: keep a classifier as it is, and only set its working points anew on these validation events
    #[arg(long, requires = "from")]
    working_points_only: bool,
    /// Classifiers: the share of each class that has a wrong label, as in electron=5%,pion=2% [default: estimated with --from, else 0%]
    #[arg(long, value_name = "RATES")]
    mistag: Option<String>,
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
    /// compact, heatmap and heatmap-image: the channels of their residual blocks [default: 48, 192 and 64]
    #[arg(long, value_name = "N", help_heading = DESIGN)]
    width: Option<usize>,
    /// The number of those blocks [default: 2 for compact, and else 4]
    #[arg(long, value_name = "N", help_heading = DESIGN)]
    depth: Option<usize>,
    /// resnet: leave out the shortcuts around its blocks
    #[arg(long, help_heading = DESIGN)]
    no_shortcuts: bool,
    /// Autoencoders: bins along a crystal's side, of 1, 2 and 4
    #[arg(long, value_name = "N", help_heading = DESIGN)]
    upsample: Option<usize>,
    /// bdt: the variables to use, such as hits,z_depth
    #[arg(long, value_delimiter = ',', value_name = "NAMES", help_heading = DESIGN)]
    variables: Vec<String>,
    /// The identification paper's networks: `published` is its SGD for 200 epochs, on energies in MeV
    #[arg(long, help_heading = HEADING, value_parser = PossibleValuesParser::new(["default", "published"]))]
    recipe: Option<String>,
    /// Passes over the training events; for bdt, rounds of boosting
    #[arg(long, value_name = "N", help_heading = HEADING)]
    epochs: Option<NonZeroUsize>,
    /// Events in a step
    #[arg(long, value_name = "N", help_heading = HEADING)]
    batch: Option<NonZeroUsize>,
    /// The highest learning rate
    #[arg(long, help_heading = HEADING)]
    rate: Option<f64>,
    /// SGD has a momentum of 0.9, and AdamW a weight decay of 0.01
    #[arg(long, alias = "optimizer", help_heading = HEADING, value_parser = PossibleValuesParser::new(["sgd", "adamw"]))]
    optimiser: Option<String>,
    /// How the rate changes
    #[arg(long, help_heading = HEADING, value_parser = PossibleValuesParser::new(["constant", "cosine", "one-cycle"]))]
    schedule: Option<String>,
    /// Of the products in training; weights and inference are always f32 [default: bf16 where the CPU has it]
    #[arg(long, help_heading = HEADING, value_parser = PossibleValuesParser::new(["f32", "bf16"]))]
    precision: Option<String>,
    /// Classifiers: give each event another energy scale and dead channels. Finders: mix events of any energy, crowding and noise, with dead crystals and times
    #[arg(long, help_heading = HEADING)]
    vary: bool,
    /// Classifiers: mirror and turn each event at random, where no class depends on left and right
    #[arg(long, help_heading = HEADING)]
    mirror: bool,
    #[command(flatten)]
    device: device::Options,
    #[command(flatten)]
    reading: reading::Options,
}

fn model_help() -> String {
    format!("The architecture, of {}; or the .json file of a network of your own", REGISTRY.model_names().join(", "))
}

impl Options {
    pub fn run(self, terminal: &Terminal) -> Result<String> {
        let options = crate::Options::default()
            .with("task", self.task)
            .with("beam_energy", Some(self.beam_energy).filter(|energies| !energies.is_empty()))
            .with("recipe", self.recipe)
            .with("epochs", self.epochs)
            .with("batch", self.batch)
            // JSON has no NaN or infinity, and zero is refused as those would be.
            .with("rate", self.rate.map(|rate| if rate.is_finite() { rate } else { 0.0 }))
            .with("optimiser", self.optimiser)
            .with("schedule", self.schedule)
            .with("precision", self.precision)
            .with("events", self.events)
            .with("hits", self.hits)
            .with("neighbours", self.neighbours)
            .with("width", self.width)
            .with("depth", self.depth)
            .with("shortcuts", self.no_shortcuts.then_some(false))
            .with("upsample", self.upsample)
            .with("variables", Some(self.variables).filter(|names| !names.is_empty()))
            .with("vary", self.vary.then_some(true))
            .with("mirror", self.mirror.then_some(true))
            .with("mistag", self.mistag)
            .with("working_points_only", self.working_points_only.then_some(true));
        let recipe = REGISTRY.recipe(&REGISTRY.choose(self.model.as_deref(), self.from.as_deref())?, options)?;
        let seed = Seed { number: self.seed, reserved: self.reserved };
        let settings = TrainingSettings { seed, split: self.split, device: self.device.open()? };
        let source = self.reading.source(terminal)?;
        terminal.text(&train(&source, &*recipe, &settings, &terminal.target(self.output), terminal.progress)?)
    }
}
