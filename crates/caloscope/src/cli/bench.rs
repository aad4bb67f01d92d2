use std::{num::NonZeroUsize, path::PathBuf, time::Duration};

use clap::builder::{PossibleValuesParser, TypedValueParser};

use crate::{BenchSettings, Precision, REGISTRY, Result, bench};

use super::{Terminal, device};

/// Measure each model's size, and how fast it trains and runs on this machine
///
/// On another --device than the default, it first checks that device's outputs and gradients against the CPU's.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  caloscope bench\n  caloscope bench resnet --batch 32,64,128,256\n  caloscope bench --device cuda"
)]
pub struct Options {
    /// The models to time [default: all]
    #[arg(value_name = "MODEL_NAME")]
    models: Vec<String>,
    /// Batch sizes [default: the model's own in training, and 256 in inference]
    #[arg(long, value_delimiter = ',', value_name = "SIZES")]
    batch: Vec<NonZeroUsize>,
    /// The least time for each measurement
    #[arg(long, default_value_t = 2, value_name = "N")]
    seconds: u64,
    /// Events to time the models of their task on [default: bundled ones]
    #[arg(long, value_name = "FILE")]
    showers: Option<PathBuf>,
    /// Of the products in training [default: bf16 where the CPU has it]
    #[arg(long, value_parser = PossibleValuesParser::new(["f32", "bf16"])
        .map(|name| if name == "f32" { Precision::F32 } else { Precision::Bf16 }))]
    precision: Option<Precision>,
    #[command(flatten)]
    device: device::Options,
}

impl Options {
    pub fn run(self, terminal: &Terminal) -> Result<String> {
        let settings = BenchSettings {
            models: self.models.iter().map(|model| REGISTRY.choose(Some(model), None)).collect::<Result<_>>()?,
            batches: self.batch,
            duration: Duration::from_secs(self.seconds),
            showers: self.showers,
            device: self.device.open()?,
            precision: self.precision,
        };
        terminal.text(&bench(&settings, terminal.progress)?)
    }
}
