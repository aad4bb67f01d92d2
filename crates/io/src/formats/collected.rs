//! A table that is written into memory, as buffers that NumPy and awkward take as they are.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use caloscope_core::Result;

use super::format::BlockWriter;
use crate::{
    Header, Shape,
    column::{Column, Values},
};

/// Takes the place of a file. All its clones share one table.
#[derive(Clone, Default)]
pub struct Collector(Arc<Mutex<CollectedTable>>);

#[derive(Default)]
pub struct CollectedTable {
    /// What a file's header would hold.
    pub entries: Vec<(&'static str, String)>,
    pub columns: Vec<CollectedColumn>,
}

pub struct CollectedColumn {
    pub name: String,
    pub shape: Shape,
    /// `<f4`, `<f8` or `<i8` as NumPy spells them, or `text` for UTF-8.
    pub type_code: &'static str,
    /// The values of all rows, end to end.
    pub bytes: Vec<u8>,
    /// How many values each row has, or for a text how many bytes. An unknown row has -1.
    pub counts: Vec<i64>,
}

impl Collector {
    /// Hands over what has been written.
    pub fn take(&self) -> CollectedTable {
        std::mem::take(&mut self.lock())
    }

    pub(crate) fn start(self, header: &Header) -> Result<Box<dyn BlockWriter>> {
        *self.lock() = CollectedTable { entries: header.entries()?, columns: Vec::new() };
        Ok(Box::new(self))
    }

    fn lock(&self) -> MutexGuard<'_, CollectedTable> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl BlockWriter for Collector {
    fn write(&mut self, block: &[Column]) -> Result<()> {
        let columns = &mut self.lock().columns;
        if columns.is_empty() {
            columns.extend(block.iter().map(CollectedColumn::like));
        }
        columns.iter_mut().zip(block).for_each(|(collected, column)| collected.extend(column));
        Ok(())
    }

    fn finish(self: Box<Self>) -> Result<()> {
        Ok(())
    }
}

impl CollectedColumn {
    fn like(column: &Column) -> Self {
        let type_code = match column.values {
            Values::Floats(_) if column.is_double => "<f8",
            Values::Floats(_) => "<f4",
            Values::Integers(_) => "<i8",
            Values::Texts(_) => "text",
        };
        Self { name: column.name.clone(), shape: column.shape, type_code, bytes: Vec::new(), counts: Vec::new() }
    }

    fn extend(&mut self, column: &Column) {
        for row in column.rows.iter().cloned() {
            let Some(row) = row else {
                self.counts.push(-1);
                continue;
            };
            let start = self.bytes.len();
            let mut count = row.len();
            match &column.values {
                Values::Floats(values) if column.is_double => {
                    self.bytes.extend(values[row].iter().flat_map(|x| x.to_le_bytes()));
                }
                Values::Floats(values) => self.bytes.extend(values[row].iter().flat_map(|&x| (x as f32).to_le_bytes())),
                Values::Integers(values) => self.bytes.extend(values[row].iter().flat_map(|x| x.to_le_bytes())),
                Values::Texts(values) => {
                    self.bytes.extend(values[row].iter().flat_map(|text| text.bytes()));
                    count = self.bytes.len() - start;
                }
            }
            self.counts.push(count as i64);
        }
    }
}
