//! Some rows of a table, a column at a time. Every format reads and writes these.

use std::{collections::BTreeMap, ops::Range};

use caloscope_core::{Result, refuse};

use crate::Field;

/// One cell of a table.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value<'a> {
    Integer(i64),
    Float(f32),
    Text(&'a str),
    Missing,
}

#[derive(Clone, Debug)]
pub enum Values {
    Integers(Vec<i64>),
    Floats(Vec<f64>),
    Texts(Vec<String>),
}

impl Values {
    pub fn len(&self) -> usize {
        match self {
            Self::Integers(values) => values.len(),
            Self::Floats(values) => values.len(),
            Self::Texts(values) => values.len(),
        }
    }

    pub fn into_floats(self) -> Option<Vec<f64>> {
        match self {
            Self::Integers(values) => Some(values.into_iter().map(|value| value as f64).collect()),
            Self::Floats(values) => Some(values),
            Self::Texts(_) => None,
        }
    }

    fn empty_like(value: Value) -> Self {
        match value {
            Value::Integer(_) => Self::Integers(Vec::new()),
            Value::Float(_) | Value::Missing => Self::Floats(Vec::new()),
            Value::Text(_) => Self::Texts(Vec::new()),
        }
    }

    pub fn get(&self, at: usize) -> Value<'_> {
        match self {
            Self::Integers(values) => Value::Integer(values[at]),
            Self::Floats(values) => Value::Float(values[at] as f32),
            Self::Texts(values) => Value::Text(&values[at]),
        }
    }
}

/// What a row of a column holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    Single,
    List,
}

/// The same rows of each column that is read.
pub type Block = BTreeMap<Field, Column>;

#[derive(Clone, Debug)]
pub struct Column {
    pub name: String,
    pub shape: Shape,
    pub values: Values,
    /// The values of each row; `None` where they are unknown, which differs from an empty list.
    pub rows: Vec<Option<Range<usize>>>,
}

impl Column {
    pub fn new(name: &str, shape: Shape, values: Values) -> Self {
        Self { name: name.to_owned(), shape, values, rows: Vec::new() }
    }

    /// A column with each of these values in a row of its own.
    pub fn of_singles(name: &str, values: Values) -> Self {
        let rows = (0..values.len()).map(|at| Some(at..at + 1)).collect();
        Self { rows, ..Self::new(name, Shape::Single, values) }
    }

    /// Takes the kind of `value`, while the column is empty.
    pub fn adopt(&mut self, value: Value) {
        if self.values.len() == 0 {
            self.values = Values::empty_like(value);
        }
    }

    pub fn push(&mut self, value: Value) -> Result<()> {
        let start = self.values.len();
        match (&mut self.values, value) {
            (_, Value::Missing) => {}
            (Values::Integers(values), Value::Integer(value)) => values.push(value),
            (Values::Floats(values), Value::Float(value)) => values.push(value.into()),
            (Values::Texts(values), Value::Text(value)) => values.push(value.to_owned()),
            _ => refuse!("{value:?} is of another kind than the rest of column {:?}", self.name),
        }
        self.rows.push((value != Value::Missing).then_some(start..start + 1));
        Ok(())
    }

    /// Adds a row to a column of lists of floats.
    pub fn push_list(&mut self, list: Option<impl Iterator<Item = f32>>) {
        let start = self.values.len();
        self.rows.push(match (&mut self.values, list) {
            (Values::Floats(values), Some(list)) => {
                values.extend(list.map(f64::from));
                Some(start..values.len())
            }
            _ => None,
        });
    }

    /// The `item`th value of a row's list, or the row's only value.
    pub fn get(&self, row: usize, item: usize) -> Value<'_> {
        let item = if self.shape == Shape::List { item } else { 0 };
        self.rows[row].clone().and_then(|mut range| range.nth(item)).map_or(Value::Missing, |at| self.values.get(at))
    }

    pub fn count(&self, row: usize) -> usize {
        self.rows[row].as_ref().map_or(0, Range::len)
    }

    /// Hands over the rows, and leaves an empty column of the same kind.
    pub fn take(&mut self) -> Self {
        let values = match self.values {
            Values::Integers(_) => Values::Integers(Vec::new()),
            Values::Floats(_) => Values::Floats(Vec::new()),
            Values::Texts(_) => Values::Texts(Vec::new()),
        };
        std::mem::replace(self, Self::new(&self.name, self.shape, values))
    }
}

/// The integer that a float stands for. pandas and NumPy often store integers so.
pub fn whole(value: f64) -> Result<i64> {
    if value.fract() != 0.0 || value.abs() > (1_u64 << f64::MANTISSA_DIGITS) as f64 {
        refuse!("{value:?} is not a whole number");
    }
    Ok(value as i64)
}
