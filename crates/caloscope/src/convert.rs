//! Writes the events of any files as one file of any format, or a report's figure as PNG or PDF.

use std::{
    fmt, fs,
    io::Write,
    path::{Path, PathBuf},
};

use caloscope_core::{Context, Event, Progress, Result};
use caloscope_io::{EventWriter, Header, Target};
use caloscope_report::Picture;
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

#[derive(Debug, Serialize)]
pub struct Rendered {
    pub output: PathBuf,
}

/// Takes a figure in SVG, as reports and displays have them.
pub fn convert_figure(path: &Path, target: &Target) -> Result<Rendered> {
    let picture = Picture::of(&target.extension()).at(target.path.display())?;
    let mut output = target.file(&[path.to_owned()])?;
    let bytes = picture.render(&fs::read_to_string(path).at(path.display())?).at(path.display())?;
    output.write_all(&bytes).at(target.path.display())?;
    output.finish().map(|()| Rendered { output: target.path.clone() })
}

impl fmt::Display for Rendered {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Wrote {}", self.output.display())
    }
}

impl fmt::Display for Converted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Wrote {} events with {} hits to {}", self.events, self.hits, self.output.display())
    }
}
