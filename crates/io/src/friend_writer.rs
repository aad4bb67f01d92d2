//! Writes results as a ROOT tree whose entries match those of the events' own tree, to be attached as its friend.

use std::path::PathBuf;

use caloscope_core::{Context, Result};

use crate::{
    Header, Output, Value,
    column::{Column, Shape, Values},
    formats::{BlockWriter, Format},
};

/// That makes baskets of about ROOT's own size.
const BASKET_VALUES: usize = 1 << 13;

/// What is written of each event.
#[derive(Clone, Debug)]
pub struct Sheet {
    /// Becomes the tree's name.
    pub name: &'static str,
    pub columns: Vec<String>,
    /// Whether an event has one row, or any number, which become vectors.
    pub shape: Shape,
}

/// A tree has no gaps: a missing result is NaN, which fails every cut, and a missing key is -1.
pub struct FriendWriter {
    path: PathBuf,
    writer: Box<dyn BlockWriter>,
    keys: Vec<Column>,
    columns: Vec<Column>,
    /// The rows of the current event.
    event: Vec<Column>,
    size: usize,
    /// Whether an event has shown which columns hold text.
    knows_kinds: bool,
}

impl FriendWriter {
    /// `keys` name the columns that say which event an entry belongs to.
    pub fn create(output: Output, keys: &[String], sheet: &Sheet) -> Result<Self> {
        let path = output.target().path.clone();
        let format = Format::for_writing(&path, |_| true).at(path.display())?;
        let writer = (format.create)(output, &Header::default(), sheet.name).at(path.display())?;
        let empty = |names: &[String], shape| {
            names.iter().map(|name| Column::new(name, shape, Values::Floats(Vec::new()))).collect()
        };
        let columns = empty(&sheet.columns, sheet.shape);
        let event = empty(&sheet.columns, Shape::Single);
        Ok(Self {
            path,
            writer,
            keys: empty(keys, Shape::Single),
            columns,
            event,
            size: 0,
            knows_kinds: sheet.shape == Shape::List,
        })
    }

    /// Adds a row to the current event.
    pub fn row(&mut self, values: &[Value]) -> Result<()> {
        self.knows_kinds = true;
        self.event.iter_mut().zip(values).try_for_each(|(column, &value)| {
            let value = match value {
                Value::Integer(count) => Value::Float(count as f32),
                Value::Missing => Value::Float(f32::NAN),
                other => other,
            };
            column.adopt(value);
            column.push(value)
        })
    }

    /// Writes the current event once for each of the `entries` that it has in its own tree. It may have no row.
    pub fn end_event(&mut self, keys: &[Value], entries: usize) -> Result<()> {
        let as_list = |rows: Column| Column::of_lists("", [rows.values.len()], rows.values);
        let event: Vec<Column> = self.event.iter_mut().map(Column::take).map(as_list).collect();
        for _ in 0..entries {
            if self.size >= BASKET_VALUES && self.knows_kinds {
                self.flush()?;
            }
            for (column, &key) in self.keys.iter_mut().zip(keys) {
                let key = if key == Value::Missing { Value::Integer(-1) } else { key };
                column.adopt(key);
                column.push(key)?;
            }
            self.columns.iter_mut().zip(&event).try_for_each(|(column, own)| column.extend(own, 0..1))?;
            self.size += event.first().map_or(0, |own| own.count(0)).max(1);
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<()> {
        self.flush()?;
        self.writer.finish().at(self.path.display())
    }

    fn flush(&mut self) -> Result<()> {
        self.size = 0;
        self.columns.iter_mut().for_each(fill_gaps);
        let columns: Vec<Column> = self.keys.iter_mut().chain(&mut self.columns).map(Column::take).collect();
        self.writer.write(&columns).at(self.path.display())
    }
}

/// Gives NaN to the entries without a number. ROOT's writer takes a gap among texts for an empty one.
fn fill_gaps(column: &mut Column) {
    if column.shape == Shape::Single && matches!(column.values, Values::Floats(_)) {
        let values = (0..column.rows.len()).map(|row| column.number(row, 0).unwrap_or(f64::NAN)).collect();
        *column = Column::of_singles(&column.name, Values::Floats(values));
    }
}
