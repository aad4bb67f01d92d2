//! Where a table is read from or written to: a file, or memory.

use std::{
    fmt,
    path::{Path, PathBuf},
};

use caloscope_core::{Context, Result};

use crate::{
    Collector, Header, MemoryTable, Output, Target,
    formats::{BlockWriter, Format, WriteSupport},
};

/// What stands for a table in memory, where a message would name its file.
const IN_MEMORY: &str = "the result";

/// Where a table is.
#[derive(Clone, Copy)]
pub enum Storage<'a> {
    File(&'a Path),
    Memory(&'a MemoryTable),
}

/// Where a table should go.
#[derive(Clone, Copy)]
pub enum Destination<'a> {
    File(&'a Target),
    Memory(&'a Collector),
}

/// A destination that is open for writing.
pub enum Sink {
    File(Output),
    Memory(Collector),
}

impl Storage<'_> {
    /// Whether its rows are the entries of a ROOT tree.
    pub(crate) fn has_entries(self) -> bool {
        matches!(self, Self::File(path) if Format::of(path).is_some_and(Format::has_entries))
    }
}

impl Destination<'_> {
    /// Refuses a file that is one of the `inputs`, or may not be replaced.
    pub fn open(self, inputs: &[PathBuf]) -> Result<Sink> {
        match self {
            Self::File(target) => target.file(inputs).map(Sink::File),
            Self::Memory(collector) => Ok(Sink::Memory(collector.clone())),
        }
    }
}

impl Sink {
    pub(crate) fn name(&self) -> PathBuf {
        match self {
            Self::File(output) => output.target().path.clone(),
            Self::Memory(_) => IN_MEMORY.into(),
        }
    }

    /// A file's extension picks a format, which must be one that `suits`. Only some formats keep the `table`'s name.
    pub(crate) fn start(
        self,
        suits: fn(&WriteSupport) -> bool,
        header: &Header,
        table: &str,
    ) -> Result<(&'static WriteSupport, Box<dyn BlockWriter>)> {
        let name = self.name();
        match self {
            Self::File(output) => {
                let format = Format::for_writing(&name, suits).at(name.display())?.for_header(header);
                Ok((format, (format.create)(output, header, table).at(name.display())?))
            }
            // Memory holds all that Parquet holds, in the same rows.
            Self::Memory(collector) => {
                Ok((Format::for_writing("memory.parquet".as_ref(), suits)?, collector.start(header)?))
            }
        }
    }
}

impl<'a> From<&'a Path> for Storage<'a> {
    fn from(path: &'a Path) -> Self {
        Self::File(path)
    }
}

impl<'a> From<&'a PathBuf> for Storage<'a> {
    fn from(path: &'a PathBuf) -> Self {
        Self::File(path)
    }
}

impl<'a> From<&'a Target> for Destination<'a> {
    fn from(target: &'a Target) -> Self {
        Self::File(target)
    }
}

impl<'a> From<&'a Collector> for Destination<'a> {
    fn from(collector: &'a Collector) -> Self {
        Self::Memory(collector)
    }
}

impl From<Output> for Sink {
    fn from(output: Output) -> Self {
        Self::File(output)
    }
}

impl fmt::Display for Storage<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => path.display().fmt(f),
            Self::Memory(table) => f.write_str(&table.name),
        }
    }
}

impl fmt::Display for Destination<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(target) => target.path.display().fmt(f),
            Self::Memory(_) => f.write_str(IN_MEMORY),
        }
    }
}
