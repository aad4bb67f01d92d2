//! Joins classes, weights and the like from a second table to events: by their numbers, or else row by row.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use caloscope_core::{Event, Result, refuse};
use caloscope_io::{EventReader, Field, Layout};

pub(super) struct Labels {
    path: PathBuf,
    fields: Vec<Field>,
    /// By run and event number, or by row; `None` once an event has taken them.
    rows: BTreeMap<(Option<i64>, i64), Option<Event>>,
    taken: i64,
}

impl Labels {
    pub fn read(path: &Path, layout: &Layout) -> Result<Self> {
        let reader = EventReader::open_labels(path, layout)?;
        let mut fields: Vec<Field> = reader.contents().fields.keys().copied().collect();
        if !fields.contains(&Field::Event) {
            fields.retain(|&field| field != Field::Run);
        }
        let mut labels = Self { path: path.to_owned(), fields, rows: BTreeMap::new(), taken: 0 };
        for batch in reader {
            for event in batch? {
                let number = event.number;
                if labels.rows.insert((labels.run(&event), number), Some(event)).is_some() {
                    refuse!(
                        "{}: event {number} is there twice. Give each one row, or add a column \"run\"",
                        path.display()
                    );
                }
            }
        }
        Ok(labels)
    }

    /// What it gives to events.
    pub fn fields(&self) -> impl Iterator<Item = Field> {
        Field::LABELS.into_iter().filter(|field| self.fields.contains(field))
    }

    fn run(&self, event: &Event) -> Option<i64> {
        event.run.filter(|_| self.fields.contains(&Field::Run))
    }

    pub fn attach(&mut self, events: &mut [Event]) -> Result<()> {
        for event in events {
            let number = if self.fields.contains(&Field::Event) { event.number } else { self.taken };
            let (key, path) = ((self.run(event), number), self.path.display());
            let labels = match self.rows.get_mut(&key).map(Option::take) {
                Some(Some(labels)) => labels,
                Some(None) => refuse!("{path}: two events have the number {number}. Give all files a column \"run\""),
                None => {
                    refuse!("{path}: it has no row for event {}. Check that the files belong together", event.number)
                }
            };
            *event = Event {
                pdg: labels.pdg.or(event.pdg),
                // A class of the event's own would hide the table's PDG code.
                class: labels.class.or(event.class.take().filter(|_| labels.pdg.is_none())),
                beam_energy: labels.beam_energy.or(event.beam_energy),
                weight: labels.weight.or(event.weight),
                split: labels.split.or(event.split),
                ..std::mem::take(event)
            };
            self.taken += 1;
        }
        Ok(())
    }

    /// Without numbers, only equal lengths show that rows and events belong together.
    pub fn finish(self) -> Result<()> {
        let Self { path, fields, rows, taken } = self;
        if !fields.contains(&Field::Event) && rows.len() as i64 != taken {
            refuse!("{}: it has {} rows for {taken} events. Give it a column \"event\"", path.display(), rows.len());
        }
        Ok(())
    }
}
