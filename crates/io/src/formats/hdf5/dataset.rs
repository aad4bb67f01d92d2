//! Reads the columns of a dataset, a window of rows at a time.

use std::{
    num::NonZeroU32,
    path::{Path, PathBuf},
};

use caloscope_core::{Context, Error, Result, invalid, refuse};
use rust_hdf5::{
    DatatypeMessage, FileLocking, H5Dataset, H5File, LinkClass, StorageLayout, VirtualMapping, swmr::SwmrFileReader,
};

use super::{
    datatype::item_type,
    file::{open_file, open_referred_file, to_error},
};
use crate::{
    Form, Heading,
    column::{Column, Values},
    formats::{
        array::{ArrayColumn, buffered_rows, product},
        format::BLOCK_EVENTS,
        zipper::ColumnStream,
    },
    limits::{MAX_PIECE, piece},
    refusals::damaged,
};

/// Small chunks are read about this many bytes at a time.
const WINDOW_BYTES: u64 = 1 << 20;
/// A dataset may leave its empty chunks unwritten. But if this many rows at its end have none, its program reserved
/// more rows than it filled, and they would pass for events.
const MAX_UNWRITTEN_TAIL: u64 = 100;
/// The search for a written chunk in those rows gives up after this many, so that it ends soon.
const MAX_CHUNK_LOOKUPS: usize = 1_000_000;

/// Where a dataset is and what it holds. It is opened again when it is read, so that a listing keeps no files open.
#[derive(Clone)]
pub struct Dataset {
    file: PathBuf,
    path: String,
    /// Empty for a lone value, which counts as one row.
    shape: Vec<u64>,
    datatype: DatatypeMessage,
}

pub enum DatasetColumn {
    /// Values that lie in the dataset's rows.
    InRows(Dataset, ArrayColumn),
    /// Texts of any length, to which the rows only point.
    Texts(Dataset),
    /// Why the dataset cannot be opened.
    Unreadable(String),
}

impl DatasetColumn {
    pub fn stream(&self) -> Result<ColumnStream> {
        match self {
            Self::InRows(dataset, column) => dataset.stream_rows(column.clone()),
            Self::Texts(dataset) => dataset.stream_texts(),
            Self::Unreadable(cause) => refuse!("{cause}"),
        }
    }
}

impl Dataset {
    pub fn new(file: PathBuf, path: String, dataset: &H5Dataset) -> Result<Self> {
        let shape = if dataset.is_null() { vec![0] } else { dataset.shape().map_err(to_error)? };
        Ok(Self { file, path, shape, datatype: dataset.datatype().map_err(to_error)? })
    }

    pub fn has_records(&self) -> bool {
        matches!(self.datatype, DatatypeMessage::Compound { .. })
    }

    pub fn columns(&self, name: &str) -> Vec<(Heading, DatasetColumn)> {
        if self.row_axes().is_empty() && matches!(self.datatype, DatatypeMessage::VarLenString { .. }) {
            let heading = Heading { name: name.to_owned(), form: Form::Single, rows: Some(self.rows()) };
            return vec![(heading, DatasetColumn::Texts(self.clone()))];
        }
        let columns = ArrayColumn::list(name, self.row_axes(), &item_type(&self.datatype)).into_iter();
        columns.map(|column| (column.heading(self.rows()), DatasetColumn::InRows(self.clone(), column))).collect()
    }

    fn rows(&self) -> u64 {
        self.shape.first().copied().unwrap_or(1)
    }

    fn row_axes(&self) -> &[u64] {
        self.shape.get(1..).unwrap_or_default()
    }

    /// Some whole rows, as the first index and the number of indices on each axis. `None` for a lone value.
    fn hyperslab(&self, first_row: u64, rows: u64) -> Option<(Vec<u64>, Vec<u64>)> {
        let mut starts = vec![0; self.shape.len()];
        *starts.first_mut()? = first_row;
        Some((starts, [&[rows], self.row_axes()].concat()))
    }

    fn stream_rows(&self, column: ArrayColumn) -> Result<ColumnStream> {
        let (dataset, mut reader) = self.open_checked()?;
        let row_size = product(self.row_axes()).saturating_mul(dataset.element_size() as u64).max(1);
        let chunk_rows = dataset.chunk_dims().and_then(|chunk| chunk.first().copied()).unwrap_or(1).max(1);
        // A window holds whole chunks, so that each is unpacked once, unless that takes too much memory.
        let window_rows = (WINDOW_BYTES / row_size).max(1).next_multiple_of(chunk_rows).min(MAX_PIECE / 2 / row_size);
        let this = self.clone();
        let read_window = move |first_row, rows| {
            let bytes = match this.hyperslab(first_row, rows) {
                Some((starts, counts)) => reader.read_slice_raw(&this.path, &starts, &counts),
                None => reader.read_dataset_raw(&this.path),
            };
            bytes.map_err(to_error)
        };
        column.stream(row_size, buffered_rows(self.rows(), row_size, window_rows, read_window))
    }

    fn stream_texts(&self) -> Result<ColumnStream> {
        let (dataset, _) = self.open_checked()?;
        let this = self.clone();
        let mut first_rows = (0..self.rows()).step_by(BLOCK_EVENTS);
        Ok(Box::new(move || {
            let Some(first_row) = first_rows.next() else { return Ok(None) };
            let texts = match this.hyperslab(first_row, (this.rows() - first_row).min(BLOCK_EVENTS as u64)) {
                Some((starts, counts)) => dataset.read_strings_slice(&starts, &counts),
                None => dataset.read_strings(),
            };
            Ok(Some(Column::of_singles("", Values::Texts(texts.map_err(to_error)?))))
        }))
    }

