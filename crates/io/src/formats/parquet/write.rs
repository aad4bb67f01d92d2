//! Writes each block of rows as a row group.

use std::{io, sync::Arc};

use caloscope_core::Result;
use parquet::{
    basic::{Compression, Encoding, LogicalType, Repetition, Type as Physical, ZstdLevel},
    data_type::{ByteArray, ByteArrayType, FloatType, Int64Type},
    errors::ParquetError,
    file::{
        metadata::KeyValue,
        properties::WriterProperties,
        writer::{SerializedColumnWriter, SerializedFileWriter},
    },
    schema::types::{ColumnPath, Type},
};

use crate::{
    Field, Header, Output,
    column::{Column, Shape, Values},
    formats::Sink,
};

struct Writer {
    /// Waits here until the first rows show the schema.
    unopened: Option<(Output, WriterProperties)>,
    file: Option<SerializedFileWriter<Output>>,
}

pub fn create(output: Output, header: &Header) -> Result<Box<dyn Sink>> {
    let metadata = header.entries()?.into_iter().map(|(key, text)| KeyValue::new(key.to_owned(), text));
    // Positions repeat, so a dictionary suits them. Energies do not.
    let energy = ColumnPath::new([Field::Energy.name(), "list", "element"].map(String::from).into());
    let properties = WriterProperties::builder()
        .set_compression(Compression::ZSTD(ZstdLevel::default()))
        .set_column_dictionary_enabled(energy.clone(), false)
        .set_column_encoding(energy, Encoding::BYTE_STREAM_SPLIT)
        .set_key_value_metadata(Some(metadata.collect()));
    Ok(Box::new(Writer { unopened: Some((output, properties.build())), file: None }))
}

impl Writer {
    fn write_group(&mut self, columns: &[Column]) -> Result<(), ParquetError> {
        if let Some((output, properties)) = self.unopened.take() {
            let fields = columns.iter().map(schema).collect::<Result<_, _>>()?;
            let schema = Type::group_type_builder("schema").with_fields(fields).build()?;
            self.file = Some(SerializedFileWriter::new(output, Arc::new(schema), Arc::new(properties))?);
        }
        let Some(file) = &mut self.file else { return Ok(()) };
        let mut group = file.next_row_group()?;
        for column in columns {
            if let Some(writer) = group.next_column()? {
                write_column(writer, column)?;
            }
        }
        group.close().map(drop)
    }
}

impl Sink for Writer {
    fn write(&mut self, columns: &[Column]) -> Result<()> {
        Ok(self.write_group(columns).map_err(io::Error::other)?)
    }

    fn finish(self: Box<Self>) -> Result<()> {
        self.file.map_or(Ok(()), |file| file.into_inner().map_err(io::Error::other)?.finish())
    }
}

fn schema(column: &Column) -> Result<Arc<Type>, ParquetError> {
    let leaf = |name, repetition| {
        let (physical, logical) = match column.values {
            Values::Integers(_) => (Physical::INT64, None),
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
    let (mut definitions, mut repetitions) = (Vec::new(), Vec::new());
    for row in &column.rows {
        let items = row.as_ref().filter(|_| column.shape == Shape::List).map_or(0, |range| range.len());
        let end = definitions.len() + items.max(1);
        definitions.resize(end, i16::from(row.is_some()) + i16::from(items > 0));
        repetitions.push(0);
        repetitions.resize(end, 1);
    }
    let (definitions, repetitions) =
        (Some(&definitions[..]), (column.shape == Shape::List).then_some(&repetitions[..]));
    match &column.values {
        Values::Integers(values) => writer.typed::<Int64Type>().write_batch(values, definitions, repetitions),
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
