use std::path::PathBuf;

use crate::{DisplaySettings, Result, display};

use super::{Terminal, reading};

/// Draw one event
///
/// Layers and points appear in 3D, with their projections, and a barrel unrolled and end-on. A flat wall appears as
/// its energies, its true photons, the model's raw output and the clusters made of that.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  caloscope display showers.parquet --event 3 -o event.svg
  caloscope display showers.parquet --event 3 --method clue -o event.png")]
pub struct Options {
    /// The event's number [default: the first event]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    event: Option<i64>,
    /// A model file [default: the built-in model, if there is one for the events' detector]
    #[arg(long, value_name = "MODEL_FILE")]
    model: Option<PathBuf>,
    /// A cluster finder that needs no model: local-maxima, island, radius or clue, and then any changes to its settings
    #[arg(long, value_name = "NAME[,KEY=VALUE...]", conflicts_with = "model")]
    method: Option<String>,
    /// The picture to write: .svg, .png or .pdf
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Your experiment's label for the picture, such as "CALICE Preliminary"
    #[arg(long, value_name = "TEXT")]
    label: Option<String>,
    #[command(flatten)]
    reading: reading::Options,
}

impl Options {
    pub fn run(self, terminal: &Terminal) -> Result<String> {
        let settings = DisplaySettings { event: self.event, model: self.model, method: self.method, label: self.label };
        let source = self.reading.source(terminal)?;
        terminal.text(&display(&source, &settings, Some(&terminal.target(self.output)), terminal.progress)?)
    }
}
