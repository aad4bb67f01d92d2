//! What each section of a detector is, and what the events leave in it.

use caloscope_core::{ReadoutKind, Section};
use indicatif::HumanCount;
use serde::Serialize;

use super::MipPeak;
use crate::detector::describe_cells;

#[derive(Clone, Debug, Serialize)]
pub struct SectionSummary {
    pub name: String,
    /// Its layers and cells, in words.
    pub layout: String,
    /// `analogue`, `thresholds` or `binary`
    pub readout: &'static str,
    /// How many of its cells pass the threshold, in all events.
    pub cells: u64,
    /// The sum over those, in MeV and without the section's weight.
    pub energy: f64,
    pub peak: Option<MipPeak>,
}

impl SectionSummary {
    pub(super) fn new(section: &Section) -> Self {
        let readout = match section.response.readout {
            ReadoutKind::Analogue => "analogue",
            ReadoutKind::Thresholds(_) => "thresholds",
            ReadoutKind::Binary => "binary",
        };
        Self { name: section.name.clone(), layout: describe_cells(section), readout, cells: 0, energy: 0.0, peak: None }
    }

    pub(super) fn add(&mut self, energy: f32) {
        self.cells += 1;
        self.energy += f64::from(energy);
    }

    pub(super) fn lines(&self, events: u64) -> [(&'static str, Option<String>); 3] {
        let Self { name, layout, readout, cells, energy, peak } = self;
        let [mean_cells, mean_energy] = [*cells as f64, *energy].map(|sum| sum / events as f64);
        let content =
            format!("{} ({mean_cells:.1} per event), with {mean_energy:.3} MeV per event", HumanCount(*cells));
        [
            ("Section", Some(format!("{name}: {layout}; readout: {readout}"))),
            ("  Cells", Some(content)),
            ("  MIP peak", peak.as_ref().map(ToString::to_string)),
        ]
    }
}
