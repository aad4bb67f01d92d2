//! Makes events of rows.

use std::sync::Arc;

use caloscope_core::{Context, Error, Event, Result, invalid, refuse};

use crate::{
    BranchValue, Field, Rows,
    branches::NumberCoding,
    column::{Block, Column},
    conversion::Conversion,
    feed::FedBlock,
    row::Row,
    seen::Seen,
};

/// An event, whether or not all of it could be read.
#[derive(Debug)]
pub struct ReadEvent {
    pub event: Event,
    /// How many rows of its table it takes up.
    pub rows: usize,
    /// What is wrong with it. It then has no hits, and only those labels that could be read.
    pub fault: Option<Error>,
    /// In the order of the file's [`BranchPlan`](crate::BranchPlan).
    pub branches: Vec<BranchValue>,
}

impl ReadEvent {
    /// The event, unless something is wrong with it.
    pub fn sound(self) -> Result<Event> {
        self.fault.map_or(Ok(()), Err).at(format_args!("event {}", self.event.number)).map(|()| self.event)
    }

    /// Adds what its last rows have in the user's own branches.
    fn add_branches(&mut self, row: &Row, columns: &[Column], coding: NumberCoding) {
        let earlier = self.rows - row.rows.len();
        for (number, column) in columns.iter().enumerate() {
            for (earlier, value) in (earlier..).zip(BranchValue::of_rows(column, row.rows.clone(), coding)) {
                match self.branches.get_mut(number) {
                    Some(known) => known.add_row(value, earlier),
                    None => self.branches.push(value),
                }
            }
        }
    }

    /// Adds the hits of a row, while the event has no fault.
    fn add_hits(&mut self, row: &Row) {
        if self.fault.is_none() {
            let agreement = if self.rows == 0 { Ok(()) } else { row.check_continues(&self.event) };
            self.fault = agreement.and_then(|()| row.add_hits(&mut self.event.hits)).err();
        }
        if self.fault.is_some() {
            self.event.hits = Vec::new();
        }
        self.rows += row.rows.len();
    }
}

pub struct Assembly {
    rows: Rows,
    /// An error waits for the first block, since a file is opened once before its detector and that one's MIP are known.
    conversion: Result<Arc<Conversion>, String>,
    coding: NumberCoding,
    rows_read: i64,
    /// Where a row is a hit, the event that the next block may continue.
    pub unfinished: Option<ReadEvent>,
    /// What the column `file` holds for the last event.
    file: Option<String>,
    seen: Seen,
}

impl Assembly {
    pub fn new(rows: Rows, conversion: Result<Conversion>, coding: NumberCoding) -> Self {
        let conversion = conversion.map(Arc::new).map_err(|error| error.to_string());
        Self { rows, conversion, coding, rows_read: 0, unfinished: None, file: None, seen: Seen::default() }
    }

    /// The events that are whole after this block. It fails only where it cannot tell which event a row belongs to.
    pub fn add_block(&mut self, FedBlock { fields: block, branches }: &FedBlock) -> Result<Vec<ReadEvent>> {
        let mut events = Vec::from_iter(self.unfinished.take());
        let conversion = self.conversion.clone().map_err(Error::Invalid)?;
        let mut row = Row::new(block, &conversion);
        while row.advance() {
            if self.rows == Rows::Hits {
                row.widen();
            }
            let number = self.number(&row, block).at(format_args!("row {}", self.rows_read + 1))?;
            self.add(&row, number, &mut events).at(format_args!("event {number}"))?;
            events.last_mut().into_iter().for_each(|event| event.add_branches(&row, branches, self.coding));
            self.rows_read += row.rows.len() as i64;
        }
        self.unfinished = events.pop_if(|_| self.rows == Rows::Hits);
        Ok(events)
    }

    /// Events without a number count from 0.
    fn number(&self, row: &Row, block: &Block) -> Result<i64> {
        match block.get(&Field::Event) {
            Some(column) => row.integer(Field::Event)?.ok_or_else(|| invalid!("column {:?} is empty", column.name)),
            None => Ok(self.rows_read),
        }
    }

    fn add(&mut self, row: &Row, number: i64, events: &mut Vec<ReadEvent>) -> Result<()> {
        if self.rows == Rows::Hits {
            let run = row.integer(Field::Run)?;
            let file = row.text(Field::File)?;
            let is_same =
                |last: &&mut ReadEvent| last.event.number == number && last.event.run == run && file == self.file;
            if let Some(last) = events.last_mut().filter(is_same) {
                last.add_hits(row);
                return Ok(());
            }
            self.file.clone_from(&file);
            if !self.seen.insert((file, run), number) {
                refuse!(
                    "it comes back in row {}, after other events. Sort the rows by event, or add a column \"run\" \
                     if two events share a number. Geant4 mixes its threads' rows if it merges them: read each thread's file",
                    self.rows_read + 1
                );
            }
        }
        let (event, fault) = row.event(number);
        let mut event = ReadEvent { event, rows: 0, fault, branches: Vec::new() };
        event.add_hits(row);
        events.push(event);
        Ok(())
    }
}
