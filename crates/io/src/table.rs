//! What a file holds, whatever its format: tables of named columns.

use std::fmt::Display;

use caloscope_core::{Result, choices, invalid};
use serde::Serialize;

/// An error lists at most this many names.
const MAX_LISTED: usize = 30;

/// A ROOT tree, an HDF5 group, or all of a file that has no such parts.
#[derive(Clone, Debug, Serialize)]
pub struct Table {
    /// Empty if it is all of the file.
    pub name: String,
    pub columns: Vec<Heading>,
}

/// What a file says about a column.
#[derive(Clone, Debug, Serialize)]
pub struct Heading {
    pub name: String,
    pub form: Form,
    /// `None` where only reading tells.
    pub rows: Option<u64>,
}

/// What a row of a column holds.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Form {
    Single,
    List,
    /// The lengths of its axes.
    Array(Vec<u64>),
    /// Something that caloscope does not read, such as objects or lists of lists.
    Other,
    /// Why it cannot be opened, such as a link that leads nowhere.
    Unreadable(String),
}

impl Form {
    pub(crate) fn of_axes(axes: &[u64]) -> Self {
        if axes.is_empty() { Self::Single } else { Self::Array(axes.to_vec()) }
    }

    pub(crate) fn axes(&self) -> &[u64] {
        if let Self::Array(axes) = self { axes } else { &[] }
    }
}

impl Table {
    /// The number of rows, if all columns are known to agree on it.
    pub fn rows(&self) -> Option<u64> {
        self.columns.first()?.rows.filter(|&rows| self.columns.iter().all(|column| column.rows == Some(rows)))
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.columns.iter().map(|column| column.name.as_str())
    }

    /// The one of `tables` that the user names.
    pub(crate) fn find(tables: &[Self], name: &str) -> Result<usize> {
        let place = |is_same: fn(&str, &str) -> bool| {
            tables.iter().position(|table| is_same(table.name.trim_matches('/'), name.trim_matches('/')))
        };
        place(str::eq).or_else(|| place(str::eq_ignore_ascii_case)).ok_or_else(|| {
            invalid!("there is no tree {name:?}. {}", choices(name, tables.iter().map(|table| &table.name)))
        })
    }
}

/// Names from a file, for a message. A terminal would obey control characters, so those are spelled out.
pub fn listed(names: impl IntoIterator<Item = impl Display>) -> String {
    let mut names = names.into_iter().map(|name| name.to_string().escape_debug().to_string());
    let first = names.by_ref().take(MAX_LISTED).collect::<Vec<_>>().join(", ");
    match names.count() {
        0 => first,
        rest => format!("{first} and {rest} more, which `caloscope inspect` lists"),
    }
}
