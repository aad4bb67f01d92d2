//! Reads columns side by side, where each is stored in pieces of its own size.

use std::collections::VecDeque;

use caloscope_core::{Context, Result};
use rayon::prelude::*;

use super::{BLOCK_EVENTS, BLOCK_VALUES, Blocks, damaged};
use crate::{
    Table,
    column::{Column, Shape},
    names::Selection,
    panics::contain,
};

/// Gives the next rows of one column, as many as suit it. The column's name is set later.
pub type Pieces = Box<dyn FnMut() -> Result<Option<Column>> + Send>;

pub struct Abreast {
    lanes: Vec<Lane>,
    rows_left: u64,
}

struct Lane {
    name: String,
    source: Option<Pieces>,
    pieces: VecDeque<Column>,
    /// How many rows of the first piece are gone.
    taken: usize,
}

impl Abreast {
    /// `pieces` starts on the column at a place in the table.
    pub fn read(
        table: &Table,
        selection: &Selection,
        mut pieces: impl FnMut(usize) -> Result<Pieces>,
    ) -> Result<Box<dyn Blocks>> {
        let lane = |&(_, at): &(_, usize)| {
            let name = table.columns[at].name.clone();
            let source = Some(pieces(at).at(format_args!("column {name:?}"))?);
            Ok(Lane { name, source, pieces: VecDeque::new(), taken: 0 })
        };
        let rows_left = table.columns[selection[0].1].rows.unwrap_or(0);
        Ok(Box::new(Self { lanes: selection.iter().map(lane).collect::<Result<_>>()?, rows_left }))
    }
}

impl Blocks for Abreast {
    fn next(&mut self) -> Result<Option<Vec<Column>>> {
        let fill = |lane: &mut Lane| contain(|| lane.fill()).at(format_args!("column {:?}", lane.name));
        let ready = self.lanes.par_iter_mut().with_max_len(1).map(fill).collect::<Result<Vec<usize>>>()?;
        match ready.iter().copied().min().unwrap_or(0) {
            0 if self.rows_left == 0 && ready.iter().all(|&rows| rows == 0) => Ok(None),
            rows if rows == 0 || rows as u64 > self.rows_left => {
                Err(damaged("a column has not the rows that it declares"))
            }
            rows => {
                self.rows_left -= rows as u64;
                self.lanes.par_iter_mut().map(|lane| lane.take(rows)).collect::<Result<_>>().map(Some)
            }
        }
    }
}

impl Lane {
    /// Reads until a block's worth is at hand, and says how many rows that is.
    fn fill(&mut self) -> Result<usize> {
        let (mut rows, mut values) = (0, 0);
        for at in 0.. {
            if at == self.pieces.len() {
                let Some(piece) = self.source.as_mut().map(|next| next()).transpose()?.flatten() else {
                    self.source = None;
                    break;
                };
                self.pieces.push_back(piece);
            }
            let (piece, first) = (&self.pieces[at], if at == 0 { self.taken } else { 0 });
            if piece.shape == Shape::Single {
                rows += piece.rows.len() - first;
                if rows >= BLOCK_VALUES {
                    return Ok(BLOCK_VALUES);
                }
                continue;
            }
            for row in first..piece.rows.len() {
                (rows, values) = (rows + 1, values + piece.count(row));
                if rows >= BLOCK_EVENTS || values >= BLOCK_VALUES {
                    return Ok(rows);
                }
            }
        }
        Ok(rows)
    }

    fn take(&mut self, rows: usize) -> Result<Column> {
        let mut column = self.pieces[0].cleared();
        while column.rows.len() < rows {
            let piece = &self.pieces[0];
            let end = piece.rows.len().min(self.taken + rows - column.rows.len());
            if column.rows.is_empty() && (self.taken, end) == (0, piece.rows.len()) {
                column = self.pieces.pop_front().unwrap_or(column);
                continue;
            }
            column.extend(piece, self.taken..end)?;
            self.taken = if self.pieces.pop_front_if(|piece| piece.rows.len() == end).is_some() { 0 } else { end };
        }
        Ok(Column { name: self.name.clone(), ..column })
    }
}
