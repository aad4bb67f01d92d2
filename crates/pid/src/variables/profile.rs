//! What the variables are made of, collected in one pass over an event's cells.

use caloscope_core::{Cell, Grid};

/// The sides of the boxes that the fractal dimensions count.
const SIDES: [usize; 5] = [2, 3, 6, 9, 18];

pub struct Profile {
    pub hits: usize,
    pub layers: Vec<Layer>,
    /// Pairs of hits in one layer that share a side or a corner.
    pub touching_pairs: usize,
    boxes: [usize; SIDES.len()],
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
        let (mut touching_pairs, mut boxes) = (0, [0; SIDES.len()]);
        // Cells come in order, so it is enough to remember the last hit of each column, and of each column of boxes.
        // Rows are numbered through all layers, with a gap so that layers never touch.
        let (mut last_rows, mut last_boxes) = (vec![0; grid.columns + 2], vec![[0; SIDES.len()]; grid.columns]);
        let mut before_left = 0;
        for cell in cells {
            let [layer, row, column] = grid.place(cell.index);
            let from_axis = |at: usize, of: usize| (at as f64 - (of - 1) as f64 / 2.0).powi(2);
            let Layer { hits, squares } = &mut layers[layer];
            *hits += 1;
            squares[0] += from_axis(column, grid.columns);
            squares[1] += from_axis(row, grid.rows);

            let layer_start = layer * (grid.rows + 1) + 2;
            let (here, [left, middle, right]) = (layer_start + row, [0, 1, 2].map(|step| last_rows[column + step]));
            // A hit to the left has just overwritten its column's row before.
            let below_left = if left == here { before_left } else { left };
            touching_pairs += usize::from(left == here);
            touching_pairs += [below_left, middle, right].iter().filter(|&&last| last + 1 == here).count();
            (before_left, last_rows[column + 1]) = (middle, here);

            for (size, side) in SIDES.into_iter().enumerate() {
                let band = layer_start + row / side;
                boxes[size] += usize::from(std::mem::replace(&mut last_boxes[column / side][size], band) != band);
            }
        }
        Self { hits: cells.len(), layers, touching_pairs, boxes }
    }

    /// How many boxes of `side × side` cells have a hit. The side is 1, 2, 3, 6, 9 or 18.
    pub fn boxes(&self, side: usize) -> usize {
        SIDES.iter().position(|&known| known == side).map_or(self.hits, |size| self.boxes[size])
    }
}
