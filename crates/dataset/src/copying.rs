//! Writes events that were read, with the user's own branches.

use caloscope_core::{Geometry, Origin, Progress, Result};
use caloscope_io::{Carried, EventWriter, Header, Sink, listed};

use crate::{EventBatches, Shower, Source};

/// Takes any of the showers of a source, in their order.
pub struct EventCopier<'a> {
    source: &'a Source,
    writer: EventWriter,
    /// For each file, where the values of the written branches are among those of its showers.
    branch_places: Vec<Vec<usize>>,
    left_out: Vec<String>,
}

impl Source {
    /// Opens the events with the branches that an [`EventCopier`] carries along.
    pub fn events_to_copy(&self, model_detector: Option<&Geometry>) -> Result<EventBatches> {
        EventBatches::open_with(self, model_detector, self.branches.clone().map_or(Carried::All, Carried::Named))
    }
}

impl<'a> EventCopier<'a> {
    /// The `events` are from [`Source::events_to_copy`]. Only the branches that all their files have are written.
    pub fn create(source: &'a Source, events: &EventBatches, output: Sink, origin: Option<Origin>) -> Result<Self> {
        let mut writer = EventWriter::create(output, &Header { detector: events.detector().cloned(), origin })?;
        writer.expect(events.fields());
        let plans = || events.contents().iter().filter(|file| file.events() != Some(0)).map(|file| &file.branches);
        let mut names = Vec::new();
        let mut left_out = Vec::new();
        for name in plans().flat_map(|plan| plan.carried().iter().chain(&plan.left_out)) {
            if !names.contains(name) && !left_out.contains(name) {
                let is_in_all = plans().all(|plan| plan.carried().contains(name));
                if is_in_all { &mut names } else { &mut left_out }.push(name.clone());
            }
        }
        writer.expect_branches(&names);
        let branch_places = events.contents().iter().map(|file| {
            let place = |name| Some(file.branches.needed + file.branches.carried().iter().position(|own| own == name)?);
            names.iter().filter_map(place).collect()
        });
        Ok(Self { source, writer, branch_places: branch_places.collect(), left_out })
    }

    pub fn write(&mut self, shower: &Shower) -> Result<()> {
        if self.source.files.len() > 1 {
            self.writer.begin_file(&self.source.files[shower.file].path.to_string_lossy());
        }
        let values = self.branch_places[shower.file].iter().map(|&place| shower.branches[place].clone());
        self.writer.write_with_branches(&shower.event, values)
    }

    /// Whether the file holds the energies of the detector's cells, rather than hits.
    pub fn writes_images(&self) -> bool {
        self.writer.writes_images()
    }

    /// Says what the file lacks.
    pub fn finish(self, progress: &dyn Progress) -> Result<()> {
        self.writer.omission().iter().for_each(|omission| progress.note(omission));
        if !self.left_out.is_empty() {
            progress.note(&format!("These columns are not carried along: {}", listed(&self.left_out)));
        }
        self.writer.finish()
    }
}
