//! Numbers for each of some events, as rows under named columns.

use std::{fs, path::Path};

use caloscope_core::{Context, Error, Result};
use caloscope_nn::{TensorFile, TensorWriter};

use crate::model::from_network_error;

/// An event has any number of rows: one of scores, several of clusters, or none if it has no hits.
#[derive(Clone, Debug)]
pub struct ResultTable {
    columns: Vec<String>,
    /// `[row, column]`
    values: Vec<f32>,
    /// Where each event's values end.
    ends: Vec<u64>,
}

impl ResultTable {
    pub fn new(columns: Vec<String>) -> Self {
        Self { columns, values: Vec::new(), ends: Vec::new() }
    }

    /// Adds the next event, with its rows end to end.
    pub fn push_event(&mut self, values: impl IntoIterator<Item = f32>) {
        self.values.extend(values);
        self.ends.push(self.values.len() as u64);
    }

    /// Adds the events of a table with the same columns.
    pub fn extend(&mut self, other: &Self) {
        (0..other.event_count()).for_each(|event| self.push_event(other.values_of(event).iter().copied()));
    }

    pub fn columns(&self) -> &[String] {
        &self.columns
    }

    /// The place of the column with this name, in any letter case.
    pub fn column(&self, name: &str) -> Option<usize> {
        self.columns.iter().position(|known| known.eq_ignore_ascii_case(name))
    }

    pub fn event_count(&self) -> usize {
        self.ends.len()
    }

    pub fn rows(&self, event: usize) -> impl ExactSizeIterator<Item = &[f32]> {
        self.values_of(event).chunks_exact(self.columns.len().max(1))
    }

    /// An event's rows, end to end.
    pub fn values_of(&self, event: usize) -> &[f32] {
        let start = event.checked_sub(1).map_or(0, |previous| self.ends[previous]);
        &self.values[start as usize..self.ends[event] as usize]
    }

    /// As safetensors, which only [`Self::read`] needs to understand.
    pub fn save(&self, path: &Path) -> Result<()> {
        let mut file = TensorWriter::default();
        file.floats("values", &self.values).integers("ends", &self.ends);
        file.save(&self.columns, path).map_err(from_network_error).at(path.display())
    }

    pub fn read(path: &Path) -> Result<Self> {
        let bytes = fs::read(path).at(path.display())?;
        let parse = || {
            let file = TensorFile::parse(&bytes)?;
            file.verify()?;
            Ok(Self { columns: file.header()?, values: file.floats("values")?, ends: file.integers("ends")? })
        };
        parse().map_err(|error: caloscope_nn::Error| Error::Damaged(format!("{}: {error}", path.display())))
    }
}
