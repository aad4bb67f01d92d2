use std::path::PathBuf;

use caloscope_core::Energy;

use crate::{EvaluationSettings, OtherResults, Result, evaluate};

use super::{Terminal, device, reading};

/// Judge models on events whose truth is known, and write a report
///
/// Events that any of the models was trained or tuned on are left out.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  caloscope evaluate showers.parquet -o report
  caloscope evaluate showers.parquet --model resnet.safetensors --model compact.safetensors -o report
  caloscope evaluate run7.root --detector ahcal-beam --task measure --beam-energy 30GeV -o report
  caloscope evaluate showers.parquet --results theirs.csv -o report
  caloscope evaluate crystals.parquet --model heatmap --method local-maxima --method clue -o report
  caloscope evaluate crystals.npz --detector bgo --axes y,x --truth photons.csv -o report")]
pub struct Options {
    /// A model file, or a built-in one such as compact; repeat it to compare several [default: the built-in model for the events' detector]
    #[arg(long, value_name = "MODEL_FILE")]
    model: Vec<PathBuf>,
    /// A cluster finder that needs no model: local-maxima, island, radius or clue; repeat it to compare several
    #[arg(long, value_name = "NAME[,KEY=VALUE...]")]
    method: Vec<String>,
    /// Another tool's scores, energies or clusters, with the columns that caloscope writes; may be repeated
    #[arg(long, value_name = "FILE")]
    results: Vec<PathBuf>,
    /// identify, measure or cluster [default: that of the models, or the usual one for the events]
    #[arg(long, value_name = "TASK")]
    task: Option<String>,
    /// To measure energies: the true one of runs that store none, for all files or for each, such as 10GeV,30GeV
    #[arg(long, value_delimiter = ',', value_name = "ENERGIES")]
    beam_energy: Vec<Energy>,
    /// The class whose efficiency is held fixed [default: pion, or else the last in the alphabet]
    #[arg(long, value_name = "CLASS")]
    signal: Option<String>,
    /// The folder to write the report in
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Your experiment's label for every plot, such as "CALICE Preliminary"
    #[arg(long, value_name = "TEXT")]
    label: Option<String>,
    #[command(flatten)]
    device: device::Options,
    #[command(flatten)]
    reading: reading::Options,
}

impl Options {
    pub fn run(self, terminal: &Terminal) -> Result<String> {
        let settings = EvaluationSettings {
            models: self.model,
            methods: self.method,
            results: self.results.into_iter().map(OtherResults::File).collect(),
            options: crate::Options::default()
                .with("task", self.task)
                .with("beam_energy", Some(self.beam_energy).filter(|energies| !energies.is_empty()))
                .with("signal", self.signal),
            device: self.device.open()?,
            label: self.label,
        };
        let source = self.reading.source(terminal)?;
        terminal.text(&evaluate(&source, &settings, Some(&terminal.target(self.output)), terminal.progress)?)
    }
}
