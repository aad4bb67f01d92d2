//! Reads a file of any format as batches of events.

use std::{
    collections::BTreeMap,
    fs,
    io::ErrorKind,
    path::{Path, PathBuf},
};

use caloscope_core::{Context, Event, Result, Units, invalid, refuse};

use crate::{
    Field, Form, Header, Layout, Rows, Table,
    column::{Block, Column},
    formats::{Blocks, Format, Opened},
    images::Images,
    names::no_column,
    panics::contain,
    plan::Plan,
    row::Row,
    seen::Seen,
    units::Measure,
};

/// What a file holds, whether or not that makes events.
#[derive(Clone, Debug)]
pub struct Catalogue {
    pub format: &'static str,
    pub tables: Vec<Table>,
}

impl Catalogue {
    pub fn read(path: &Path, layout: &Layout) -> Result<Self> {
        let (format, opened) = open(path, layout).at(path.display())?;
        Ok(Self { format: format.name, tables: opened.tables })
    }
}

/// What a file says about its events before they are read.
#[derive(Clone, Debug)]
pub struct Contents {
    pub header: Header,
    /// The name of the tree or group that is read; empty if the format has none.
    pub tree: String,
    pub rows: Rows,
    /// Whether a row is an entry of a ROOT tree, which a friend tree must match.
    pub has_entries: bool,
    /// The names of the columns of each field that is read.
    pub fields: BTreeMap<Field, Vec<String>>,
    /// Those that the user states, or else the format's own.
    pub units: Units,
    /// What to say to those who need a z, if the hits have none.
    no_depth: Option<String>,
}

impl Contents {
    /// How many events there are, where that is known without reading them.
    pub fn events(&self) -> Option<u64> {
        match self.rows {
            Rows::Hits | Rows::Labels => None,
            Rows::Events(count) | Rows::Images(count, _) => Some(count),
        }
    }

    /// Refuses hits without a z or a layer, unless the user has left those out.
    pub fn require_depth(&self) -> Result<()> {
        self.no_depth.as_ref().map_or(Ok(()), |message| Err(invalid!("{message}")))
    }
}

/// Gives batches of bounded size, and nothing after an error. Without a z or a layer, all hits are at z = 0.
pub struct EventReader {
    path: PathBuf,
    contents: Contents,
    layout: Layout,
    /// The field of each column of the blocks.
    fields: Vec<Field>,
    blocks: Option<Box<dyn Blocks>>,
    /// The first block, if it was needed early.
    ahead: Option<Block>,
    rows_read: i64,
    /// Where a row is a hit: the event that the next block may continue, its `file`, and all events so far.
    open: Option<Event>,
    file: Option<String>,
    seen: Seen,
}

fn open(path: &Path, layout: &Layout) -> Result<(&'static Format, Opened)> {
    match fs::metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => refuse!("there is no such file. Check its name"),
        Ok(file) if file.is_dir() => refuse!("it is a folder. Name the files in it"),
        Ok(file) if !file.is_file() => refuse!("it is not an ordinary file. Save it to one first"),
        Ok(file) if file.len() == 0 => refuse!("it is empty. Copy or make it again"),
        other => other?,
    };
    let format = Format::for_reading(path)?;
    Ok((format, contain(|| (format.open)(path, &layout.columns))?))
}

impl EventReader {
    /// The file's extension picks the format.
    pub fn open(path: &Path, layout: &Layout) -> Result<Self> {
        Self::new(path, layout, Plan::events).at(path.display())
    }

    /// Reads a table with a row an event and some of [`Field::LABELS`], as events without hits.
    pub fn open_labels(path: &Path, layout: &Layout) -> Result<Self> {
        Self::new(path, &layout.of_truth(), Plan::labels).at(path.display())
    }

    /// Reads a table of true photons, as events with a hit for each.
    pub fn open_photons(path: &Path, layout: &Layout) -> Result<Self> {
        Self::new(path, &layout.of_truth(), Plan::photons).at(path.display())
    }

