//! pandas stores an index of evenly spaced numbers in no column, but in the metadata:
//! <https://pandas.pydata.org/docs/development/developer.html>.

use serde::Deserialize;

use crate::{
    ColumnNames, Field, Form, Table,
    column::{Column, Values},
};

pub const PANDAS_KEY: &str = "pandas";

#[derive(Deserialize)]
struct StoredRange {
    name: Option<String>,
    start: i64,
    stop: i64,
    step: i64,
}

/// The index as a column.
#[derive(Clone)]
pub struct RangeIndex {
    pub name: String,
    next: i64,
    step: i64,
}

impl RangeIndex {
    /// The index of a table with these stored columns, if it is a range that says more than they do.
    pub fn parse(pandas_metadata: &str, table: &Table, rows: u64, names: &ColumnNames) -> Option<Self> {
        let metadata: serde_json::Value = serde_json::from_str(pandas_metadata).ok()?;
        let [index] = &metadata.get("index_columns")?.as_array()?[..] else { return None };
        let range = StoredRange::deserialize(index).ok()?;
        // pyarrow keeps the metadata when it drops rows, and then pandas ignores the index too.
        if range.length() != Some(rows) {
            return None;
        }
        let name = match range.name {
            Some(name) => name,
            None if range.start == 0 && range.step == 1 => return None,
            // An index without a name numbers the rows, so it numbers events only where a row is one.
            None if has_lists(table) && names.candidates(Field::Event, table).is_empty() => Field::Event.name().into(),
            None => return None,
        };
        table.names().all(|stored| stored != name).then_some(Self { name, next: range.start, step: range.step })
    }

    pub fn read(&mut self, rows: usize) -> Column {
        let mut numbers = Vec::with_capacity(rows);
        for _ in 0..rows {
            numbers.push(self.next);
            self.next = self.next.wrapping_add(self.step);
        }
        Column::of_singles(&self.name, Values::Integers(numbers))
    }
}

impl StoredRange {
    fn length(&self) -> Option<u64> {
        let distance = self.stop.checked_sub(self.start)?.checked_mul(self.step.signum())?.max(0);
        (self.step != 0).then(|| distance.unsigned_abs().div_ceil(self.step.unsigned_abs()))
    }
}

fn has_lists(table: &Table) -> bool {
    table.columns.iter().any(|column| column.form == Form::List)
}
