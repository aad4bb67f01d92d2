//! A place in a detector's file, so that each refusal can name its line.

use crate::{Error, Result, fault_in_toml};

/// Every cell's index must fit 32 bits.
const MAX_CELLS: usize = 1 << 31;
/// Variables and networks keep a few numbers for each layer.
const MAX_LAYERS: usize = 1 << 24;

/// A table or a value of the file.
#[derive(Clone)]
pub struct Keys<'a> {
    toml: &'a str,
    /// The keys and array indices that lead to it.
    path: Vec<String>,
}

impl<'a> Keys<'a> {
    pub fn root(toml: &'a str) -> Self {
        Self { toml, path: Vec::new() }
    }

    /// One of its keys, or an index of its array.
    pub fn at(&self, key: impl ToString) -> Self {
        Self { toml: self.toml, path: self.path.iter().cloned().chain([key.to_string()]).collect() }
    }

    pub fn fault(&self, message: &str) -> Error {
        fault_in_toml(self.toml, &self.path.iter().map(String::as_str).collect::<Vec<_>>(), message)
    }

    pub fn require(&self, holds: bool, message: impl FnOnce() -> String) -> Result<()> {
        if holds { Ok(()) } else { Err(self.fault(&message())) }
    }

    pub fn require_positive(&self, key: &str, value: Option<f64>) -> Result<()> {
        value.map_or(Ok(()), |value| {
            self.at(key)
                .require(value > 0.0 && value.is_finite(), || format!("`{key}` is {value}, but must be above zero"))
        })
    }

    pub fn require_not_negative(&self, key: &str, value: Option<f64>) -> Result<()> {
        value.map_or(Ok(()), |value| {
            self.at(key).require(value >= 0.0, || format!("`{key}` is {value}, but must not be negative"))
        })
    }

    pub fn require_volume(&self, [layers, rows, columns]: [usize; 3]) -> Result<()> {
        let cells = layers.saturating_mul(rows).saturating_mul(columns);
        self.require((1..=MAX_CELLS).contains(&cells) && layers <= MAX_LAYERS, || {
            format!(
                "there are {layers} × {rows} × {columns} cells. There must be from 1 to {MAX_CELLS}, \
                 in at most {MAX_LAYERS} layers"
            )
        })
    }
}