    fn new(path: &Path, layout: &Layout, plan: fn(&[Table], &Layout) -> Result<Plan>) -> Result<Self> {
        let (format, Opened { header, axes, tables, read }) = open(path, layout)?;
        let detector = layout.detector.clone().or_else(|| header.detector.clone());
        let layout = Layout { detector, axes: layout.axes.or(axes), ..layout.clone() };
        let Plan { table: place, selection, rows, units } = plan(&tables, &layout)?;
        let table = &tables[place];
        let mut blocks = contain(|| read(place, &selection))?;
        let mut fields: Vec<Field> = selection.iter().map(|&(field, _)| field).collect();
        if let (Rows::Images(_, axes), Some(detector)) = (rows, &layout.detector) {
            blocks = Box::new(Images::new(blocks, axes, detector.grid()));
            fields.splice(..1, Images::FIELDS);
        }
        let has_depth = fields.contains(&Field::Z) || fields.contains(&Field::Layer);
        let mut contents = Contents {
            header,
            tree: table.name.clone(),
            rows,
            has_entries: format.has_entries(),
            fields: BTreeMap::new(),
            units: layout.units.or(units),
            no_depth: (!has_depth && layout.columns.get(Field::Z).is_none())
                .then(|| no_column(Field::Z, table).to_string()),
        };
        for &(field, at) in &selection {
            contents.fields.entry(field).or_default().push(table.columns[at].name.clone());
        }
        let (path, blocks) = (path.to_owned(), Some(blocks));
        let (ahead, open, file, seen) = (None, None, None, Seen::default());
        let mut reader = Self { path, contents, layout, fields, blocks, ahead, rows_read: 0, open, file, seen };
        let may_be_of_hits = |&(field, at): &(Field, usize)| {
            field == Field::Pdg && (rows == Rows::Hits || table.columns[at].form != Form::Single)
        };
        if selection.iter().any(may_be_of_hits) && reader.layout.columns.get(Field::Pdg).is_none() {
            reader.drop_pdg_of_hits()?;
        }
        Ok(reader)
    }

    /// Geant4's steps each have the code of the particle that made them, which says nothing of the event's class.
    fn drop_pdg_of_hits(&mut self) -> Result<()> {
        let Some(mut block) = self.next_block()? else { return Ok(()) };
        let (pdg, event) = (&block[&Field::Pdg], block.get(&Field::Event).filter(|_| self.contents.rows == Rows::Hits));
        let changes_within_event = |row: usize| {
            let repeats = |column: &Column| row > 0 && column.repeats(row - 1..row + 1) == 2;
            let has_same_series = [Field::Run, Field::File].iter().filter_map(|field| block.get(field)).all(repeats);
            pdg.count(row) > 1 || event.is_some_and(repeats) && has_same_series && !repeats(pdg)
        };
        if (0..pdg.rows.len()).any(changes_within_event) {
            block.remove(&Field::Pdg);
            self.contents.fields.remove(&Field::Pdg);
        }
        self.ahead = Some(block);
        Ok(())
    }

    pub fn contents(&self) -> &Contents {
        &self.contents
    }

    fn read(&mut self) -> Result<Option<Vec<Event>>> {
        while let Some(block) = self.next_block()? {
            let events = self.assemble(&block)?;
            if !events.is_empty() {
                return Ok(Some(events));
            }
        }
        Ok(self.open.take().map(|last| vec![last]))
    }

    fn next_block(&mut self) -> Result<Option<Block>> {
        let (None, Some(blocks)) = (&self.ahead, &mut self.blocks) else { return Ok(self.ahead.take()) };
        let Some(columns) = contain(|| blocks.next())? else {
            self.blocks = None;
            return Ok(None);
        };
        let mut block = Block::new();
        let is_read = |(field, _): &(&Field, Column)| field.is_of_hit() || self.contents.fields.contains_key(field);
        for (&field, column) in self.fields.iter().zip(columns).filter(is_read) {
            let column = if let Some(earlier) = block.get(&field) { earlier.joined(&column)? } else { column };
            block.insert(field, column);
        }
        Ok(Some(block))
    }

    fn assemble(&mut self, block: &Block) -> Result<Vec<Event>> {
        let mut events = Vec::from_iter(self.open.take());
        let measure = Measure::new(self.contents.units, &self.layout)?;
        let mut row = Row::new(block, &measure);
        while row.advance() {
            if self.contents.rows == Rows::Hits {
                row.widen();
            }
            let number = self.number(&row).map_err(|error| invalid!("row {}: {error}", self.rows_read + 1))?;
            self.add(&row, number, &mut events).at(format_args!("event {number}"))?;
            self.rows_read += row.rows.len() as i64;
        }
        self.open = events.pop_if(|_| self.contents.rows == Rows::Hits);
        Ok(events)
    }

    /// Events without a number count from 0.
    fn number(&self, row: &Row) -> Result<i64> {
        match self.contents.fields.get(&Field::Event) {
            Some(names) => row.integer(Field::Event)?.ok_or_else(|| invalid!("column {:?} is empty", names[0])),
            None => Ok(self.rows_read),
        }
    }

    fn add(&mut self, row: &Row, number: i64, events: &mut Vec<Event>) -> Result<()> {
        if self.contents.rows == Rows::Hits {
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

impl Iterator for EventReader {
    type Item = Result<Vec<Event>>;

    fn next(&mut self) -> Option<Self::Item> {
        let batch = self.read().at(self.path.display());
        if batch.is_err() {
            (self.blocks, self.open) = (None, None);
        }
        batch.transpose()
    }
}
