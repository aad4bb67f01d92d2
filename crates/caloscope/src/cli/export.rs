use std::path::PathBuf;

use crate::{
    device::Device,
    export::export,
    model::{Job, Model},
    reading::Source,
};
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
    /// The model that this command uses for the --detector [default: ahcal or bgo]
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
        let source = self.layout.source(Source::of(&self.check).files, terminal)?;
        let job = if self.builtin.as_deref() == Some("cluster") { Job::Cluster } else { Job::Identify };
        let model = self.model.unwrap_or_else(|| job.built_in(&source).into());
        if let Some(detector) = &source.detector {
            Model::open(&model, &Device::default())?.check_detector(detector)?;
        }
        terminal.text(&export(&model, self.check.and(Some(&source)), &terminal.target(self.output), terminal.progress)?)
    }
}
