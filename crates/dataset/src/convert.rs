//! Writes the events of any files as one file of any format.

use std::{fmt, path::PathBuf};

use caloscope_core::{Event, Origin, Progress, Result};
use caloscope_io::{Destination, EventWriter, Header};
use serde::Serialize;

use crate::{EventBatches, Source};

#[derive(Debug, Serialize)]
pub struct Converted {
    pub output: PathBuf,
    pub events: u64,
    pub hits: u64,
}

/// Hits stay as they are, but for their units and their frame. Only images hold cells instead.
pub fn convert<'a>(source: &Source, target: impl Into<Destination<'a>>, progress: &dyn Progress) -> Result<Converted> {
    let target = target.into();
    let output = target.open(&source.paths())?;
    let batches = EventBatches::open(source, None)?;
    let header = Header { detector: batches.detector().cloned(), origin: common_origin(&batches) };
    let mut writer = EventWriter::create(output, &header)?;
    writer.expect(batches.fields());
    let mut converted = Converted { output: target.to_string().into(), events: 0, hits: 0 };
    let mut cells = 0;
    progress.start("Converting", batches.total());
    for showers in batches {
        let showers = showers?;
        if let Some(first) = showers.first().filter(|_| source.files.len() > 1) {
            writer.begin_file(&source.files[first.file].path.display().to_string());
        }
        cells += showers.iter().map(|shower| shower.deposits.count() as u64).sum::<u64>();
        let events: Vec<Event> = showers.into_iter().map(|shower| shower.event).collect();
        writer.write(&events)?;
        converted.events += events.len() as u64;
        converted.hits += events.iter().map(|event| event.hits.len() as u64).sum::<u64>();
        progress.reach(converted.events)?;
    }
    if let Some(omission) = writer.omission() {
        progress.note(&omission);
    }
    if writer.writes_images() && cells < converted.hits {
        let hits = std::mem::replace(&mut converted.hits, cells);
        progress
            .note(&format!("{hits} hits became {cells} cells: those in one cell add up, and the threshold applies"));
    }
    writer.finish()?;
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
