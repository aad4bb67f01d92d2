//! Results that were computed elsewhere, by another tool or an earlier job, and which event each of them belongs to.

use std::{collections::HashMap, path::Path};

use caloscope_core::{Event, Result, refuse};
use caloscope_io::PlainTable;

use super::ResultTable;

pub struct SuppliedResults {
    table: ResultTable,
    /// Each event's place in the table. Without them, the table is in the order of the events.
    places: Option<HashMap<EventKey, usize>>,
    has_runs: bool,
    has_files: bool,
    is_by_row: bool,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct EventKey {
    number: i64,
    run: Option<i64>,
    /// Without its folders.
    file: Option<String>,
}

impl SuppliedResults {
    /// With an entry for each event that will be read.
    pub fn in_order(table: ResultTable) -> Self {
        Self { table, places: None, has_runs: false, has_files: false, is_by_row: false }
    }

    /// A table in any format. Its column `event`, and `run` and `file` if it has them, say which event a row belongs to.
    /// Without those it has a row per event, in their order.
    pub fn new(mut plain: PlainTable) -> Result<Self> {
        let numbers = plain.take_integers("event");
        let runs = plain.take_integers("run");
        let files = plain.take_texts("file");
        let mut table = ResultTable::new(plain.numbers.iter().map(|(name, _)| name.clone()).collect());
        let row = |row: usize| plain.numbers.iter().map(move |(_, values)| values[row] as f32);
        let Some(numbers) = numbers else {
            (0..plain.rows).for_each(|number| table.push_event(row(number)));
            return Ok(Self { is_by_row: true, ..Self::in_order(table) });
        };
        let mut places = HashMap::new();
        let mut rows_of_events: Vec<Vec<usize>> = Vec::new();
        for (at, number) in numbers.into_iter().enumerate() {
            let Some(number) = number else { refuse!("row {} has no `event`", at + 1) };
            let key = EventKey {
                number,
                // A friend tree has -1 for an unknown run.
                run: runs.as_ref().and_then(|runs| runs[at]).filter(|&run| run != -1),
                file: files.as_ref().map(|files| file_name(Path::new(&files[at]))),
            };
            let place = *places.entry(key).or_insert(rows_of_events.len());
            rows_of_events.resize(rows_of_events.len().max(place + 1), Vec::new());
            rows_of_events[place].push(at);
        }
        rows_of_events.into_iter().for_each(|rows| table.push_event(rows.into_iter().flat_map(row)));
        Ok(Self { table, places: Some(places), has_runs: runs.is_some(), has_files: files.is_some(), is_by_row: false })
    }

    pub fn table(&self) -> &ResultTable {
        &self.table
    }

    /// Whether it came without a column `event`, so that each row was taken for one event.
    pub fn is_by_row(&self) -> bool {
        self.is_by_row
    }

    pub fn is_in_order(&self) -> bool {
        self.places.is_none()
    }

    /// The place in the table of an event from this file, after so many others were read.
    pub fn place_of(&self, event: &Event, file: &Path, events_before: usize) -> Option<usize> {
        let Some(places) = &self.places else { return Some(events_before).filter(|&at| at < self.table.event_count()) };
        let key = EventKey {
            number: event.number,
            run: event.run.filter(|_| self.has_runs),
            file: self.has_files.then(|| file_name(file)),
        };
        places.get(&key).copied()
    }
}

fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().display().to_string()
}
