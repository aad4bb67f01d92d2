//! What every format provides.

use std::path::Path;

use caloscope_core::Result;

use crate::{Axes, ColumnNames, Field, Header, Output, Shape, Table, column::Column, names::Selection};

/// A block that is read holds about this many values of its longest column.
pub const BLOCK_VALUES: usize = 1 << 17;
/// A block whose rows are events holds at most this many.
pub const BLOCK_EVENTS: usize = 4096;

pub struct Format {
    pub name: &'static str,
    pub extensions: &'static [&'static str],
    pub open: fn(&Path, UserNames) -> Result<OpenedFile>,
    pub writing: Option<WriteSupport>,
}

/// The names that the user has given, which some formats need to list a file's tables.
#[derive(Clone, Copy)]
pub struct UserNames<'a> {
    /// In a text file, they tell the line that names the columns from the titles above it.
    pub columns: &'a ColumnNames,
    /// An HDF5 table is listed under a link's name only if that name is asked for.
    pub table: Option<&'a str>,
    /// Without this, a text file gives NaN for a time that is no number, and not an error.
    pub needs_times: bool,
}

pub struct WriteSupport {
    pub row_content: RowContent,
    /// What a file of this format cannot hold.
    pub missing_fields: &'static [Field],
    /// Which of the user's own branches it can hold.
    pub branch_shapes: &'static [Shape],
    /// Whether it stores the detector and the origin.
    pub has_header: bool,
    /// Takes a name for the table, which only some formats keep.
    pub create: fn(Output, &Header, &str) -> Result<Box<dyn BlockWriter>>,
}

/// What a row is, where events are written.
#[derive(PartialEq)]
pub enum RowContent {
    Hits,
    Events,
    Images,
}

/// A file that is about to be read.
pub struct OpenedFile {
    pub header: Header,
    /// The axes of its images, if the file names them.
    pub axes: Option<Axes>,
    /// The column that counts each event's hits, if the file is known to have them end to end.
    pub hit_counts: Option<&'static str>,
    pub tables: Vec<Table>,
    pub read: StartReading,
}

/// Starts to read the selected columns of the table with this index.
pub type StartReading = Box<dyn FnOnce(usize, &Selection) -> Result<Box<dyn BlockReader>>>;

impl OpenedFile {
    /// A file without a header.
    pub fn new(
        tables: Vec<Table>,
        read: impl FnOnce(usize, &Selection) -> Result<Box<dyn BlockReader>> + 'static,
    ) -> Self {
        Self { header: Header::default(), axes: None, hit_counts: None, tables, read: Box::new(read) }
    }
}

/// A table that is being read.
pub trait BlockReader: Send {
    /// The next rows of each selected column. `None` means that the file has ended where it should.
    fn next(&mut self) -> Result<Option<Vec<Column>>>;
}

/// A file that is being written.
pub trait BlockWriter: Send {
    /// Adds rows. It is called at least once, and always with the same columns.
    fn write(&mut self, columns: &[Column]) -> Result<()>;

    fn finish(self: Box<Self>) -> Result<()>;
}
