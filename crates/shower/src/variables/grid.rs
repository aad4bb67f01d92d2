//! The profile in a square grid, collected in one pass over an event's cells. It is what `cells.rs` gives, only faster.

use caloscope_core::{Cell, Grid};

use super::profile::{BOX_SIDES, LayerProfile, Profile};

pub fn profile(grid: Grid, cells: &[Cell], energy: f64) -> Profile {
    let mut layers: Vec<_> = (0..grid.layers).map(|layer| LayerProfile::empty(layer as f64, 1.0)).collect();
    let mut touching_pairs = 0;
    let mut boxes = [0; BOX_SIDES.len()];
    // Cells come in order, so it is enough to remember the last hit of each column, and of each column of boxes.
    // Rows are numbered through all layers, with a gap so that layers never touch.
    let mut last_rows = vec![0; grid.columns + 2];
    let mut last_box_rows = vec![[0; BOX_SIDES.len()]; grid.columns];
    let mut overwritten_row = 0;
    for cell in cells {
        let [layer, row, column] = grid.place(cell.index);
        let from_axis = |index: usize, count: usize| index as f64 - (count - 1) as f64 / 2.0;
        layers[layer].add([from_axis(column, grid.columns), from_axis(row, grid.rows)], cell.energy);

        let layer_start = layer * (grid.rows + 1) + 2;
        let global_row = layer_start + row;
        let [left, middle, right] = [last_rows[column], last_rows[column + 1], last_rows[column + 2]];
        // A hit directly to the left has just overwritten the last row of its column, so that row was saved.
        let below_left = if left == global_row { overwritten_row } else { left };
        touching_pairs += usize::from(left == global_row);
        touching_pairs += [below_left, middle, right].iter().filter(|&&last| last + 1 == global_row).count();
        overwritten_row = middle;
        last_rows[column + 1] = global_row;

        for (size, &side) in BOX_SIDES.iter().enumerate() {
            let box_row = layer_start + row / side;
            boxes[size] += usize::from(std::mem::replace(&mut last_box_rows[column / side][size], box_row) != box_row);
        }
    }
    Profile { hits: cells.len(), energy, layers, touching_pairs, boxes }
}
