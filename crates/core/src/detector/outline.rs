//! Which cells of the grid exist. Where one is left out, so is everything in front of it and behind it.

use serde::Deserialize;

use super::Grid;
use crate::Length;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Outline {
    /// The empty space between neighbouring cells.
    pub gap: Length,
    /// Cells whose centres are further from the axis are left out.
    pub radius: Option<Length>,
    /// How many cells each row has, around its middle.
    pub row_widths: Option<Vec<usize>>,
    pub holes: Vec<Hole>,
}

/// The first and the last of the rows and columns that are left out.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Hole {
    pub rows: [usize; 2],
    pub columns: [usize; 2],
}

impl Outline {
    /// Whether each cell of a layer exists, along columns and then rows.
    pub fn face(&self, grid: Grid) -> Vec<bool> {
        let inside = |at: usize| {
            let (row, column) = (at / grid.columns, at % grid.columns);
            let [x, y] = grid.centre(row, column);
            self.radius.is_none_or(|radius| x.hypot(y) <= radius.0)
                && self.row_widths.as_ref().is_none_or(|widths| (2 * column + 1).abs_diff(grid.columns) < widths[row])
        };
        let mut face: Vec<bool> = (0..grid.rows * grid.columns).map(inside).collect();
        for &Hole { rows: [bottom, top], columns: [left, right] } in &self.holes {
            (bottom..=top).for_each(|row| face[row * grid.columns..][left..=right].fill(false));
        }
        face
    }
}
