//! The user's own columns, such as a Cherenkov bit or a time stamp. They keep their names and their precision.
//!
//! `choice` says which of a table's columns are read so, and `writer` makes columns of them again.

mod choice;
mod writer;

use std::{fmt, ops::Range};

pub use choice::{BranchChoice, BranchPlan, Carried};
pub use writer::BranchWriter;

use crate::column::{Column, Shape, Values};

/// What one event has in a branch.
#[derive(Clone, Debug, PartialEq)]
pub enum BranchValue {
    Missing,
    Integer(i64),
    Float(f64),
    Text(String),
    List(Vec<BranchValue>),
}

/// How a format stores the numbers of a branch.
#[derive(Clone, Copy, PartialEq)]
pub enum NumberCoding {
    Binary,
    Text,
}

impl BranchValue {
    /// True and false count as 1 and 0, since pandas writes a flag so.
    pub fn number(&self) -> Option<f64> {
        match self {
            Self::Integer(value) => Some(*value as f64),
            Self::Float(value) => Some(*value),
            Self::Text(text) => {
                ["false", "true"].iter().position(|flag| flag.eq_ignore_ascii_case(text)).map(|bit| bit as f64)
            }
            Self::Missing | Self::List(_) => None,
        }
    }

    /// A cell of a text file. One such as `007` is a name, and stays text.
    pub fn parse(text: &str) -> Self {
        let is_padded = text.len() > 1 && text.starts_with('0') && text.bytes().all(|byte| byte.is_ascii_digit());
        let float = || text.replacen(',', ".", 1).replace('−', "-").parse().ok();
        match text.parse().ok().map(Self::Integer).or_else(|| float().map(Self::of_float)) {
            Some(number) if !is_padded => number,
            _ => Self::Text(text.to_owned()),
        }
    }

    fn of_float(value: f64) -> Self {
        if value.is_nan() { Self::Missing } else { Self::Float(value) }
    }

    /// What these rows of a column hold, a value for each.
    pub(crate) fn of_rows(column: &Column, rows: Range<usize>, coding: NumberCoding) -> impl Iterator<Item = Self> {
        let item = move |at: usize| match &column.values {
            Values::Integers(values) => Self::Integer(values[at]),
            Values::Floats(values) => Self::of_float(values[at]),
            Values::Texts(values) if coding == NumberCoding::Text => Self::parse(&values[at]),
            Values::Texts(values) => Self::Text(values[at].clone()),
        };
        column.rows[rows].iter().cloned().map(move |range| match (range, column.shape) {
            (Some(range), Shape::List) => Self::List(range.map(item).collect()),
            (range, _) => range.and_then(|mut range| range.next()).map_or(Self::Missing, item),
        })
    }

    /// Adds what a further row of its event has, after so many `earlier` rows. It stays one value while they agree.
    pub(crate) fn add_row(&mut self, value: Self, earlier: usize) {
        match self {
            Self::List(values) => values.push(value),
            same if *same == value => {}
            other => *other = Self::List(std::iter::repeat_n(other.clone(), earlier).chain([value]).collect()),
        }
    }

    fn items(&self) -> &[Self] {
        if let Self::List(items) = self { items } else { std::slice::from_ref(self) }
    }
}

impl fmt::Display for BranchValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Missing => Ok(()),
            Self::Integer(value) => value.fmt(f),
            Self::Float(value) => value.fmt(f),
            Self::Text(text) => f.write_str(text),
            Self::List(items) => write!(f, "[{}]", items.iter().map(Self::to_string).collect::<Vec<_>>().join(", ")),
        }
    }
}
