//! The table of formats. A format only moves columns between a file and memory; what they mean is decided elsewhere.

mod csv;
mod numpy;
mod parquet;

use std::{fmt::Display, path::Path};

use caloscope_core::{Error, Result, invalid};

use crate::{
    Axes, Field, Header, Layout, Output,
    column::{Block, Column},
    names::Selection,
};

const FORMATS: &[Format] = &[parquet::FORMAT, csv::CSV, csv::TSV, numpy::NPZ, numpy::NPY];

/// A block that is read holds about this many values of its longest column,
const BLOCK_VALUES: usize = 1 << 17;
/// and at most this many rows that are events.
const BLOCK_EVENTS: usize = 4096;

pub struct Format {
    pub name: &'static str,
    pub extensions: &'static [&'static str],
    pub holds: Holds,
    /// What a file of this format cannot hold.
    pub lacks: &'static [Field],
    /// Whether it stores the detector and the origin.
    pub has_header: bool,
    pub open: fn(&Path, &Layout) -> Result<Opened>,
    pub create: fn(Output, &Header) -> Result<Box<dyn Sink>>,
}

#[derive(PartialEq)]
pub enum Holds {
    Tables,
    Images,
}

/// A file that is being read.
pub struct Opened {
    pub header: Header,
    /// The names of all its columns.
    pub columns: Vec<String>,
    pub selection: Selection,
    pub rows: Rows,
    pub blocks: Box<dyn Blocks>,
}

/// What a row of a file is, and how many events that makes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rows {
    Hits,
    Events(u64),
    Images(u64, Axes),
}

pub trait Blocks: Send {
    /// The next rows of the selected columns. `None` means that the file has ended where it should.
    fn next(&mut self) -> Result<Option<Block>>;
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
        Self::of(path).ok_or_else(|| invalid!("not a format that caloscope reads. It reads {}", extensions()))
    }

    pub fn for_writing(path: &Path) -> Result<&'static Self> {
        Self::of(path).ok_or_else(|| invalid!("not a format that caloscope writes. Use one of {}", extensions()))
    }
}

fn extensions() -> String {
    FORMATS.iter().map(|format| format!(".{}", format.extensions[0])).collect::<Vec<_>>().join(", ")
}

/// The error for bytes that a format's library cannot make sense of.
pub fn damaged(cause: impl Display) -> Error {
    // Some libraries' messages run over many lines.
    let cause = cause.to_string().lines().next().unwrap_or_default().replace("error: ", "");
    invalid!("it is cut off, damaged or not what its extension says ({cause}). Copy or make it again")
}
