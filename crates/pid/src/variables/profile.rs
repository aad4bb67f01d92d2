//! The sums that the variables are computed from, collected in one pass over an event's cells.

use caloscope_core::{Cell, Grid};

/// The sides of the boxes that the fractal dimensions count.
const BOX_SIDES: [usize; 5] = [2, 3, 6, 9, 18];

pub struct Profile {
    pub hits: usize,
    pub layers: Vec<Layer>,
    /// Pairs of hits in one layer that share a side or a corner.
    pub touching_pairs: usize,
    boxes: [usize; BOX_SIDES.len()],
}

#[derive(Clone, Copy, Default)]
pub struct Layer {
    pub hits: usize,
    /// The sums of x² and of y².
    pub squares: [f64; 2],
}

impl Layer {
    pub fn mean_squares(&self) -> [f64; 2] {
        self.squares.map(|sum| sum / self.hits.max(1) as f64)
    }
}

impl Profile {
    pub fn new(grid: Grid, cells: &[Cell]) -> Self {
        let mut layers = vec![Layer::default(); grid.layers];
        let mut touching_pairs = 0;
        let mut boxes = [0; BOX_SIDES.len()];
        // Cells come in order, so it is enough to remember the last hit of each column, and of each column of boxes.
        // Rows are numbered through all layers, with a gap so that layers never touch.
        let mut last_rows = vec![0; grid.columns + 2];
        let mut last_box_rows = vec![[0; BOX_SIDES.len()]; grid.columns];
        let mut overwritten_row = 0;
        for cell in cells {
            let [layer, row, column] = grid.place(cell.index);
            let squared_distance_from_axis =
                |index: usize, count: usize| (index as f64 - (count - 1) as f64 / 2.0).powi(2);
            let Layer { hits, squares } = &mut layers[layer];
            *hits += 1;
            squares[0] += squared_distance_from_axis(column, grid.columns);
            squares[1] += squared_distance_from_axis(row, grid.rows);

            let layer_start = layer * (grid.rows + 1) + 2;
            let global_row = layer_start + row;
            let [left, middle, right] = [0, 1, 2].map(|step| last_rows[column + step]);
            // A hit directly to the left has just overwritten the last row of its column, so that row was saved.
            let below_left = if left == global_row { overwritten_row } else { left };
            touching_pairs += usize::from(left == global_row);
            touching_pairs += [below_left, middle, right].iter().filter(|&&last| last + 1 == global_row).count();
            overwritten_row = middle;
            last_rows[column + 1] = global_row;

            for (size, side) in BOX_SIDES.into_iter().enumerate() {
                let box_row = layer_start + row / side;
                boxes[size] +=
                    usize::from(std::mem::replace(&mut last_box_rows[column / side][size], box_row) != box_row);
            }
        }
        Self { hits: cells.len(), layers, touching_pairs, boxes }
    }

    /// How many boxes of `side × side` cells have a hit. The side is 1, 2, 3, 6, 9 or 18.
    pub fn boxes(&self, side: usize) -> usize {
        BOX_SIDES.iter().position(|&known| known == side).map_or(self.hits, |size| self.boxes[size])
    }
}
