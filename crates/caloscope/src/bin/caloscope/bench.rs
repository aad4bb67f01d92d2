use std::{num::NonZeroUsize, time::Duration};

use caloscope::bench::{Settings, bench};
use caloscope_core::Result;
use caloscope_nn::Cpu;

use crate::Terminal;

/// Measure each model's size, and how fast it trains and runs on this machine
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  caloscope bench\n  caloscope bench resnet --batch 32,64,128,256")]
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
}

impl Options {
    pub fn run(self, terminal: &Terminal) -> Result<()> {
        let settings =
            Settings { models: self.models, batches: self.batch, duration: Duration::from_secs(self.seconds) };
        terminal.print(&bench(&settings, &Cpu::default(), terminal)?)
    }
}
