use caloscope_core::Result;
use caloscope_dataset::inspect::{inspect, list};

use super::{Terminal, reading};

/// Say what a file holds, and what caloscope takes from it
///
/// It lists trees and columns, counts events, hits and classes, and finds the built-in detector that fits, the energy
/// that tracks leave in a cell, and channels that look dead or hot.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  caloscope inspect showers.parquet
  caloscope inspect run7.root --tree Calib_Hit --columns energy=Digi_Hit_Energy --units MIP --detector ahcal
  caloscope inspect pions.edm4hep.root --collection ECalBarrelCollection --collection HCalBarrelCollection")]
pub struct Options {
    #[command(flatten)]
    reading: reading::Options,
}

impl Options {
    pub fn run(self, terminal: &Terminal) -> Result<String> {
        let source = self.reading.source(terminal)?;
        let inspection = inspect(&source, terminal.progress);
        // What the files hold shows which options they need.
        if let Some(listing) = inspection.is_err().then(|| list(&source).ok()).flatten() {
            super::print(&terminal.text(&listing)?)?;
        }
        // Its remarks name options, in JSON too.
        terminal.text(&inspection?).map(|text| super::flags::with_flags(&text))
    }
}
