//! Reads only the selected columns, side by side and a few pages at a time.

use std::{
    fs::File,
    ops::Range,
    path::{Path, PathBuf},
    sync::Arc,
};

use caloscope_core::{Context, Result, refuse};
use half::f16;
use parquet::{
    basic::{Compression, ConvertedType, LogicalType},
    column::reader::{ColumnReader, ColumnReaderImpl, get_column_reader},
    data_type::DataType,
    file::{
        metadata::{ParquetMetaData, ParquetMetaDataReader},
        serialized_reader::SerializedPageReader,
    },
    schema::types::{ColumnDescPtr, ColumnDescriptor},
};
use rayon::prelude::*;

use super::pages::{Bounded, failure};
use crate::{
    Form, Header, Heading, Table,
    column::{Column, Shape, Values},
    formats::{BLOCK_EVENTS, BLOCK_VALUES, Blocks, Opened, damaged},
    names::Selection,
    panics::contain,
};

struct Reader {
    path: PathBuf,
    metadata: ParquetMetaData,
    selection: Selection,
    groups: Range<usize>,
    /// The columns of the current row group.
    chunks: Vec<Chunk>,
    rows_left: usize,
    block_rows: usize,
}

struct Chunk {
    descriptor: ColumnDescPtr,
    reader: ColumnReader,
}

pub fn open(path: &Path) -> Result<Opened> {
    let file = ParquetMetaDataReader::new().parse_and_finish(&File::open(path)?).map_err(damaged)?;
    let metadata = file.file_metadata();
    let entries = || metadata.key_value_metadata().into_iter().flatten();
    let header = Header::from_entries(|key| Ok(entries().find(|e| e.key == key).and_then(|e| e.value.clone())))?;
    let count = file.row_groups().iter().map(|group| i128::from(group.num_rows())).sum::<i128>();
    if count != metadata.num_rows().into() {
        return Err(damaged("its row groups do not add up"));
    }
    let rows = Some(count.try_into().map_err(damaged)?);
    let heading = |descriptor: &ColumnDescPtr| {
        let form = [Form::Single, Form::List].into_iter().nth(descriptor.max_rep_level() as usize);
        Heading { name: name(descriptor), form: form.unwrap_or(Form::Other), rows }
    };
    let table = Table { name: String::new(), columns: metadata.schema_descr().columns().iter().map(heading).collect() };
    let (path, groups) = (path.to_owned(), 0..file.num_row_groups());
    let opened = Opened::new(vec![table], move |_, selection| {
        let selection = selection.clone();
        Ok(Box::new(Reader {
            path,
            metadata: file,
            selection,
            groups,
            chunks: Vec::new(),
            rows_left: 0,
            block_rows: 0,
        }))
    });
    Ok(Opened { header, ..opened })
}

/// The path of a column without the levels that only spell out a list: `x`, or `hits.x` in a list of records.
fn name(descriptor: &ColumnDescriptor) -> String {
    let is_named = |&(depth, part): &(usize, &String)| depth == 0 || !["list", "element", "item"].contains(&&**part);
    let parts = descriptor.path().parts().iter().enumerate().filter(is_named);
    parts.map(|(_, part)| part.as_str()).collect::<Vec<_>>().join(".")
}

impl Reader {
    fn begin_group(&mut self, index: usize) -> Result<()> {
        let group = self.metadata.row_group(index);
        self.rows_left = group.num_rows().try_into().map_err(damaged)?;
        let chunk = |&(_, at): &(_, usize)| {
            if matches!(group.column(at).compression(), Compression::BROTLI(_) | Compression::LZO) {
                refuse!("it is compressed with Brotli or LZO. Save it with zstd, snappy, gzip or lz4");
            }
            // Clones of one handle share a position, so columns that are read side by side each open the file.
            let file = Arc::new(File::open(&self.path)?);
            let pages = SerializedPageReader::new(file, group.column(at), self.rows_left, None).map_err(damaged)?;
            let descriptor = group.column(at).column_descr_ptr();
            let pages = Box::new(Bounded::new(pages, descriptor.max_rep_level()));
            Ok(Chunk { reader: get_column_reader(descriptor.clone(), pages), descriptor })
        };
        self.chunks = self.selection.iter().map(chunk).collect::<Result<_>>()?;
        let values = self.selection.iter().map(|&(_, at)| group.column(at).num_values() as usize).max();
        let row_length = values.unwrap_or(0).div_ceil(self.rows_left.max(1)).max(1);
        let is_flat = self.chunks.iter().all(|chunk| chunk.descriptor.max_rep_level() == 0);
        let most = if is_flat { BLOCK_VALUES } else { BLOCK_EVENTS };
        self.block_rows = (BLOCK_VALUES / row_length).clamp(1, most);
        Ok(())
    }
}

