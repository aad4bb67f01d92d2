use std::path::PathBuf;

use crate::{DisplaySettings, Result, display};

use super::{Terminal, reading};

/// Draw one event
///
/// A shower in a layered calorimeter appears in 3D, with its projections. An event in a wall of crystals appears as
/// its energies, its true photons, the model's raw output and the clusters made of that.
#[derive(clap::Args)]
#[command(after_help = "Example:
  caloscope display showers.parquet --event 3 -o event.svg")]
pub struct Options {
    /// The event's number [default: the first event]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    event: Option<i64>,
    /// A model file [default: the built-in model, if there is one for the events' detector]
    #[arg(long, value_name = "MODEL_FILE")]
    model: Option<PathBuf>,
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
        let settings = DisplaySettings { event: self.event, model: self.model, label: self.label };
        let source = self.reading.source(terminal)?;
        terminal.text(&display(&source, &settings, Some(&terminal.target(self.output)), terminal.progress)?)
    }
}
