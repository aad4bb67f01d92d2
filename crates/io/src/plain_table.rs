//! A small table of numbers, whole in memory, such as another tool's results.

use caloscope_core::{Context, Result, refuse};

use crate::{
    Field, Form, Layout, Storage, Table,
    column::{Column, Shape, Values, whole},
    event_reader::open,
    formats::OpenedFile,
    panics::contain,
};

/// Lists, as a friend tree has them, are spread over rows. A gap is NaN.
#[derive(Clone, Debug, Default)]
pub struct PlainTable {
    pub rows: usize,
    /// The columns `event` and `run`, where it has them.
    pub integers: Vec<(String, Vec<Option<i64>>)>,
    /// The column `file`.
    pub texts: Vec<(String, Vec<String>)>,
    pub numbers: Vec<(String, Vec<f64>)>,
}

impl PlainTable {
    /// Reads the columns `event`, `run` and `file`, and those numbers that are `wanted`.
    pub fn read<'a>(storage: impl Into<Storage<'a>>, wanted: &dyn Fn(&str) -> bool) -> Result<Self> {
        let storage = storage.into();
        Self::read_unplaced(storage, wanted).at(storage)
    }

    fn read_unplaced(storage: Storage, wanted: &dyn Fn(&str) -> bool) -> Result<Self> {
        let layout = Layout::default();
        let (_, OpenedFile { tables, read, .. }) = open(storage, &layout)?;
        let Some(place) = tables.iter().position(|table| table.names().any(wanted)) else {
            let names: Vec<_> = tables.iter().flat_map(Table::names).collect();
            refuse!(
                "it has none of the columns of caloscope's own results. Its columns are {}",
                crate::table::listed(names)
            );
        };
        let table = &tables[place];
        let mut selection = Vec::new();
        for key in [Field::Event, Field::Run, Field::File] {
            selection.extend(layout.columns.candidates(key, table).first().map(|&column| (key, column)));
        }
        let numbers =
            table.columns.iter().enumerate().filter(|(_, column)| wanted(&column.name) && column.form != Form::Other);
        // The field only says that a column holds numbers.
        selection.extend(numbers.map(|(column, _)| (Field::Energy, column)));

        let mut plain = Self::default();
        for &(field, column) in &selection {
            match field {
                Field::Event | Field::Run => plain.integers.push((field.to_string(), Vec::new())),
                Field::File => plain.texts.push((field.to_string(), Vec::new())),
                _ => plain.numbers.push((table.columns[column].name.clone(), Vec::new())),
            }
        }
        let mut blocks = contain(|| read(place, &selection))?;
        while let Some(block) = contain(|| blocks.next())? {
            plain.extend(&block)?;
        }
        Ok(plain)
    }

    /// The block's columns are in the order of integers, texts and numbers.
    fn extend(&mut self, block: &[Column]) -> Result<()> {
        let (integers, rest) = block.split_at(self.integers.len());
        let (texts, numbers) = rest.split_at(self.texts.len());
        for row in 0..block.first().map_or(0, |column| column.rows.len()) {
            let lists = numbers.iter().filter(|column| column.shape == Shape::List);
            for item in 0..lists.map(|column| column.count(row)).max().unwrap_or(1) {
                self.rows += 1;
                for ((_, values), column) in self.integers.iter_mut().zip(integers) {
                    values.push(integer(column, row).at(format_args!("row {}", self.rows))?);
                }
                for ((_, values), column) in self.texts.iter_mut().zip(texts) {
                    values.push(if let crate::Value::Text(text) = column.get(row, 0) {
                        text.to_owned()
                    } else {
                        String::new()
                    });
                }
                for ((_, values), column) in self.numbers.iter_mut().zip(numbers) {
                    values.push(match column.get(row, item) {
                        crate::Value::Float(value) => value.into(),
                        crate::Value::Integer(value) => value as f64,
                        _ => f64::NAN,
                    });
                }
            }
        }
        Ok(())
    }

    pub fn take_integers(&mut self, name: &str) -> Option<Vec<Option<i64>>> {
        Some(self.integers.remove(self.integers.iter().position(|(own, _)| own == name)?).1)
    }

    pub fn take_texts(&mut self, name: &str) -> Option<Vec<String>> {
        Some(self.texts.remove(self.texts.iter().position(|(own, _)| own == name)?).1)
    }
}

fn integer(column: &Column, row: usize) -> Result<Option<i64>> {
    let Some(place) = column.rows[row].clone().and_then(|mut range| range.next()) else { return Ok(None) };
    match &column.values {
        Values::Integers(values) => Ok(Some(values[place])),
        Values::Floats(values) => whole(values[place]).map(Some),
        Values::Texts(_) => refuse!("column {:?} holds texts, and not numbers", column.name),
    }
}
