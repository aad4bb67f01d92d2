//! The table of formats. A format only moves columns between a file and memory; what they mean is decided elsewhere.
//!
//! `format` says what each must provide. The binary formats share `element` (one number), `array` (rows of one size)
//! and `zipper` (columns that are stored apart). `memory` and `collected` read and write a program's own arrays.

mod array;
mod collected;
mod csv;
mod element;
mod format;
mod hdf5;
mod memory;
mod numpy;
mod parquet;
mod root;
mod zipper;

use std::path::Path;

use caloscope_core::{Detector, Result, invalid};
pub use collected::{CollectedColumn, CollectedTable, Collector};
pub use format::{
    BLOCK_EVENTS, BLOCK_VALUES, BlockReader, BlockWriter, Format, OpenedFile, RowContent, UserNames, WriteSupport,
};
pub use memory::{MemoryColumn, MemoryTable, ReadBytes, RowCounts};

use crate::Header;

const FORMATS: &[Format] = &[parquet::FORMAT, root::FORMAT, hdf5::FORMAT, csv::CSV, csv::TSV, numpy::NPZ, numpy::NPY];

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
    pub fn for_writing(path: &Path, suits: fn(&WriteSupport) -> bool) -> Result<&'static WriteSupport> {
        Self::of(path).and_then(|format| format.writing.as_ref()).filter(|writing| suits(writing)).ok_or_else(|| {
            let known = extensions(|format| format.writing.as_ref().is_some_and(suits));
            invalid!("not a format that caloscope writes this in. Use one of {known}")
        })
    }

    /// Whether the format of this name stores numbers as text.
    pub fn is_text(name: &str) -> bool {
        [csv::CSV.name, csv::TSV.name].contains(&name)
    }

    /// Whether its rows are the entries of a ROOT tree.
    pub fn has_entries(&self) -> bool {
        self.name == root::FORMAT.name
    }
}

impl WriteSupport {
    /// How this format holds the events of a file with this header.
    pub fn for_header(&'static self, header: &Header) -> &'static Self {
        let is_archive = self.row_content == RowContent::Images && self.has_header;
        let outgrows_images = |detector: &Detector| detector.image().is_none() || detector.timing().is_some();
        if is_archive && header.detector.as_ref().is_some_and(outgrows_images) { &numpy::NPZ_OF_HITS } else { self }
    }
}

fn extensions(keep: impl Fn(&Format) -> bool) -> String {
    let formats = FORMATS.iter().filter(|format| keep(format));
    formats.map(|format| format!(".{}", format.extensions[0])).collect::<Vec<_>>().join(", ")
}
