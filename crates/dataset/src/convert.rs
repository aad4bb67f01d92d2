//! Writes the events of any files as one file of any format.

use std::{fmt, path::PathBuf};

use caloscope_core::{Origin, Progress, Result};
use caloscope_io::Destination;
use serde::Serialize;

use crate::{EventBatches, EventCopier, Source};

#[derive(Debug, Serialize)]
pub struct Converted {
    pub output: PathBuf,
    pub events: u64,
    pub hits: u64,
}

/// Hits stay as they are, but for their units, their frame and their calibration. Only images hold cells instead.
pub fn convert<'a>(source: &Source, target: impl Into<Destination<'a>>, progress: &dyn Progress) -> Result<Converted> {
    let target = target.into();
    let output = target.open(&source.paths())?;
    let batches = source.events_to_copy(None)?;
    let mut copier = EventCopier::create(source, &batches, output, common_origin(&batches))?;
    let mut converted = Converted { output: target.to_string().into(), events: 0, hits: 0 };
    let mut cells = 0;
    progress.start("Converting", batches.total());
    for showers in batches {
        for shower in &showers? {
            copier.write(shower)?;
            cells += shower.deposits.count() as u64;
            converted.events += 1;
            converted.hits += shower.event.hits.len() as u64;
        }
        progress.reach(converted.events)?;
    }
    let writes_images = copier.writes_images();
    copier.finish(progress)?;
    if writes_images && cells < converted.hits {
        let hits = std::mem::replace(&mut converted.hits, cells);
        progress
            .note(&format!("{hits} hits became {cells} cells: those in one cell add up, and the threshold applies"));
    }
    Ok(converted)
}

/// How the events were simulated, if all files that have any say the same.
fn common_origin(events: &EventBatches) -> Option<Origin> {
    let files = events.contents().iter().filter(|contents| contents.events() != Some(0));
    let mut origins = files.map(|contents| &contents.header.origin);
    let first = origins.next()?;
    first.clone().filter(|_| origins.all(|other| other == first))
}

impl fmt::Display for Converted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Wrote {} events with {} hits to {}", self.events, self.hits, self.output.display())
    }
}
