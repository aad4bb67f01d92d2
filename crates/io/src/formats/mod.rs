//! The table of formats. A format only moves columns between a file and memory; what they mean is decided elsewhere.

mod csv;
mod parquet;

use std::path::Path;

use caloscope_core::{Result, invalid};

use crate::{Field, Header, Output, column::Column};

const FORMATS: &[Format] = &[parquet::FORMAT, csv::CSV, csv::TSV];

pub struct Format {
    pub extensions: &'static [&'static str],
    pub create: fn(Output, &Header) -> Result<Box<dyn Sink>>,
    /// What a file of this format cannot hold.
    pub lacks: &'static [Field],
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

    pub fn for_writing(path: &Path) -> Result<&'static Self> {
        Self::of(path).ok_or_else(|| invalid!("not a format that caloscope writes. Use one of {}", extensions()))
    }
}

fn extensions() -> String {
    FORMATS.iter().map(|format| format!(".{}", format.extensions[0])).collect::<Vec<_>>().join(", ")
}