impl Blocks for Reader {
    fn next(&mut self) -> Result<Option<Vec<Column>>> {
        while self.rows_left == 0 {
            let Some(index) = self.groups.next() else { return Ok(None) };
            self.begin_group(index)?;
        }
        let rows = self.block_rows.min(self.rows_left);
        self.rows_left -= rows;
        let columns = self
            .chunks
            .par_iter_mut()
            .map(|chunk| contain(|| chunk.read(rows)).at(format_args!("column {:?}", name(&chunk.descriptor))));
        columns.collect::<Result<_>>().map(Some)
    }
}

impl Chunk {
    fn read(&mut self, rows: usize) -> Result<Column> {
        let descriptor = &*self.descriptor;
        let mut levels = Levels { rows, definitions: Vec::new(), repetitions: Vec::new() };
        let kind = descriptor.converted_type();
        let is_half = descriptor.logical_type_ref() == Some(&LogicalType::Float16);
        let integers = |values: Vec<i64>| match kind {
            ConvertedType::DECIMAL => {
                let scale = 10_f64.powi(descriptor.type_scale());
                Values::Floats(values.into_iter().map(|value| value as f64 / scale).collect())
            }
            _ => Values::Integers(values),
        };
        let values = match &mut self.reader {
            ColumnReader::FloatColumnReader(reader) => Values::Floats(levels.read(reader, f64::from)?),
            ColumnReader::DoubleColumnReader(reader) => Values::Floats(levels.read(reader, |value| value)?),
            ColumnReader::BoolColumnReader(reader) => integers(levels.read(reader, i64::from)?),
            ColumnReader::Int32ColumnReader(reader) if kind == ConvertedType::UINT_32 => {
                integers(levels.read(reader, |value| value.cast_unsigned().into())?)
            }
            ColumnReader::Int32ColumnReader(reader) => integers(levels.read(reader, i64::from)?),
            ColumnReader::Int64ColumnReader(reader) => integers(levels.read(reader, |value| value)?),
            ColumnReader::FixedLenByteArrayColumnReader(reader) if is_half => Values::Floats(
                levels.read(reader, |bytes| f16::from_le_bytes([bytes.data()[0], bytes.data()[1]]).into())?,
            ),
            ColumnReader::ByteArrayColumnReader(reader) if kind != ConvertedType::DECIMAL => {
                Values::Texts(levels.read(reader, |bytes| String::from_utf8_lossy(bytes.data()).into_owned())?)
            }
            _ => refuse!("caloscope does not read its type. Save it as floats, integers or text"),
        };
        let shape = if descriptor.max_rep_level() == 0 { Shape::Single } else { Shape::List };
        let values = levels.fill_nulls(descriptor, values);
        Ok(Column { rows: levels.ranges(descriptor), ..Column::new(&name(descriptor), shape, values) })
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
        let read =
            reader.read_records(self.rows, Some(&mut self.definitions), Some(&mut self.repetitions), &mut values);
        if read.map_err(failure)?.0 != self.rows {
            return Err(damaged("it ends early"));
        }
        Ok(values.into_iter().map(widen).collect())
    }

    /// Puts a NaN for each null in a list of numbers, so that it is refused with its event like any other.
    fn fill_nulls(&self, descriptor: &ColumnDescriptor, values: Values) -> Values {
        let (value, item) = (descriptor.max_def_level(), descriptor.repeated_ancestor_def_level());
        let items = self.definitions.iter().filter(|&&definition| definition >= item);
        // With a value for every level there is no null, which spares the count.
        if descriptor.max_rep_level() == 0
            || self.definitions.len() == values.len()
            || items.clone().count() == values.len()
        {
            return values;
        }
        let mut known = values.into_floats().into_iter().flatten();
        let filled = items.map(|&definition| if definition == value { known.next() } else { None });
        Values::Floats(filled.map(|value| value.unwrap_or(f64::NAN)).collect())
    }

    fn ranges(mut self, descriptor: &ColumnDescriptor) -> Vec<Option<Range<usize>>> {
        // A column that is neither optional nor a list stores no levels.
        self.definitions.resize(self.definitions.len().max(self.rows), 0);
        self.repetitions.resize(self.definitions.len(), 0);
        // The definition levels from which a row is known, and from which it has values.
        let (known, filled) = match descriptor.max_rep_level() {
            0 => (descriptor.max_def_level(), descriptor.max_def_level()),
            _ => (descriptor.repeated_ancestor_def_level() - 1, descriptor.repeated_ancestor_def_level()),
        };
        let (mut level, mut end) = (0, 0);
        let range = |row: &[i16]| {
            let (definition, start) = (self.definitions[level], end);
            level += row.len();
            end += if definition >= filled { row.len() } else { 0 };
            (definition >= known).then_some(start..end)
        };
        self.repetitions.chunk_by(|_, &next| next > 0).map(range).collect()
    }
}
