//! Writes the events of any files as one file of any format.

use std::{fmt, path::PathBuf};

use caloscope_core::{Event, Progress, Result};
use caloscope_io::{EventWriter, Header, Target};
use serde::Serialize;

use crate::reading::{Events, Source};

#[derive(Debug, Serialize)]
pub struct Converted {
    pub output: PathBuf,
    pub events: u64,
    pub hits: u64,
}

/// Hits stay as they are, but for their units. Only images hold cells instead.
pub fn convert(source: &Source, target: &Target, progress: &dyn Progress) -> Result<Converted> {
    let output = target.file(&source.paths())?;
    let batches = Events::open(source, None)?;
    let mut origins = batches.contents().iter().map(|contents| &contents.header.origin);
    let origin = origins.next().filter(|first| origins.all(|other| other == *first)).cloned().flatten();
    let mut writer = EventWriter::create(output, &Header { detector: batches.detector().cloned(), origin })?;
    writer.expect(batches.fields());
    let mut converted = Converted { output: target.path.clone(), events: 0, hits: 0 };
    let mut cells = 0;
    progress.start("Converting", batches.total());
    for showers in batches {
        let showers = showers?;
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

impl fmt::Display for Converted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Wrote {} events with {} hits to {}", self.events, self.hits, self.output.display())
    }
}
