//! Makes events of rows.

use caloscope_core::{Context, Event, Result, Units, invalid, refuse};

use crate::{Field, Layout, Rows, column::Block, row::Row, seen::Seen, units::Measure};

pub struct Assembly {
    rows: Rows,
    units: Units,
    layout: Layout,
    rows_read: i64,
    /// Where a row is a hit: the event that the next block may continue, its `file`, and all events so far.
    pub open: Option<Event>,
    file: Option<String>,
    seen: Seen,
}

impl Assembly {
    pub fn new(rows: Rows, units: Units, layout: Layout) -> Self {
        Self { rows, units, layout, rows_read: 0, open: None, file: None, seen: Seen::default() }
    }

    /// The events that are whole after this block.
    pub fn add_block(&mut self, block: &Block) -> Result<Vec<Event>> {
        let mut events = Vec::from_iter(self.open.take());
        let measure = Measure::new(self.units, &self.layout)?;
        let mut row = Row::new(block, &measure);
        while row.advance() {
            if self.rows == Rows::Hits {
                row.widen();
            }
            let number = self.number(&row, block).map_err(|error| invalid!("row {}: {error}", self.rows_read + 1))?;
            self.add(&row, number, &mut events).at(format_args!("event {number}"))?;
            self.rows_read += row.rows.len() as i64;
        }
        self.open = events.pop_if(|_| self.rows == Rows::Hits);
        Ok(events)
    }

    /// Events without a number count from 0.
    fn number(&self, row: &Row, block: &Block) -> Result<i64> {
        match block.get(&Field::Event) {
            Some(column) => row.integer(Field::Event)?.ok_or_else(|| invalid!("column {:?} is empty", column.name)),
            None => Ok(self.rows_read),
        }
    }

    fn add(&mut self, row: &Row, number: i64, events: &mut Vec<Event>) -> Result<()> {
        if self.rows == Rows::Hits {
            let (run, file) = (row.integer(Field::Run)?, row.text(Field::File)?);
            let is_same = |event: &&mut Event| (event.run, event.number) == (run, number) && file == self.file;
            if let Some(event) = events.last_mut().filter(is_same) {
                row.check_continues(event)?;
                return row.add_hits(&mut event.hits);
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
        let mut event = row.event(number)?;
        row.add_hits(&mut event.hits)?;
        events.push(event);
        Ok(())
    }
}
