use std::path::PathBuf;

use crate::{FindClusters, Model, Result, cluster, cluster_crystals};

use super::{Terminal, device, reading};

/// Find the photons or showers in each event: their positions, energies and times
///
/// Without --model or --method, bgo and padme get the built-in heatmap, any other single layer gets local-maxima, and
/// layers and points get clue, which links them into showers.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  caloscope cluster crystals.parquet -o clusters.csv
  caloscope cluster crystals.parquet --method radius,seed=10MeV,radius=50mm -o clusters.csv
  caloscope cluster showers.parquet --detector points -o showers.csv")]
pub struct Options {
    /// A cluster finder that `train` wrote
    #[arg(long, value_name = "MODEL_FILE")]
    model: Option<PathBuf>,
    /// A finder that needs no model: local-maxima, island, radius or clue, and then any changes to its settings
    #[arg(long, value_name = "NAME[,KEY=VALUE...]", conflicts_with = "model")]
    method: Option<String>,
    /// Write a row for each crystal of each cluster, with the share of it that the cluster has
    #[arg(long)]
    crystals: bool,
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
        let model = match (self.model, self.method) {
            (Some(path), _) => Model::open_on(path, &device)?,
            (_, Some(method)) => Model::classical(&method, source.showers(None)?.geometry())?,
            _ => Model::built_in(&FindClusters, &source, &device)?,
        };
        let write = if self.crystals { cluster_crystals } else { cluster };
        terminal.text(&write(&source, &model, &terminal.target(self.output), terminal.progress)?)
    }
}
