//! Writes a line for each item of a row's lists. A row with empty lists keeps one line, with empty cells.

use std::{fmt::Write, io};

use caloscope_core::{Result, refuse};

use super::formula::is_formula;
use crate::{
    Field, Output, Value,
    column::{Column, Shape},
    formats::format::BlockWriter,
    seen::Seen,
};

struct CsvWriter {
    file: csv::Writer<Output>,
    has_header: bool,
    /// Reused for every cell, to spare allocations.
    cell: String,
    events: Seen,
}

pub fn create(output: Output, separator: u8) -> Result<Box<dyn BlockWriter>> {
    let file = csv::WriterBuilder::new().delimiter(separator).buffer_capacity(1 << 16).from_writer(output);
    Ok(Box::new(CsvWriter { file, has_header: false, cell: String::new(), events: Seen::default() }))
}

impl CsvWriter {
    /// Only their file, run and number tell the lines of two events apart.
    fn check_distinct(&mut self, columns: &[Column], row: usize) -> Result<()> {
        let value =
            |field: Field| columns.iter().find(|column| column.name == field.name()).map(|column| column.get(row, 0));
        let integer = |field| if let Some(Value::Integer(number)) = value(field) { Some(number) } else { None };
        let file = if let Some(Value::Text(file)) = value(Field::File) { Some(file.to_owned()) } else { None };
        if let Some(number) = integer(Field::Event)
            && !self.events.insert((file, integer(Field::Run)), number)
        {
            refuse!("two events have the number {number}, and a row a hit would mix them up. Write .parquet instead");
        }
        Ok(())
    }

    /// A float comes with its double precision, where it is to keep that.
    fn write_line<'a>(&mut self, values: impl Iterator<Item = (Value<'a>, Option<f64>)>) -> io::Result<()> {
        for (value, double) in values {
            self.cell.clear();
            match value {
                Value::Float(value) if value.is_nan() && double.is_some() => Ok(()),
                Value::Float(value) if let Some(double) = double.filter(|&double| !is_single(value, double)) => {
                    write!(self.cell, "{double:?}")
                }
                Value::Integer(value) => write!(self.cell, "{value}"),
                // `Debug` gives the fewest digits that read back exactly, with an exponent where that is shorter.
                Value::Float(value) => write!(self.cell, "{value:?}"),
                Value::Text(text) if is_formula(text) => write!(self.cell, "'{text}"),
                Value::Text(text) => self.cell.write_str(text),
                Value::Missing => Ok(()),
            }
            .map_err(io::Error::other)?;
            self.file.write_field(&self.cell)?;
        }
        Ok(self.file.write_record(None::<&[u8]>)?)
    }
}

/// Whether a number has only ever had single precision. A large one, such as a time stamp, may fit that by chance.
fn is_single(single: f32, double: f64) -> bool {
    f64::from(single) == double && double.abs() < 1e6
}

impl BlockWriter for CsvWriter {
    fn write(&mut self, columns: &[Column]) -> Result<()> {
        if !std::mem::replace(&mut self.has_header, true) {
            self.write_line(columns.iter().map(|column| (Value::Text(&column.name), None)))?;
        }
        let has_lists = columns.iter().any(|column| column.shape == Shape::List);
        for row in 0..columns.first().map_or(0, |column| column.rows.len()) {
            if has_lists {
                self.check_distinct(columns, row)?;
            }
            for item in 0..columns.iter().map(|column| column.count(row)).fold(1, usize::max) {
                let double = |column: &Column| column.is_double.then(|| column.number(row, 0)).flatten();
                self.write_line(columns.iter().map(|column| (column.get(row, item), double(column))))?;
            }
        }
        Ok(())
    }

    fn finish(self: Box<Self>) -> Result<()> {
        self.file.into_inner().map_err(|error| error.into_error())?.finish()
    }
}
