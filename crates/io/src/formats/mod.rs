//! The table of formats. A format only moves columns between a file and memory; what they mean is decided elsewhere.

mod abreast;
mod array;
mod csv;
mod element;
mod hdf5;
mod numpy;
mod parquet;
mod root;

use std::{fmt::Display, path::Path};

use caloscope_core::{Error, Result, invalid};

use crate::{Axes, ColumnNames, Field, Header, Output, Table, column::Column, names::Selection};

const FORMATS: &[Format] = &[parquet::FORMAT, root::FORMAT, hdf5::FORMAT, csv::CSV, csv::TSV, numpy::NPZ, numpy::NPY];

/// A block that is read holds about this many values of its longest column,
pub const BLOCK_VALUES: usize = 1 << 17;
/// and at most this many rows that are events.
pub const BLOCK_EVENTS: usize = 4096;

pub struct Format {
    pub name: &'static str,
    pub extensions: &'static [&'static str],
    /// Text needs the user's names to tell the line that has the columns' names.
    pub open: fn(&Path, &ColumnNames) -> Result<Opened>,
    pub writing: Option<Writing>,
}

pub struct Writing {
    pub holds: Holds,
    /// What a file of this format cannot hold.
    pub lacks: &'static [Field],
    /// Whether it stores the detector and the origin.
    pub has_header: bool,
    /// Takes a name for the table, which only some formats keep.
    pub create: fn(Output, &Header, &str) -> Result<Box<dyn Sink>>,
}

/// What a row is, where events are written.
#[derive(PartialEq)]
pub enum Holds {
    Hits,
    Events,
    Images,
}

/// A file that is about to be read.
pub struct Opened {
    pub header: Header,
    /// Those of its images, if it says.
    pub axes: Option<Axes>,
    pub tables: Vec<Table>,
    pub read: Read,
}

/// Starts on some columns of one of the tables.
pub type Read = Box<dyn FnOnce(usize, &Selection) -> Result<Box<dyn Blocks>>>;

impl Opened {
    fn new(tables: Vec<Table>, read: impl FnOnce(usize, &Selection) -> Result<Box<dyn Blocks>> + 'static) -> Self {
        Self { header: Header::default(), axes: None, tables, read: Box::new(read) }
    }
}

pub trait Blocks: Send {
    /// The next rows of each selected column. `None` means that the file has ended where it should.
    fn next(&mut self) -> Result<Option<Vec<Column>>>;
}

/// A file that is being written.
pub trait Sink: Send {
    /// Adds rows. It is called at least once, and always with the same columns.
    fn write(&mut self, columns: &[Column]) -> Result<()>;

    fn finish(self: Box<Self>) -> Result<()>;
}

impl Format {
    /// The format that a file's extension names.
    pub fn of(path: &Path) -> Option<&'static Self> {
        let extension = path.extension()?.to_str()?.to_lowercase();
        FORMATS.iter().find(|format| format.extensions.contains(&extension.as_str()))
    }

    pub fn for_reading(path: &Path) -> Result<&'static Self> {
        Self::of(path).ok_or_else(|| invalid!("not a format that caloscope reads. It reads {}", extensions(|_| true)))
    }

    /// How to write the format that a file's extension names, if that `suits`.
    pub fn for_writing(path: &Path, suits: fn(&Writing) -> bool) -> Result<&'static Writing> {
        Self::of(path).and_then(|format| format.writing.as_ref()).filter(|writing| suits(writing)).ok_or_else(|| {
            let known = extensions(|format| format.writing.as_ref().is_some_and(suits));
            invalid!("not a format that caloscope writes this in. Use one of {known}")
        })
    }

    /// Whether its rows are the entries of a ROOT tree.
    pub fn has_entries(&self) -> bool {
        self.name == root::FORMAT.name
    }
}

fn extensions(keep: impl Fn(&Format) -> bool) -> String {
    let formats = FORMATS.iter().filter(|format| keep(format));
    formats.map(|format| format!(".{}", format.extensions[0])).collect::<Vec<_>>().join(", ")
}

/// The error for bytes that a format's library cannot make sense of.
pub fn damaged(cause: impl Display) -> Error {
    // Some libraries' messages run over many lines.
    let cause = cause.to_string().lines().next().unwrap_or_default().replace("error: ", "");
    invalid!("it is cut off, damaged or not what its extension says ({cause}). Copy or make it again")
}
