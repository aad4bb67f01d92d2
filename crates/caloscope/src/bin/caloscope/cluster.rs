use std::path::PathBuf;

use caloscope::{
    cluster::cluster,
    model::{Job, Model},
};
use caloscope_core::Result;

use crate::{Terminal, device, reading};

/// Find the photons in events of a crystal calorimeter: their positions and energies
#[derive(clap::Args)]
#[command(after_help = "Example:\n  caloscope cluster crystals.parquet -o clusters.csv")]
pub struct Options {
    /// A cluster finder that `train` wrote [default: the built-in heatmap, for bgo]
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
    pub fn run(self, terminal: &Terminal) -> Result<()> {
        let device = self.device.open()?;
        let model =
            self.model.map_or_else(|| Model::built_in(Job::Cluster, &device), |path| Model::open(&path, &device))?;
        terminal.print(&cluster(&self.reading.source()?, &model, &terminal.target(self.output), terminal)?)
    }
}
