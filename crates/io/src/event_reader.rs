//! Reads a file of any format as batches of events.

use std::{
    collections::{BTreeMap, HashSet},
    fs,
    io::ErrorKind,
    path::{Path, PathBuf},
};

use caloscope_core::{Context, Event, Length, Result, Units, invalid, refuse};

use crate::{
    Field, Header, Layout, Rows,
    column::Block,
    formats::{Blocks, Format, Opened},
    names::no_column,
    panics::contain,
    row::Row,
};

/// Keeps memory bounded where a row is a hit, and the event number never changes.
const MAX_HITS: usize = 1 << 24;

/// What a file says before its events are read.
#[derive(Clone, Debug)]
pub struct Contents {
    pub format: &'static str,
    pub header: Header,
    pub rows: Rows,
    /// The names of all its columns.
    pub columns: Vec<String>,
    /// The name of the column of each field that is read.
    pub fields: BTreeMap<Field, String>,
}

impl Contents {
    /// How many events there are, where that is known without reading them.
    pub fn events(&self) -> Option<u64> {
        match self.rows {
            Rows::Hits => None,
            Rows::Events(count) | Rows::Images(count, _) => Some(count),
        }
    }

    /// Refuses a table without this field.
    pub fn require(&self, field: Field) -> Result<()> {
        let is_there = self.fields.contains_key(&field) || matches!(self.rows, Rows::Images(..));
        if is_there { Ok(()) } else { Err(no_column(field, &self.columns)) }
    }
}

/// Gives batches of bounded size, and nothing after an error. Without a column `z`, all hits are at z = 0.
pub struct EventReader {
    path: PathBuf,
    contents: Contents,
    units: Units,
    blocks: Option<Box<dyn Blocks>>,
    rows_read: i64,
    /// Where a row is a hit: the event that the next block may continue, and the run and number of all so far.
    open: Option<Event>,
    seen: HashSet<(Option<i64>, i64)>,
}

impl EventReader {
    /// The file's extension picks the format.
    pub fn open(path: &Path, layout: &Layout) -> Result<Self> {
        Self::open_format(path, layout).at(path.display())
    }

    fn open_format(path: &Path, layout: &Layout) -> Result<Self> {
        match fs::metadata(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => refuse!("there is no such file. Check its name"),
            Ok(file) if file.is_dir() => refuse!("it is a folder. Name the files in it"),
            Ok(file) if !file.is_file() => refuse!("it is not an ordinary file. Save it to one first"),
            Ok(file) if file.len() == 0 => refuse!("it is empty. Copy or make it again"),
            other => other?,
        };
        let format = Format::for_reading(path)?;
        let Opened { header, columns, selection, rows, blocks } = contain(|| (format.open)(path, layout))?;
        let fields = selection.into_iter().map(|(field, at)| (field, columns[at].clone())).collect();
        let contents = Contents { format: format.name, header, rows, columns, fields };
        let mut units = layout.units;
        match rows {
            Rows::Hits => contents.require(Field::Event)?,
            Rows::Events(_) => {}
            // Their positions come from the grid.
            Rows::Images(..) => units.length = Length(1.0),
        }
        let (path, blocks) = (path.to_owned(), Some(blocks));
        Ok(Self { path, contents, units, blocks, rows_read: 0, open: None, seen: HashSet::new() })
    }

    pub fn contents(&self) -> &Contents {
        &self.contents
    }

    fn read(&mut self) -> Result<Option<Vec<Event>>> {
        while let Some(mut blocks) = self.blocks.take() {
            let Some(block) = contain(|| blocks.next())? else { return Ok(self.open.take().map(|last| vec![last])) };
            let events = self.assemble(&block)?;
            self.blocks = Some(blocks);
            if !events.is_empty() {
                return Ok(Some(events));
            }
        }
        Ok(None)
    }

    fn assemble(&mut self, block: &Block) -> Result<Vec<Event>> {
        let mut events = Vec::from_iter(self.open.take());
        let mut row = Row::first(block, self.units)?;
        for index in 0..block[&Field::Energy].rows.len() {
            row.index = index;
            let number = self.number(&row).map_err(|error| invalid!("row {}: {error}", self.rows_read + 1))?;
            self.add(&row, number, &mut events).at(format_args!("event {number}"))?;
            self.rows_read += 1;
        }
        self.open = events.pop_if(|_| self.contents.rows == Rows::Hits);
        Ok(events)
    }

    /// Events without a number count from 0.
    fn number(&self, row: &Row) -> Result<i64> {
        match self.contents.fields.get(&Field::Event) {
            Some(name) => row.integer(Field::Event)?.ok_or_else(|| invalid!("column {name:?} is empty")),
            None => Ok(self.rows_read),
        }
    }

    fn add(&mut self, row: &Row, number: i64, events: &mut Vec<Event>) -> Result<()> {
        if self.contents.rows == Rows::Hits {
            let run = row.integer(Field::Run)?;
            if let Some(event) = events.last_mut().filter(|event| (event.run, event.number) == (run, number)) {
                if event.hits.len() >= MAX_HITS {
                    refuse!("it has more than {MAX_HITS} hits. Name the right column with --columns event=NAME");
                }
                row.check_continues(event)?;
                return row.add_hits(&mut event.hits);
            }
            if !self.seen.insert((run, number)) {
                refuse!(
                    "it comes back in row {}, after other events. Sort the rows by event, \
                     or add a column \"run\" if two events share a number",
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

impl Iterator for EventReader {
    type Item = Result<Vec<Event>>;

    fn next(&mut self) -> Option<Self::Item> {
        self.read().at(self.path.display()).transpose()
    }
}
