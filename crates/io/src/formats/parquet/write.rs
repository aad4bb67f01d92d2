//! Writes each block of rows as a row group.

use std::{
    io::{self, Write},
    sync::Arc,
};

use caloscope_core::Result;
use parquet::{
    basic::{Compression, Encoding, LogicalType, Repetition, Type as Physical, ZstdLevel},
    data_type::{ByteArray, ByteArrayType, DoubleType, FloatType, Int64Type},
    errors::ParquetError,
    file::{
        metadata::KeyValue,
        properties::WriterProperties,
        writer::{SerializedColumnWriter, SerializedFileWriter},
    },
    schema::types::{ColumnPath, Type},
};

use super::checksums::{Checksums, WRITER};
use crate::{
    Field, Header, Output,
    column::{Column, Shape, Values},
    formats::format::BlockWriter,
};

struct ParquetWriter {
    output: Output,
    entries: Vec<KeyValue>,
    /// `None` until the first rows show the schema. It writes to memory, where a row group's checksums are taken.
    encoder: Option<SerializedFileWriter<Vec<u8>>>,
    checksums: Checksums,
}

pub fn create(output: Output, header: &Header) -> Result<Box<dyn BlockWriter>> {
    let entries = header.entries()?.into_iter().map(|(key, text)| KeyValue::new(key.to_owned(), text)).collect();
    Ok(Box::new(ParquetWriter { output, entries, encoder: None, checksums: Checksums::default() }))
}

impl ParquetWriter {
    /// Gives the bytes that the row group adds to the file.
    fn encode_group(&mut self, columns: &[Column]) -> Result<Vec<u8>, ParquetError> {
        let encoder = match &mut self.encoder {
            Some(encoder) => encoder,
            absent => absent.insert(new_encoder(columns, &self.entries)?),
        };
        let mut group = encoder.next_row_group()?;
        for column in columns {
            if let Some(writer) = group.next_column()? {
                write_column(writer, column)?;
            }
        }
        let group = group.close()?;
        encoder.flush()?;
        let bytes = std::mem::take(encoder.inner_mut());
        let offset_in_file = encoder.bytes_written() - bytes.len();
        for (start, size) in group.columns().iter().map(|chunk| chunk.byte_range()) {
            self.checksums.add(&bytes[start as usize - offset_in_file..][..size as usize]);
        }
        Ok(bytes)
    }
}

impl BlockWriter for ParquetWriter {
    fn write(&mut self, columns: &[Column]) -> Result<()> {
        let bytes = self.encode_group(columns).map_err(io::Error::other)?;
        Ok(self.output.write_all(&bytes)?)
    }

    fn finish(self: Box<Self>) -> Result<()> {
        let Self { mut output, entries, encoder, checksums } = *self;
        let Some(mut encoder) = encoder else { return Ok(()) };
        let entry = checksums.to_entry(encoder.schema_descr(), encoder.flushed_row_groups(), &entries);
        encoder.append_key_value_metadata(entry);
        output.write_all(&encoder.into_inner().map_err(io::Error::other)?)?;
        output.finish()
    }
}

fn new_encoder(columns: &[Column], entries: &[KeyValue]) -> Result<SerializedFileWriter<Vec<u8>>, ParquetError> {
    let fields = columns.iter().map(column_type).collect::<Result<_, _>>()?;
    let schema = Type::group_type_builder("schema").with_fields(fields).build()?;
    // Positions repeat, so a dictionary suits them. Energies and times do not.
    let mut properties = WriterProperties::builder()
        .set_created_by(WRITER.to_owned())
        .set_compression(Compression::ZSTD(ZstdLevel::default()))
        .set_key_value_metadata(Some(entries.to_vec()));
    for field in [Field::Energy, Field::Time] {
        let path = ColumnPath::new([field.name(), "list", "element"].map(String::from).into());
        properties = properties
            .set_column_dictionary_enabled(path.clone(), false)
            .set_column_encoding(path, Encoding::BYTE_STREAM_SPLIT);
    }
    SerializedFileWriter::new(Vec::new(), Arc::new(schema), Arc::new(properties.build()))
}

fn column_type(column: &Column) -> Result<Arc<Type>, ParquetError> {
    let leaf = |name, repetition| {
        let (physical, logical) = match column.values {
            Values::Integers(_) => (Physical::INT64, None),
            Values::Floats(_) if column.is_double => (Physical::DOUBLE, None),
            Values::Floats(_) => (Physical::FLOAT, None),
            Values::Texts(_) => (Physical::BYTE_ARRAY, Some(LogicalType::String)),
        };
        Type::primitive_type_builder(name, physical).with_logical_type(logical).with_repetition(repetition).build()
    };
    let group = |name, repetition, child| {
        Type::group_type_builder(name).with_repetition(repetition).with_fields(vec![Arc::new(child)])
    };
    Ok(Arc::new(match column.shape {
        Shape::Single => leaf(&column.name, Repetition::OPTIONAL)?,
        Shape::List => {
            let list = group("list", Repetition::REPEATED, leaf("element", Repetition::REQUIRED)?).build()?;
            group(&column.name, Repetition::OPTIONAL, list).with_logical_type(Some(LogicalType::List)).build()?
        }
    }))
}

fn write_column(mut writer: SerializedColumnWriter, column: &Column) -> Result<(), ParquetError> {
    // A definition level is 0 for an unknown row, 1 for a single value or an empty list, and 2 for an item of a list.
    // A repetition level is 0 where a row begins.
    let mut definitions = Vec::new();
    let mut repetitions = Vec::new();
    for row in &column.rows {
        let items = row.as_ref().filter(|_| column.shape == Shape::List).map_or(0, |range| range.len());
        let end = definitions.len() + items.max(1);
        definitions.resize(end, i16::from(row.is_some()) + i16::from(items > 0));
        repetitions.push(0);
        repetitions.resize(end, 1);
    }
    let definitions = Some(&definitions[..]);
    let repetitions = (column.shape == Shape::List).then_some(&repetitions[..]);
    match &column.values {
        Values::Integers(values) => writer.typed::<Int64Type>().write_batch(values, definitions, repetitions),
        Values::Floats(values) if column.is_double => {
            writer.typed::<DoubleType>().write_batch(values, definitions, repetitions)
        }
        Values::Floats(values) => {
            let values: Vec<f32> = values.iter().map(|&value| value as f32).collect();
            writer.typed::<FloatType>().write_batch(&values, definitions, repetitions)
        }
        Values::Texts(values) => {
            let values: Vec<ByteArray> = values.iter().map(|text| text.as_str().into()).collect();
            writer.typed::<ByteArrayType>().write_batch(&values, definitions, repetitions)
        }
    }?;
    writer.close()
}
