//! The events that models are judged on: those that none of them was trained or tuned on.

use std::{fmt, path::Path};

use caloscope_core::{Copies, Geometry, Origin, Progress, Result, refuse};
use indicatif::HumanCount;
use serde::Serialize;

use super::models::Named;
use crate::reading::{Shower, Showers, Source};

#[derive(Clone, Debug, Serialize)]
pub struct Events {
    pub detector: String,
    pub files: Vec<File>,
    pub evaluated: u64,
    /// How many of those have no hits.
    pub empty: u64,
    /// How many more a model was trained or tuned on.
    pub left_out: u64,
    /// How many more repeat an earlier event, and are left out too.
    pub copies: u64,
}

#[derive(Clone, Debug, Serialize)]
pub struct File {
    pub path: String,
    /// How its events were simulated, where it says so.
    pub origin: Option<Origin>,
}

impl File {
    /// Reports are passed around, so they leave the user's folders out.
    pub(crate) fn name(&self) -> String {
        Path::new(&self.path).file_name().unwrap_or_default().display().to_string()
    }

    pub(crate) fn in_words(&self) -> String {
        let name = self.name();
        let Some(Origin { geant4, seed, library, request }) = &self.origin else {
            return format!("{name}, which does not say how its events were made");
        };
        let method = if library.is_some() { "fast simulation, from stored showers of" } else { "full simulation with" };
        format!("{name}: {method} Geant4 {geant4}; {request}; seed {}", seed.number)
    }
}

impl Events {
    pub(super) fn facts(&self) -> Vec<(&'static str, String)> {
        let [evaluated, empty, left_out] = [self.evaluated, self.empty, self.left_out].map(HumanCount);
        let counts = [
            ("Events", format!("{evaluated} evaluated, {empty} of them without hits")),
            (
                "Left out",
                format!(
                    "{left_out} events that a model was trained or tuned on, and {} copies",
                    HumanCount(self.copies)
                ),
            ),
            ("Made by", format!("caloscope {}", env!("CARGO_PKG_VERSION"))),
        ];
        self.files.iter().map(|file| ("File", file.in_words())).chain(counts).collect()
    }
}

impl fmt::Display for Events {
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

/// Reads showers, and counts those that it hands on and those that it leaves out.
pub struct Unseen<'a> {
    pub events: Events,
    pub progress: &'a dyn Progress,
    pub showers: Showers,
    models: &'a [Named],
    copies: Copies,
}

impl<'a> Unseen<'a> {
    pub fn new(source: &Source, showers: Showers, models: &'a [Named], progress: &'a dyn Progress) -> Self {
        let paths = source.paths();
        let files = paths.iter().zip(showers.origins());
        let files =
            files.map(|(path, origin)| File { path: path.display().to_string(), origin: origin.clone() }).collect();
        let events = Events {
            detector: showers.geometry().name().to_owned(),
            files,
            evaluated: 0,
            empty: 0,
            left_out: 0,
            copies: 0,
        };
        progress.start("Evaluating", showers.total());
        Self { events, progress, showers, models, copies: Copies::default() }
    }

    pub fn geometry(&self) -> &Geometry {
        self.showers.geometry()
    }

    /// Names a shower in an error.
    pub fn place(&self, shower: &Shower) -> impl fmt::Display {
        fmt::from_fn(move |f| write!(f, "{}: event {}", self.events.files[shower.file].path, shower.event.number))
    }

    /// `None` at the end, which is an error if no event came before it.
    pub fn next_batch(&mut self) -> Result<Option<Vec<Shower>>> {
        let Events { files, evaluated, empty, left_out, copies, .. } = &mut self.events;
        self.progress.reach(*evaluated + *left_out + *copies)?;
        let Some(mut batch) = self.showers.next().transpose()? else {
            if let Some(note) = Copies::note(*copies) {
                self.progress.note(&note);
            }
            return match (*evaluated, *left_out) {
                (0, 0) => refuse!("there are no events to evaluate"),
                (0, all) => refuse!("a model was trained or tuned on all {all} events. Evaluate it on others"),
                _ => Ok(None),
            };
        };
        batch.retain(|shower| !self.copies.is_copy(self.showers.geometry(), &shower.deposits, shower.file));
        *copies = self.copies.count();
        let read = batch.len();
        batch.retain(|shower| {
            !self.models.iter().any(|(_, model)| model.has_seen(shower, files[shower.file].origin.as_ref()))
        });
        *evaluated += batch.len() as u64;
        *empty += batch.iter().filter(|shower| shower.deposits.is_empty()).count() as u64;
        *left_out += (read - batch.len()) as u64;
        Ok(Some(batch))
    }
}
