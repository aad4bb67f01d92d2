use std::path::PathBuf;

use clap::builder::PossibleValuesParser;

use crate::{REGISTRY, Result, Source, export};

use super::{Terminal, reading::Layout};

/// Write a model as one ONNX file, or a classifier's boosted trees as XGBoost's JSON
///
/// The ONNX file holds all steps from cell energies in MeV to probabilities, energies or clusters.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  caloscope export --builtin identify -o compact.onnx
  caloscope export resnet.safetensors --check showers.parquet -o resnet.onnx
  caloscope export bdt.safetensors -o bdt.json")]
pub struct Options {
    /// A model that `train` wrote, or a built-in one such as compact, energy or heatmap
    #[arg(value_name = "MODEL_FILE", required_unless_present = "builtin", conflicts_with = "builtin")]
    model: Option<PathBuf>,
    /// The model that this command uses for the --detector [default: ahcal or bgo]
    #[arg(long, value_name = "COMMAND", value_parser = PossibleValuesParser::new(REGISTRY.tasks.iter().map(|task| task.name())))]
    builtin: Option<String>,
    /// Also write the first eight of these events, with their expected outputs, to OUTPUT.check.txt
    #[arg(long, value_name = "FILE")]
    check: Option<PathBuf>,
    /// The file to write: .onnx, or .json for a classifier's bdt
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    layout: Layout,
}

impl Options {
    pub fn run(self, terminal: &Terminal) -> Result<String> {
        let source = self.layout.source(Source::of(&self.check).files, terminal)?;
        let model = match (self.model, self.builtin) {
            (Some(model), _) => model,
            (None, task) => {
                let geometry = source.detector.clone().or_else(|| source.peek().ok()?.0);
                REGISTRY.built_in(REGISTRY.task(&task.unwrap_or_default())?, geometry.as_ref())?.to_owned()
            }
        };
        terminal.text(&export(&model, Some(&source), &terminal.target(self.output), terminal.progress)?)
    }
}
