//! The hits of all events end to end. An array begins with its length, so each waits in a temporary file until the end.

use std::{
    fs::File,
    io::{self, BufWriter, Seek, Write},
    path::{Path, PathBuf},
};

use caloscope_core::Result;

use super::write::write_header;
use crate::{
    Field,
    column::{Column, Shape, Values},
};

pub struct HitSpool {
    folder: PathBuf,
    pub arrays: Vec<SpooledArray>,
}

pub struct SpooledArray {
    pub name: String,
    length: u64,
    values: BufWriter<File>,
}

impl HitSpool {
    pub fn new(folder: &Path) -> Self {
        Self { folder: folder.to_owned(), arrays: Vec::new() }
    }

    /// Adds the lists among these columns, and gives a column with their lengths.
    pub fn add(&mut self, columns: &[Column]) -> Result<Column> {
        let lists: Vec<&Column> = columns.iter().filter(|column| column.shape == Shape::List).collect();
        for list in &lists[self.arrays.len()..] {
            let values = BufWriter::new(tempfile::tempfile_in(&self.folder)?);
            self.arrays.push(SpooledArray { name: list.name.clone(), length: 0, values });
        }
        let counts: Vec<usize> =
            lists.first().map_or_else(Vec::new, |first| (0..first.rows.len()).map(|row| first.count(row)).collect());
        for (array, list) in self.arrays.iter_mut().zip(lists) {
            for (row, &count) in counts.iter().enumerate() {
                for item in 0..count {
                    array.values.write_all(&(list.number(row, item).unwrap_or(f64::NAN) as f32).to_le_bytes())?;
                }
                array.length += count as u64;
            }
        }
        let counts = counts.into_iter().map(|count| count as i64).collect();
        Ok(Column::of_singles(Field::HitCount.name(), Values::Integers(counts)))
    }
}

impl SpooledArray {
    pub fn write(self, file: &mut impl Write) -> io::Result<()> {
        write_header(file, "<f4", &[self.length])?;
        let mut values = self.values.into_inner()?;
        values.rewind()?;
        io::copy(&mut values, file).map(drop)
    }
}
