//! What the evaluated events were, for a report.

use std::{fmt, path::Path};

use caloscope_core::Origin;
use indicatif::HumanCount;
use serde::Serialize;

#[derive(Clone, Debug, Serialize)]
pub struct EvaluatedEvents {
    pub detector: String,
    pub files: Vec<EventFile>,
    pub evaluated: u64,
    /// How many of those have no hits.
    pub empty: u64,
    /// How many more a model was trained or tuned on.
    pub left_out: u64,
    /// How many more repeat an earlier event, and are left out too.
    pub copies: u64,
}

#[derive(Clone, Debug, Serialize)]
pub struct EventFile {
    pub path: String,
    /// How its events were simulated, where it says so.
    pub origin: Option<Origin>,
}

impl EventFile {
    /// Reports are passed around, so they leave the user's folders out.
    pub fn name(&self) -> String {
        Path::new(&self.path).file_name().unwrap_or_default().display().to_string()
    }

    pub fn in_words(&self) -> String {
        let name = self.name();
        let Some(Origin { geant4, seed, library, request }) = &self.origin else {
            return format!("{name}, which does not say how its events were made");
        };
        let method = if library.is_some() { "fast simulation, from stored showers of" } else { "full simulation with" };
        format!("{name}: {method} Geant4 {geant4}; {request}; seed {}", seed.number)
    }
}

impl EvaluatedEvents {
    pub(super) fn facts(&self) -> Vec<(&'static str, String)> {
        let [evaluated, empty, left_out, copies] =
            [self.evaluated, self.empty, self.left_out, self.copies].map(HumanCount);
        let counts = [
            ("Events", format!("{evaluated} evaluated, {empty} of them without hits")),
            ("Left out", format!("{left_out} events that a model was trained or tuned on, and {copies} copies")),
            ("Made by", format!("caloscope {}", env!("CARGO_PKG_VERSION"))),
        ];
        self.files.iter().map(|file| ("File", file.in_words())).chain(counts).collect()
    }
}

impl fmt::Display for EvaluatedEvents {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Evaluated {} {} events", HumanCount(self.evaluated), self.detector)?;
        if self.empty > 0 {
            write!(f, ", {} of them without hits", HumanCount(self.empty))?;
        }
        if self.left_out > 0 {
            write!(f, ", and left out {} that a model was trained or tuned on", HumanCount(self.left_out))?;
        }
        if self.copies > 0 {
            write!(f, ". {} copies of events count only once", HumanCount(self.copies))?;
        }
        f.write_str(".")
    }
}
