//! The hits of all events end to end, beside a column that says how many each event has.

use caloscope_core::{Context, Error, Result, invalid, refuse};

use crate::{
    column::{Column, Values, whole},
    formats::{BLOCK_EVENTS, BLOCK_VALUES, BlockReader},
    limits::{MAX_HITS, too_many_hits},
};

/// Gives blocks with a row an event: first a list for each column of the hits, then the columns of the events.
pub struct Concatenated {
    hits: RowQueue,
    /// Its first column is the number of hits.
    events: RowQueue,
    /// The name of that column.
    count_name: String,
}

/// Hands out the rows of some blocks in any numbers.
struct RowQueue {
    blocks: Box<dyn BlockReader>,
    block: Vec<Column>,
    /// How many rows of `block` are gone.
    taken: usize,
}

impl RowQueue {
    fn new(blocks: Box<dyn BlockReader>, columns: usize) -> Self {
        Self { blocks, block: vec![Column::of_singles("", Values::Floats(Vec::new())); columns], taken: 0 }
    }

    /// How many rows are at hand, which is none only at the end.
    fn ready(&mut self) -> Result<usize> {
        while self.block.first().is_none_or(|column| column.rows.len() == self.taken) {
            let Some(block) = self.blocks.next()? else { return Ok(0) };
            self.block = block;
            self.taken = 0;
        }
        Ok(self.block[0].rows.len() - self.taken)
    }

    /// The next rows, or `None` if there are fewer.
    fn take(&mut self, mut rows: usize) -> Result<Option<Vec<Column>>> {
        let mut columns: Vec<Column> = self.block.iter().map(Column::cleared).collect();
        while rows > 0 {
            let count = self.ready()?.min(rows);
            if count == 0 {
                return Ok(None);
            }
            for (column, source) in columns.iter_mut().zip(&self.block) {
                column.extend(source, self.taken..self.taken + count)?;
            }
            self.taken += count;
            rows -= count;
        }
        Ok(Some(columns))
    }
}

impl Concatenated {
    pub fn new(hits: Box<dyn BlockReader>, hit_columns: usize, events: Box<dyn BlockReader>, count_name: &str) -> Self {
        Self {
            hits: RowQueue::new(hits, hit_columns),
            events: RowQueue::new(events, 0),
            count_name: count_name.to_owned(),
        }
    }

    fn hit_count(&self, row: usize) -> Result<usize> {
        let column = &self.events.block[0];
        let count = match (&column.values, column.rows[row].clone().and_then(|mut range| range.next())) {
            (Values::Integers(counts), Some(at)) => counts[at],
            (Values::Floats(counts), Some(at)) => whole(counts[at])?,
            _ => refuse!("it has a gap or a text where a number of hits should be"),
        };
        match usize::try_from(count) {
            Ok(count) if count <= MAX_HITS => Ok(count),
            Ok(_) => Err(too_many_hits()),
            Err(_) => refuse!("{count} is no number of hits"),
        }
    }

    fn mismatch(&self, more_or_fewer: &str) -> Error {
        invalid!(
            "column {:?} counts {more_or_fewer} hits than there are. Name the column that counts each event's hits with \
             «columns=nhits=NAME», or make the file again",
            self.count_name
        )
    }
}

impl BlockReader for Concatenated {
    fn next(&mut self) -> Result<Option<Vec<Column>>> {
        let hits_ready = self.hits.ready()?;
        let events_ready = self.events.ready()?;
        if events_ready == 0 {
            return if hits_ready == 0 { Ok(None) } else { Err(self.mismatch("fewer")) };
        }
        let mut counts = Vec::new();
        let mut total = 0;
        while counts.len() < events_ready.min(BLOCK_EVENTS) && total < BLOCK_VALUES {
            let count = self.hit_count(self.events.taken + counts.len());
            let count = count.at(format_args!("column {:?}", self.count_name))?;
            counts.push(count);
            total += count;
        }
        let hits = self.hits.take(total)?.ok_or_else(|| self.mismatch("more"))?;
        if let Some(column) = hits.iter().find(|column| column.values.len() != total) {
            refuse!("column {:?} has not one value for each hit. Check «columns»", column.name);
        }
        let lists = hits.into_iter().map(|hits| Column::of_lists(&hits.name, counts.iter().copied(), hits.values));
        Ok(self.events.take(counts.len())?.map(|events| lists.chain(events).collect()))
    }
}