    /// Gives both of the library's interfaces: the first describes a dataset, and only the second reads the bytes of
    /// rows whose type is not known when compiling.
    fn open_checked(&self) -> Result<(H5Dataset, SwmrFileReader)> {
        let file = open_file(&self.file)?;
        let dataset = file.dataset(&self.path).map_err(to_error)?;
        let mut reader = SwmrFileReader::open_with_locking(&self.file, FileLocking::Disabled).map_err(to_error)?;
        // The file is closed, so a second attempt would meet the same wrong checksum.
        reader.set_metadata_read_attempts(NonZeroU32::MIN);
        match dataset.storage_layout().map_err(to_error)? {
            StorageLayout::Chunked => self.check_chunks(&dataset, &mut reader)?,
            StorageLayout::Virtual => self.check_sources(&dataset)?,
            StorageLayout::Contiguous => self.check_stored(&file, &dataset)?,
            StorageLayout::Compact => {}
        }
        Ok((dataset, reader))
    }

    fn check_chunks(&self, dataset: &H5Dataset, reader: &mut SwmrFileReader) -> Result<()> {
        let chunk = dataset.chunk_dims().unwrap_or_default();
        if chunk.is_empty() || chunk.len() != self.shape.len() || chunk.contains(&0) {
            return Err(damaged("a dataset's chunks do not fit its shape"));
        }
        piece("a chunk", product(&chunk).saturating_mul(dataset.element_size() as u64))?;
        let grid: Vec<u64> = self.shape.iter().zip(&chunk).map(|(length, edge)| length.div_ceil(*edge)).collect();
        let first_of_tail =
            (self.rows().saturating_sub(MAX_UNWRITTEN_TAIL) / chunk[0]).saturating_mul(product(&grid[1..]));

        for index in (first_of_tail..product(&grid)).rev().take(MAX_CHUNK_LOOKUPS) {
            if reader.read_chunk_raw(&self.path, &grid_position(index, &grid)).map_err(to_error)?.is_some() {
                return Ok(());
            }
        }
        if product(&grid) == 0 { Ok(()) } else { Err(self.never_written()) }
    }

    /// The library does not say whether a dataset without chunks was written, but one larger than its file was not.
    fn check_stored(&self, file: &H5File, dataset: &H5Dataset) -> Result<()> {
        let size = product(&self.shape).saturating_mul(dataset.element_size() as u64);
        // Any other link on its path may lead to another file.
        let is_hard_link =
            |path: &Path| matches!(file.root_group().link_class(&path.to_string_lossy()), Ok(LinkClass::Hard));
        let is_in_file = Path::new(&self.path).ancestors().filter(|path| path.file_name().is_some()).all(is_hard_link)
            && dataset.external_files().map_err(to_error)?.is_empty();
        if is_in_file && size > self.file.metadata()?.len() { Err(self.never_written()) } else { Ok(()) }
    }

    /// HDF5 fills in for a virtual dataset's missing sources without a word, which would lose their events.
    fn check_sources(&self, dataset: &H5Dataset) -> Result<()> {
        let mut sources: Vec<_> = dataset.virtual_mappings().map_err(to_error)?;
        let end_of_rows = |source: &VirtualMapping| match source.virtual_selection.bounds() {
            Some((_, last)) => last.first().map_or(1, |row| row.saturating_add(1)),
            None => self.rows(),
        };
        if sources.iter().map(end_of_rows).all(|end| end <= self.rows().saturating_sub(MAX_UNWRITTEN_TAIL))
            && self.rows() > 0
        {
            return Err(self.never_written());
        }
        sources.dedup_by(|a, b| a.source_file_name == b.source_file_name && a.source_dset_name == b.source_dset_name);
        for source in sources {
            // Names with a block number stand for as many sources as exist.
            if source.source_file_name.contains("%b") || source.source_dset_name.contains("%b") {
                continue;
            }
            let (path, file) = match &*source.source_file_name.replace("%%", "%") {
                "." => (self.file.clone(), open_file(&self.file)?),
                name => open_referred_file(&self.file, name, "HDF5_VDS_PREFIX")?,
            };
            let name = source.source_dset_name.replace("%%", "%");
            let Ok(dataset) = file.dataset(&name) else {
                refuse!("its values are in the dataset {name:?} of {}, which is missing. Restore it", path.display());
            };
            let chunk_size = product(&dataset.chunk_dims().unwrap_or_default());
            piece("a chunk", chunk_size.saturating_mul(dataset.element_size() as u64)).at(path.display())?;
        }
        Ok(())
    }

    fn never_written(&self) -> Error {
        invalid!(
            "the last rows of its shape {:?} were never written. Cut it to the rows that were, or write the last one",
            self.shape
        )
    }
}

/// The coordinates of the cell with this index in a grid, whose last axis varies fastest.
fn grid_position(mut index: u64, grid: &[u64]) -> Vec<u64> {
    let mut position = vec![0; grid.len()];
    for (coordinate, length) in position.iter_mut().zip(grid).rev() {
        *coordinate = index % length;
        index /= length;
    }
    position
}
