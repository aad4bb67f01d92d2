use std::path::PathBuf;

use crate::{export::export, reading::Source};
use caloscope_core::Result;

use super::{Terminal, reading::Layout};

/// Write a network as one ONNX file, or boosted trees as XGBoost's JSON
///
/// The ONNX file holds all steps from cell energies in MeV to probabilities or clusters.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  caloscope export --builtin identify -o compact.onnx
  caloscope export resnet.safetensors --check showers.parquet -o resnet.onnx
  caloscope export bdt.safetensors -o bdt.json")]
pub struct Options {
    /// A model that `train` wrote, or a built-in one: compact, heatmap or heatmap-padme
    #[arg(value_name = "MODEL_FILE", required_unless_present = "builtin", conflicts_with = "builtin")]
    model: Option<PathBuf>,
    /// The model that this command uses for ahcal or bgo
    #[arg(long, value_name = "COMMAND", value_parser = ["identify", "cluster"])]
    builtin: Option<String>,
    /// Also write the first eight of these events, with their expected outputs, to OUTPUT.check.txt
    #[arg(long, value_name = "FILE")]
    check: Option<PathBuf>,
    /// The file to write: .onnx, or .json for bdt
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    layout: Layout,
}

impl Options {
    pub fn run(self, terminal: &Terminal) -> Result<String> {
        let built_in = if self.builtin.as_deref() == Some("cluster") { "heatmap" } else { "compact" };
        let model = self.model.unwrap_or_else(|| built_in.into());
        let events = self.check.map(|file| self.layout.source(Source::of([file]).files)).transpose()?;
        terminal.text(&export(&model, events.as_ref(), &terminal.target(self.output), terminal.progress)?)
    }
}
