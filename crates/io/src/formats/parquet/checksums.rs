//! The checksums in the Parquet files that caloscope writes.
//!
//! The library verifies the format's own checksums of pages, but cannot write them, and they leave out the pages'
//! headers and the footer. So one entry of the metadata lists an XXH3 of the footer's meaning, and one of each column
//! chunk's bytes.

use std::{
    fs::File,
    io::{Read, Seek, SeekFrom},
};

use caloscope_core::Result;
use parquet::{
    file::metadata::{ColumnChunkMetaData, KeyValue, ParquetMetaData, RowGroupMetaData},
    schema::types::SchemaDescriptor,
};
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use crate::refusals::damaged;

/// Our files name this as their writer. Programs that copy a table copy its metadata too, but put their own name here.
pub const WRITER: &str = concat!("caloscope version ", env!("CARGO_PKG_VERSION"));
const KEY: &str = "caloscope.checksums";

/// Those of all column chunks, row group by row group.
#[derive(Default)]
pub struct Checksums(Vec<u64>);

impl Checksums {
    /// Adds the next column chunk of a file that is being written.
    pub fn add(&mut self, chunk: &[u8]) {
        self.0.push(xxh3_64(chunk));
    }

    /// The entry for a file with these columns, row groups and other entries.
    pub fn to_entry(&self, schema: &SchemaDescriptor, groups: &[RowGroupMetaData], entries: &[KeyValue]) -> KeyValue {
        let all = [footer_checksum(schema, groups, entries)].into_iter().chain(self.0.iter().copied());
        KeyValue::new(KEY.to_owned(), all.map(|checksum| format!("{checksum:016x}")).collect::<Vec<_>>().join(" "))
    }

    /// Verifies the footer of one of our files, and gives its other checksums. `None` for any other writer's file.
    pub fn read(metadata: &ParquetMetaData) -> Result<Option<Self>> {
        let file = metadata.file_metadata();
        if !file.created_by().is_some_and(|writer| writer.starts_with("caloscope ")) {
            return Ok(None);
        }
        let entries = file.key_value_metadata().map_or(&[][..], Vec::as_slice);
        let text = entries.iter().find(|entry| entry.key == KEY).and_then(|entry| entry.value.as_deref());
        let parsed = text.unwrap_or_default().split(' ').map(|hex| u64::from_str_radix(hex, 16).ok());
        let footer = footer_checksum(file.schema_descr(), metadata.row_groups(), entries);
        let chunk_count = metadata.num_row_groups() * file.schema_descr().num_columns();
        match parsed.collect::<Option<Vec<u64>>>().unwrap_or_default().split_first() {
            Some((&stored, chunks)) if stored == footer && chunks.len() == chunk_count => {
                Ok(Some(Self(chunks.to_vec())))
            }
            _ => Err(damaged("its footer has the wrong checksum")),
        }
    }

    pub fn of_chunk(&self, metadata: &ParquetMetaData, group: usize, column: usize) -> u64 {
        self.0[group * metadata.file_metadata().schema_descr().num_columns() + column]
    }
}

/// Reads a column chunk once through, before anything of it is decoded.
pub fn verify_chunk(file: &mut File, chunk: &ColumnChunkMetaData, checksum: u64) -> Result<()> {
    let (start, size) = chunk.byte_range();
    file.seek(SeekFrom::Start(start))?;
    let mut bytes = Vec::new();
    file.take(size).read_to_end(&mut bytes)?;
    if xxh3_64(&bytes) == checksum { Ok(()) } else { Err(damaged("it has the wrong checksum")) }
}

/// Covers all of a footer that decides what is read, except the chunks' places, which their own checksums test.
/// Stored files depend on these exact bytes.
fn footer_checksum(schema: &SchemaDescriptor, groups: &[RowGroupMetaData], entries: &[KeyValue]) -> u64 {
    let mut hasher = Xxh3::new();
    let mut add = |bytes: &[u8]| {
        hasher.update(&(bytes.len() as u64).to_le_bytes());
        hasher.update(bytes);
    };
    for column in schema.columns() {
        add(column.path().parts().join(".").as_bytes());
        add(&[column.physical_type() as u8, column.max_def_level() as u8, column.max_rep_level() as u8]);
    }
    for group in groups {
        add(&group.num_rows().to_le_bytes());
    }
    for entry in entries.iter().filter(|entry| entry.key != KEY) {
        add(entry.key.as_bytes());
        add(entry.value.as_deref().unwrap_or_default().as_bytes());
    }
    hasher.digest()
}
