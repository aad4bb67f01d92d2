//! A second table about the events, whose rows are found by run and event number, or else by their order.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use caloscope_core::{Event, Result, refuse};
use caloscope_io::{Contents, EventReader, Field};

/// The run, where the table has runs, and the event's number or its place in the order.
type Key = (Option<i64>, i64);

pub struct JoinedTable {
    pub path: PathBuf,
    pub contents: Contents,
    /// What the table says of each event; `None` once an event has taken it.
    entries: BTreeMap<Key, Option<Event>>,
    events_joined: usize,
}

impl JoinedTable {
    /// Holds the whole table in memory.
    pub fn read(path: &Path, reader: EventReader) -> Result<Self> {
        let contents = reader.contents().clone();
        let mut table = Self { path: path.to_owned(), contents, entries: BTreeMap::new(), events_joined: 0 };
        for batch in reader {
            for entry in batch? {
                let number = entry.number;
                if table.entries.insert(table.key(&entry, table.entries.len()), Some(entry)).is_some() {
                    refuse!("{}: event {number} is there twice. Give it once, or add a column \"run\"", path.display());
                }
            }
        }
        Ok(table)
    }

    pub fn forget_times(&mut self) {
        self.contents.fields.remove(&Field::Time);
        self.entries.values_mut().flatten().flat_map(|entry| &mut entry.hits).for_each(|hit| hit.time = None);
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub fn has_numbers(&self) -> bool {
        self.contents.fields.contains_key(&Field::Event)
    }

    fn key(&self, event: &Event, place: usize) -> Key {
        if self.has_numbers() {
            (event.run.filter(|_| self.contents.fields.contains_key(&Field::Run)), event.number)
        } else {
            (None, place as i64)
        }
    }

    /// The entry for an event at this place in the order of events, without taking it.
    pub fn peek(&self, event: &Event, place: usize) -> Option<&Event> {
        self.entries.get(&self.key(event, place))?.as_ref()
    }

    /// The entry for the next event, if the table lists it.
    pub fn take(&mut self, event: &Event) -> Result<Option<Event>> {
        let key = self.key(event, self.events_joined);
        self.events_joined += 1;
        match self.entries.get_mut(&key).map(Option::take) {
            Some(None) => refuse!(
                "{}: two events have the number {}. Give it and the events a column \"run\"",
                self.path.display(),
                event.number
            ),
            entry => Ok(entry.flatten()),
        }
    }

    /// The first entry that no event has taken.
    pub fn left_over(&self) -> Option<&Event> {
        self.entries.values().flatten().next()
    }

    /// Without numbers, only equal lengths show that the rows and the events belong together.
    pub fn check_length(&self) -> Result<()> {
        if !self.has_numbers() && self.entries.len() != self.events_joined {
            refuse!(
                "{}: it has {} rows for {} events. Give it a column \"event\"",
                self.path.display(),
                self.entries.len(),
                self.events_joined
            );
        }
        Ok(())
    }
}
