//! The eight ways to lay a square onto itself.

use caloscope_core::{Detector, Grid, Photon};

/// The mirrors, and then the exchange of x and y.
#[derive(Clone, Copy)]
pub struct Symmetry {
    pub signs: [isize; 2],
    transposed: bool,
}

/// The first changes nothing.
pub const SYMMETRIES: [Symmetry; 8] = [
    Symmetry { signs: [1, 1], transposed: false },
    Symmetry { signs: [-1, 1], transposed: false },
    Symmetry { signs: [1, -1], transposed: false },
    Symmetry { signs: [-1, -1], transposed: false },
    Symmetry { signs: [1, 1], transposed: true },
    Symmetry { signs: [-1, 1], transposed: true },
    Symmetry { signs: [1, -1], transposed: true },
    Symmetry { signs: [-1, -1], transposed: true },
];

impl Symmetry {
    pub fn exchange<T>(self, [x, y]: [T; 2]) -> [T; 2] {
        if self.transposed { [y, x] } else { [x, y] }
    }

    pub fn photon(self, photon: Photon) -> Photon {
        let [x, y] = self.exchange([photon.x * self.signs[0] as f32, photon.y * self.signs[1] as f32]);
        Photon { x, y, ..photon }
    }

    /// Where it takes a cell of a grid that it [preserves](Self::preserves).
    pub fn cell(self, grid: Grid, index: u32) -> u32 {
        let [_, row, column] = grid.place(index);
        let mirror = |at: usize, cells: usize, sign: isize| if sign < 0 { cells - 1 - at } else { at };
        let [column, row] =
            self.exchange([mirror(column, grid.columns, self.signs[0]), mirror(row, grid.rows, self.signs[1])]);
        grid.index([0, row, column])
    }

    /// Whether a detector that is this grid of one layer looks the same after it.
    pub fn preserves(self, detector: &Detector, grid: Grid) -> bool {
        let keeps = |index| detector.has_cell(self.cell(grid, index)) == detector.has_cell(index);
        (!self.transposed || grid.rows == grid.columns) && (0..detector.index_count()).all(keeps)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cell_turns_as_a_photon_at_its_centre_does() {
        let padme = Detector::open("padme").unwrap();
        let grid = padme.square_grid().unwrap();
        let centre = |index: u32| {
            let [_, row, column] = grid.place(index);
            let [x, y] = grid.centre(row, column).map(|at| at as f32);
            Photon::new(x, y, 1.0)
        };
        for symmetry in SYMMETRIES {
            assert!(symmetry.preserves(&padme, grid));
            assert_eq!(centre(symmetry.cell(grid, 100)), symmetry.photon(centre(100)));
        }
        let lopsided = Detector::from_toml(&String::from(padme).replace("rows = [12, 16]", "rows = [12, 17]")).unwrap();
        assert_eq!(SYMMETRIES.iter().filter(|symmetry| symmetry.preserves(&lopsided, grid)).count(), 2);
    }
}
