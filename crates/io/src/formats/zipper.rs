//! Makes blocks of the same rows from columns that are stored apart, each in pieces of its own size.

use std::collections::VecDeque;

use caloscope_core::{Context, Result};
use rayon::prelude::*;

use super::format::{BLOCK_EVENTS, BLOCK_VALUES, BlockReader};
use crate::{
    Table,
    column::{Column, Shape},
    names::Selection,
    panics::contain,
    refusals::damaged,
};

/// Gives the next rows of one column, as many as suit its format, and `None` at the end. They need no name.
pub type ColumnStream = Box<dyn FnMut() -> Result<Option<Column>> + Send>;

pub struct ColumnZipper {
    columns: Vec<BufferedColumn>,
    rows_left: u64,
}

/// One column, with the pieces that were read from it and not yet handed on.
struct BufferedColumn {
    name: String,
    /// `None` once it has ended.
    stream: Option<ColumnStream>,
    pieces: VecDeque<Column>,
    /// How many rows of the first piece were handed on.
    rows_taken: usize,
}

impl ColumnZipper {
    /// `start_column` opens the column that has this index in the table.
    pub fn start(
        table: &Table,
        selection: &Selection,
        mut start_column: impl FnMut(usize) -> Result<ColumnStream>,
    ) -> Result<Box<dyn BlockReader>> {
        let mut columns = Vec::new();
        for &(_, index) in selection {
            let name = table.columns[index].name.clone();
            let stream = start_column(index).at(format_args!("column {name:?}"))?;
            columns.push(BufferedColumn { name, stream: Some(stream), pieces: VecDeque::new(), rows_taken: 0 });
        }
        let rows_left = table.columns[selection[0].1].rows.unwrap_or(0);
        Ok(Box::new(Self { columns, rows_left }))
    }
}

impl BlockReader for ColumnZipper {
    fn next(&mut self) -> Result<Option<Vec<Column>>> {
        let fill = |column: &mut BufferedColumn| contain(|| column.fill()).at(format_args!("column {:?}", column.name));
        let rows_ready = self.columns.par_iter_mut().with_max_len(1).map(fill).collect::<Result<Vec<usize>>>()?;
        if self.rows_left == 0 && rows_ready.iter().all(|&rows| rows == 0) {
            return Ok(None);
        }
        let rows = rows_ready.into_iter().min().unwrap_or(0);
        if rows == 0 || rows as u64 > self.rows_left {
            return Err(damaged("a column has more or fewer rows than it declares"));
        }
        self.rows_left -= rows as u64;
        self.columns.par_iter_mut().map(|column| column.take(rows)).collect::<Result<_>>().map(Some)
    }
}

impl BufferedColumn {
    /// Reads until a block's worth is at hand or the column ends, and says how many rows that is.
    fn fill(&mut self) -> Result<usize> {
        let mut rows = 0;
        let mut values = 0;
        for index in 0.. {
            if index == self.pieces.len() && !self.read_piece()? {
                break;
            }
            let piece = &self.pieces[index];
            let first_row = if index == 0 { self.rows_taken } else { 0 };
            if piece.shape == Shape::Single {
                rows += piece.rows.len() - first_row;
                if rows >= BLOCK_VALUES {
                    return Ok(BLOCK_VALUES);
                }
                continue;
            }
            for row in first_row..piece.rows.len() {
                rows += 1;
                values += piece.count(row);
                if rows >= BLOCK_EVENTS || values >= BLOCK_VALUES {
                    return Ok(rows);
                }
            }
        }
        Ok(rows)
    }

    /// Says whether there was another piece.
    fn read_piece(&mut self) -> Result<bool> {
        let Some(stream) = &mut self.stream else { return Ok(false) };
        match stream()? {
            Some(piece) => self.pieces.push_back(piece),
            None => self.stream = None,
        }
        Ok(self.stream.is_some())
    }

    /// Hands on the next rows, which [`Self::fill`] has read.
    fn take(&mut self, rows: usize) -> Result<Column> {
        let mut column = self.pieces[0].cleared();
        while column.rows.len() < rows {
            let piece = &self.pieces[0];
            let end = piece.rows.len().min(self.rows_taken + rows - column.rows.len());
            let ends_piece = end == piece.rows.len();
            if ends_piece && self.rows_taken == 0 && column.rows.is_empty() {
                // A whole piece at the start of a block is moved, which spares a copy.
                column = self.pieces.pop_front().unwrap_or(column);
                continue;
            }
            column.extend(piece, self.rows_taken..end)?;
            self.rows_taken = end;
            if ends_piece {
                self.pieces.pop_front();
                self.rows_taken = 0;
            }
        }
        Ok(Column { name: self.name.clone(), ..column })
    }
}
