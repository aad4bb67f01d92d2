use std::path::PathBuf;

use caloscope_core::Result;
use caloscope_dataset::convert::convert;

use super::{Terminal, reading};
use crate::convert_figure;

/// Write events in another format, in MeV, mm and ns; or a report's figure as PNG or PDF
#[derive(clap::Args)]
#[command(after_help = "Examples:
  caloscope convert run7.root --units GeV,cm -o run7.parquet
  caloscope convert crystals.npz --detector bgo --truth photons.csv -o crystals.parquet
  caloscope convert report/rejection-1.svg -o rejection.pdf")]
pub struct Options {
    /// The file to write: .parquet, .root, .csv, .tsv, .npz or .npy; for a figure, .png or .pdf
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    reading: reading::Options,
}

impl Options {
    pub fn run(self, terminal: &Terminal) -> Result<String> {
        let source = self.reading.source(terminal)?;
        let target = terminal.target(self.output);
        match &source.paths()[..] {
            [path] if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("svg")) => {
                terminal.text(&convert_figure(path, &target)?)
            }
            _ => terminal.text(&convert(&source, &target, terminal.progress)?),
        }
    }
}
