//! Reads only the selected columns, side by side and row group by row group.

use std::{
    fs::File,
    path::{Path, PathBuf},
};

use caloscope_core::{Context, Result};
use parquet::{
    file::metadata::{ParquetMetaData, ParquetMetaDataReader},
    schema::types::ColumnDescPtr,
};
use rayon::prelude::*;

use super::{
    checksums::{Checksums, verify_chunk},
    column_chunk::{ChunkReader, column_name},
    errors::to_error,
    range_index::{PANDAS_KEY, RangeIndex},
};
use crate::{
    ColumnNames, Form, Header, Heading, Table,
    column::Column,
    formats::format::{BLOCK_EVENTS, BLOCK_VALUES, BlockReader, OpenedFile},
    panics::contain,
    refusals::damaged,
};

struct ParquetFile {
    path: PathBuf,
    metadata: ParquetMetaData,
    checksums: Option<Checksums>,
}

struct ParquetReader {
    file: ParquetFile,
    /// The selected columns, with their names.
    columns: Vec<(String, ColumnSource)>,
    next_group: usize,
    /// In the current row group.
    rows_left: usize,
    block_rows: usize,
}

enum ColumnSource {
    /// The column with this index, and its chunk in the current row group.
    Stored {
        index: usize,
        chunk: Option<Box<ChunkReader>>,
    },
    Index(RangeIndex),
}

pub fn open(path: &Path, names: &ColumnNames) -> Result<OpenedFile> {
    let metadata = ParquetMetaDataReader::new().parse_and_finish(&File::open(path)?).map_err(to_error)?;
    let header_entry = |key: &str| Ok(entry(&metadata, key).map(str::to_owned));
    Header::check_version(header_entry)?;
    let checksums = Checksums::read(&metadata)?;
    let header = Header::from_entries(header_entry)?;
    let rows = count_rows(&metadata)?;
    let heading = |descriptor: &ColumnDescPtr| {
        let form = match descriptor.max_rep_level() {
            0 => Form::Single,
            1 => Form::List,
            _ => Form::Other,
        };
        Heading { name: column_name(descriptor), form, rows: Some(rows) }
    };
    let stored = metadata.file_metadata().schema_descr().columns();
    let stored_count = stored.len();
    let mut table = Table { name: String::new(), columns: stored.iter().map(heading).collect() };
    let range_index = entry(&metadata, PANDAS_KEY).and_then(|pandas| RangeIndex::parse(pandas, &table, rows, names));
    if let Some(range_index) = &range_index {
        table.columns.push(Heading { name: range_index.name.clone(), form: Form::Single, rows: Some(rows) });
    }

    let file = ParquetFile { path: path.to_owned(), metadata, checksums };
    let opened = OpenedFile::new(vec![table.clone()], move |_, selection| {
        let source = |index: usize| match &range_index {
            Some(range_index) if index == stored_count => ColumnSource::Index(range_index.clone()),
            _ => ColumnSource::Stored { index, chunk: None },
        };
        let columns = selection.iter().map(|&(_, index)| (table.columns[index].name.clone(), source(index))).collect();
        Ok(Box::new(ParquetReader { file, columns, next_group: 0, rows_left: 0, block_rows: 0 }))
    });
    Ok(OpenedFile { header, ..opened })
}

fn entry<'a>(metadata: &'a ParquetMetaData, key: &str) -> Option<&'a str> {
    metadata.file_metadata().key_value_metadata()?.iter().find(|entry| entry.key == key)?.value.as_deref()
}

fn count_rows(metadata: &ParquetMetaData) -> Result<u64> {
    let rows: i128 = metadata.row_groups().iter().map(|group| i128::from(group.num_rows())).sum();
    if rows != metadata.file_metadata().num_rows().into() {
        return Err(damaged("its row groups do not add up"));
    }
    rows.try_into().map_err(damaged)
}

impl ParquetFile {
    fn open_chunk(&self, group: usize, column: usize, rows: usize) -> Result<ChunkReader> {
        let chunk = self.metadata.row_group(group).column(column);
        // Clones of one handle share a position, so columns that are read side by side each open the file.
        let mut file = File::open(&self.path)?;
        if let Some(checksums) = &self.checksums {
            verify_chunk(&mut file, chunk, checksums.of_chunk(&self.metadata, group, column))?;
        }
        ChunkReader::new(file, chunk, rows)
    }
}

impl ParquetReader {
    fn begin_next_group(&mut self) -> Result<()> {
        let group = self.file.metadata.row_group(self.next_group);
        self.rows_left = group.num_rows().try_into().map_err(damaged)?;
        let mut most_values = 0;
        let mut most_rows = BLOCK_VALUES;
        for (name, source) in &mut self.columns {
            let ColumnSource::Stored { index, chunk } = source else { continue };
            let reader = self.file.open_chunk(self.next_group, *index, self.rows_left);
            *chunk = Some(Box::new(reader.at(format_args!("column {name:?}"))?));
            most_values = most_values.max(group.column(*index).num_values() as usize);
            if group.column(*index).column_descr().max_rep_level() > 0 {
                most_rows = BLOCK_EVENTS;
            }
        }
        let values_per_row = most_values.div_ceil(self.rows_left.max(1)).max(1);
        self.block_rows = (BLOCK_VALUES / values_per_row).clamp(1, most_rows);
        self.next_group += 1;
        Ok(())
    }
}

impl BlockReader for ParquetReader {
    fn next(&mut self) -> Result<Option<Vec<Column>>> {
        while self.rows_left == 0 {
            if self.next_group == self.file.metadata.num_row_groups() {
                return Ok(None);
            }
            self.begin_next_group()?;
        }
        let rows = self.block_rows.min(self.rows_left);
        self.rows_left -= rows;
        let read = |(name, source): &mut (String, ColumnSource)| match source {
            ColumnSource::Stored { chunk, .. } => {
                let chunk = chunk.as_mut()?;
                Some(contain(|| chunk.read(rows)).at(format_args!("column {name:?}")))
            }
            ColumnSource::Index(range_index) => Some(Ok(range_index.read(rows))),
        };
        self.columns.par_iter_mut().filter_map(read).collect::<Result<_>>().map(Some)
    }
}
