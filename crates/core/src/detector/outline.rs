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
    /// How many cells each row has. They are centred in the row.
    pub row_widths: Option<Vec<usize>>,
    pub holes: Vec<Hole>,
}

/// A rectangle of cells that are left out. Its rows and columns are each given as `[first, last]`.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Hole {
    pub rows: [usize; 2],
    pub columns: [usize; 2],
}

impl Outline {
    /// Whether each cell of a layer exists, with axes `[row, column]`.
    pub fn face(&self, grid: Grid) -> Vec<bool> {
        let inside = |cell: usize| {
            let row = cell / grid.columns;
            let column = cell % grid.columns;
            let [x, y] = grid.centre(row, column);
            let within_radius = self.radius.is_none_or(|radius| x.hypot(y) <= radius.0);
            let half_cells_from_middle = (2 * column + 1).abs_diff(grid.columns);
            let within_row = self.row_widths.as_ref().is_none_or(|widths| half_cells_from_middle < widths[row]);
            within_radius && within_row
        };
        let mut face: Vec<bool> = (0..grid.rows * grid.columns).map(inside).collect();
        for &Hole { rows: [bottom, top], columns: [left, right] } in &self.holes {
            (bottom..=top).for_each(|row| face[row * grid.columns..][left..=right].fill(false));
        }
        face
    }
}
