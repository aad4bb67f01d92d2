//! Decodes one column of one row group, a few pages at a time.

use std::{fs::File, ops::Range, sync::Arc};

use caloscope_core::Result;
use half::f16;
use parquet::{
    basic::{Compression, ConvertedType, LogicalType},
    column::{
        page::PageReader,
        reader::{ColumnReader, ColumnReaderImpl, get_column_reader},
    },
    data_type::DataType,
    file::{metadata::ColumnChunkMetaData, serialized_reader::SerializedPageReader},
    schema::types::{ColumnDescPtr, ColumnDescriptor},
};

use super::{errors::to_error, list_limit::ListLimit};
use crate::{
    column::{Column, Shape, Values},
    refusals::{damaged, unsupported},
};

pub struct ChunkReader {
    descriptor: ColumnDescPtr,
    reader: ColumnReader,
}

/// The path of a column without the levels that only spell out a list: `x`, or `hits.x` in a list of records.
pub fn column_name(descriptor: &ColumnDescriptor) -> String {
    let is_named = |&(depth, part): &(usize, &String)| depth == 0 || !["list", "element", "item"].contains(&&**part);
    let parts = descriptor.path().parts().iter().enumerate().filter(is_named);
    parts.map(|(_, part)| part.as_str()).collect::<Vec<_>>().join(".")
}

impl ChunkReader {
    pub fn new(file: File, chunk: &ColumnChunkMetaData, rows: usize) -> Result<Self> {
        if matches!(chunk.compression(), Compression::BROTLI(_) | Compression::LZO) {
            return Err(unsupported("compression with Brotli or LZO", "Save it with zstd, snappy, gzip or lz4"));
        }
        let descriptor = chunk.column_descr_ptr();
        let pages = SerializedPageReader::new(Arc::new(file), chunk, rows, None).map_err(to_error)?;
        let pages: Box<dyn PageReader> =
            if descriptor.max_rep_level() == 1 { Box::new(ListLimit::new(pages)) } else { Box::new(pages) };
        Ok(Self { reader: get_column_reader(descriptor.clone(), pages), descriptor })
    }

    pub fn read(&mut self, rows: usize) -> Result<Column> {
        let mut levels = Levels { rows, definitions: Vec::new(), repetitions: Vec::new() };
        let values = self.read_values(&mut levels)?;
        let descriptor = &*self.descriptor;
        let shape = if descriptor.max_rep_level() == 0 { Shape::Single } else { Shape::List };
        let values = if shape == Shape::List { levels.fill_nulls(descriptor, values) } else { values };
        Ok(Column { rows: levels.into_ranges(descriptor), ..Column::new(&column_name(descriptor), shape, values) })
    }

    fn read_values(&mut self, levels: &mut Levels) -> Result<Values> {
        let descriptor = &*self.descriptor;
        let converted_type = descriptor.converted_type();
        let is_decimal = converted_type == ConvertedType::DECIMAL;
        let is_half = descriptor.logical_type_ref() == Some(&LogicalType::Float16);
        let integers = |values: Vec<i64>| {
            if !is_decimal {
                return Values::Integers(values);
            }
            let scale = 10_f64.powi(descriptor.type_scale());
            Values::Floats(values.into_iter().map(|value| value as f64 / scale).collect())
        };
        Ok(match &mut self.reader {
            ColumnReader::FloatColumnReader(reader) => Values::Floats(levels.read(reader, f64::from)?),
            ColumnReader::DoubleColumnReader(reader) => Values::Floats(levels.read(reader, |value| value)?),
            ColumnReader::BoolColumnReader(reader) => integers(levels.read(reader, i64::from)?),
            ColumnReader::Int32ColumnReader(reader) if converted_type == ConvertedType::UINT_32 => {
                integers(levels.read(reader, |value| value.cast_unsigned().into())?)
            }
            ColumnReader::Int32ColumnReader(reader) => integers(levels.read(reader, i64::from)?),
            // Unsigned numbers keep their 64 bits, as cell IDs need.
            ColumnReader::Int64ColumnReader(reader) => integers(levels.read(reader, |value| value)?),
            ColumnReader::FixedLenByteArrayColumnReader(reader) if is_half => Values::Floats(
                levels.read(reader, |bytes| f16::from_le_bytes([bytes.data()[0], bytes.data()[1]]).into())?,
            ),
            ColumnReader::ByteArrayColumnReader(reader) if !is_decimal => {
                Values::Texts(levels.read(reader, |bytes| String::from_utf8_lossy(bytes.data()).into_owned())?)
            }
            _ => return Err(unsupported("its type", "Save it as floats, integers or text")),
        })
    }
}

/// How values make up rows: <https://parquet.apache.org/docs/file-format/nestedencoding/>.
struct Levels {
    rows: usize,
    definitions: Vec<i16>,
    repetitions: Vec<i16>,
}

impl Levels {
    fn read<T: DataType, V>(&mut self, reader: &mut ColumnReaderImpl<T>, widen: impl Fn(T::T) -> V) -> Result<Vec<V>> {
        let mut values = Vec::new();
        let (rows, ..) = reader
            .read_records(self.rows, Some(&mut self.definitions), Some(&mut self.repetitions), &mut values)
            .map_err(to_error)?;
        if rows != self.rows {
            return Err(damaged("it ends early"));
        }
        Ok(values.into_iter().map(widen).collect())
    }

    /// Puts a NaN for each null in a list of numbers, so that it is refused with its event like any other.
    fn fill_nulls(&self, descriptor: &ColumnDescriptor, values: Values) -> Values {
        let value_level = descriptor.max_def_level();
        let item_level = descriptor.repeated_ancestor_def_level();
        let items = self.definitions.iter().filter(|&&definition| definition >= item_level);
        // With a value for every level there is no null, which spares the count.
        if self.definitions.len() == values.len() || items.clone().count() == values.len() {
            return values;
        }
        let mut known = values.into_floats().into_iter().flatten();
        let filled = items.map(|&definition| if definition == value_level { known.next() } else { None });
        Values::Floats(filled.map(|value| value.unwrap_or(f64::NAN)).collect())
    }

    fn into_ranges(mut self, descriptor: &ColumnDescriptor) -> Vec<Option<Range<usize>>> {
        // A column that is neither optional nor a list stores no levels.
        self.definitions.resize(self.definitions.len().max(self.rows), 0);
        self.repetitions.resize(self.definitions.len(), 0);
        let is_list = descriptor.max_rep_level() > 0;
        let filled_level = if is_list { descriptor.repeated_ancestor_def_level() } else { descriptor.max_def_level() };
        // An empty list is one level below a filled one, and is known all the same.
        let known_level = filled_level - i16::from(is_list);
        let mut first_level = 0;
        let mut end = 0;
        let range = |row: &[i16]| {
            let definition = self.definitions[first_level];
            let start = end;
            first_level += row.len();
            end += if definition >= filled_level { row.len() } else { 0 };
            (definition >= known_level).then_some(start..end)
        };
        self.repetitions.chunk_by(|_, &next| next > 0).map(range).collect()
    }
}
