//! Writes a table of results, such as scores or clusters.

use std::path::PathBuf;

use caloscope_core::{Context, Result, refuse};

use crate::{
    Header, Sink, Value,
    column::{Column, Shape, Values},
    formats::{BlockWriter, RowContent},
};

/// Parquet's row groups should be large, but text gains nothing by waiting.
const BLOCK_ROWS: usize = 1 << 16;
const TEXT_BLOCK_ROWS: usize = 1 << 10;

/// A column takes its kind from its first value, and holds floats if its first 65,536 rows have none.
pub struct TableWriter {
    path: PathBuf,
    writer: Box<dyn BlockWriter>,
    columns: Vec<Column>,
    rows: usize,
    block_rows: usize,
}

impl TableWriter {
    /// The output's extension picks CSV, TSV, Parquet or ROOT.
    pub fn create(output: impl Into<Sink>, columns: &[String]) -> Result<Self> {
        let output = output.into();
        let path = output.name();
        let (format, writer) =
            output.start(|writing| writing.row_content != RowContent::Images, &Header::default(), "table")?;
        let columns = columns.iter().map(|name| Column::new(name, Shape::Single, Values::Floats(Vec::new())));
        let block_rows = if format.row_content == RowContent::Hits { TEXT_BLOCK_ROWS } else { BLOCK_ROWS };
        Ok(Self { path, writer, columns: columns.collect(), rows: 0, block_rows })
    }

    pub fn row(&mut self, values: &[Value]) -> Result<()> {
        if values.len() != self.columns.len() {
            refuse!("{}: a row has {} values for {} columns", self.path.display(), values.len(), self.columns.len());
        }
        if self.rows > 0 && self.rows.is_multiple_of(self.block_rows) {
            self.flush()?;
        }
        for (column, &value) in self.columns.iter_mut().zip(values) {
            if self.rows < BLOCK_ROWS {
                column.adopt(value);
            }
            column.push(value).at(self.path.display())?;
        }
        self.rows += 1;
        Ok(())
    }

    pub fn finish(mut self) -> Result<()> {
        self.flush()?;
        self.writer.finish().at(self.path.display())
    }

    fn flush(&mut self) -> Result<()> {
        let columns: Vec<Column> = self.columns.iter_mut().map(Column::take).collect();
        self.writer.write(&columns).at(self.path.display())
    }
}
