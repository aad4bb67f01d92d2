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

    /// `None` for a text.
    pub fn number(&self, at: usize) -> Option<f64> {
        match self {
            Self::Integers(values) => Some(values[at] as f64),
            Self::Floats(values) => Some(values[at]),
            Self::Texts(_) => None,
        }
    }

    /// Whether all are numbers that meet a condition.
    pub fn all_numbers(&self, condition: impl Fn(f64) -> bool) -> bool {
        match self {
            Self::Integers(values) => values.iter().all(|&value| condition(value as f64)),
            Self::Floats(values) => values.iter().all(|&value| condition(value)),
            Self::Texts(values) => values.is_empty(),
        }
    }

    fn picked(&self, places: &[usize]) -> Self {
        match self {
            Self::Integers(values) => Self::Integers(places.iter().map(|&at| values[at]).collect()),
            Self::Floats(values) => Self::Floats(places.iter().map(|&at| values[at]).collect()),
            Self::Texts(values) => Self::Texts(places.iter().map(|&at| values[at].clone()).collect()),
        }
    }

    fn cleared(&self) -> Self {
        match self {
            Self::Integers(_) => Self::Integers(Vec::new()),
            Self::Floats(_) => Self::Floats(Vec::new()),
            Self::Texts(_) => Self::Texts(Vec::new()),
        }
    }

    /// Adds some of another's values. While it is empty, it takes their kind.
    pub fn extend(&mut self, other: &Self, range: Range<usize>) -> Result<()> {
        match (&mut *self, other) {
            (Self::Integers(values), Self::Integers(other)) => values.extend_from_slice(&other[range]),
            (Self::Floats(values), Self::Floats(other)) => values.extend_from_slice(&other[range]),
            (Self::Texts(values), Self::Texts(other)) => values.extend_from_slice(&other[range]),
            (own, _) if own.len() == 0 => {
                *self = other.cleared();
                return self.extend(other, range);
            }
            _ => refuse!("its values are of different kinds"),
        }
        Ok(())
    }

    /// Whether two of them are the same to the last bit.
    fn are_same(&self, first: usize, second: usize) -> bool {
        match self {
            Self::Integers(values) => values[first] == values[second],
            Self::Floats(values) => values[first].to_bits() == values[second].to_bits(),
            Self::Texts(values) => values[first] == values[second],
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

/// Whether a row has one value, or any number.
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
    /// Whether its floats are written in double precision, as the user's own branches are.
    pub is_double: bool,
}

impl Column {
    pub fn new(name: &str, shape: Shape, values: Values) -> Self {
        Self { name: name.to_owned(), shape, values, rows: Vec::new(), is_double: false }
    }

    /// A column with each of these values in a row of its own.
    pub fn of_singles(name: &str, values: Values) -> Self {
        let rows = (0..values.len()).map(|at| Some(at..at + 1)).collect();
        Self { rows, ..Self::new(name, Shape::Single, values) }
    }

    /// A column whose rows are lists of these lengths, which add up to the number of values.
    pub fn of_lists(name: &str, lengths: impl IntoIterator<Item = usize>, values: Values) -> Self {
        let mut end = 0;
        let range = |length| {
            end += length;
            Some(end - length..end)
        };
        Self { rows: lengths.into_iter().map(range).collect(), ..Self::new(name, Shape::List, values) }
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
            (Values::Floats(values), Value::Integer(value)) => values.push(value as f64),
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

    /// The `item`th value of a row, if it has one and that is a number.
    pub fn number(&self, row: usize, item: usize) -> Option<f64> {
        self.values.number(self.rows[row].clone()?.nth(item)?)
    }

    /// The same rows with only the values to `keep`, which is given their row and their place in it.
    pub fn filtered(&self, keep: impl Fn(usize, usize) -> bool) -> Self {
        let mut kept = Vec::new();
        let filter_row = |(row, range): (usize, &Option<Range<usize>>)| {
            let start = kept.len();
            kept.extend(range.clone()?.enumerate().filter(|&(item, _)| keep(row, item)).map(|(_, at)| at));
            (self.shape == Shape::List || kept.len() > start).then_some(start..kept.len())
        };
        let rows = self.rows.iter().enumerate().map(filter_row).collect();
        Self { rows, ..Self::new(&self.name, self.shape, self.values.picked(&kept)) }
    }

    /// Lists with these items of each row; `None` if one is not there.
    pub fn picked(&self, items: impl Iterator<Item = impl ExactSizeIterator<Item = usize>>) -> Option<Self> {
        let mut places = Vec::new();
        let mut lengths = Vec::new();
        for (row, items) in self.rows.iter().zip(items) {
            lengths.push(items.len());
            for item in items {
                places.push(row.clone()?.nth(item)?);
            }
        }
        Some(Self::of_lists(&self.name, lengths, self.values.picked(&places)))
    }

    pub fn count(&self, row: usize) -> usize {
        self.rows[row].as_ref().map_or(0, Range::len)
    }

    /// Where the values of some rows lie.
    pub fn span(&self, rows: Range<usize>) -> Range<usize> {
        let mut known = self.rows[rows].iter().flatten();
        let first = known.next().cloned().unwrap_or_default();
        first.start..known.next_back().map_or(first.end, |last| last.end)
    }

    /// Adds some of another's rows.
    pub fn extend(&mut self, other: &Self, rows: Range<usize>) -> Result<()> {
        let span = other.span(rows.clone());
        let start = self.values.len();
        let moved = |range: &Range<usize>| range.start - span.start + start..range.end - span.start + start;
        self.rows.extend(other.rows[rows].iter().map(|row| row.as_ref().map(moved)));
        self.values.extend(&other.values, span)
    }

    /// Each row's list, followed by that of the other.
    pub fn joined(&self, other: &Self) -> Result<Self> {
        let mut values = self.values.cleared();
        for row in 0..self.rows.len() {
            values.extend(&self.values, self.span(row..row + 1))?;
            values.extend(&other.values, other.span(row..row + 1))?;
        }
        Ok(Self::of_lists(&self.name, (0..self.rows.len()).map(|row| self.count(row) + other.count(row)), values))
    }

    /// How many of these rows are like the first, before one differs.
    pub fn repeats(&self, rows: Range<usize>) -> usize {
        let is_same = |row: &&Option<Range<usize>>| match (&self.rows[rows.start], row) {
            (Some(first), Some(row)) => {
                first.len() == 1 && row.len() == 1 && self.values.are_same(first.start, row.start)
            }
            (first, row) => first.is_none() && row.is_none(),
        };
        1 + self.rows[rows.start + 1..rows.end].iter().take_while(is_same).count()
    }

    /// An empty column of the same kind.
    pub fn cleared(&self) -> Self {
        Self { is_double: self.is_double, ..Self::new(&self.name, self.shape, self.values.cleared()) }
    }

    /// Hands over the rows, and leaves none.
    pub fn take(&mut self) -> Self {
        std::mem::replace(self, self.cleared())
    }
}

/// The integer that a float stands for. pandas and NumPy often store integers so.
pub fn whole(value: f64) -> Result<i64> {
    if value.fract() != 0.0 || value.abs() > (1_u64 << f64::MANTISSA_DIGITS) as f64 {
        refuse!("{value:?} is not a whole number");
    }
    Ok(value as i64)
}
