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

    pub fn photon(self, Photon { x, y, energy, .. }: Photon) -> Photon {
        let [x, y] = self.exchange([x * self.signs[0] as f32, y * self.signs[1] as f32]);
        Photon::new(x, y, energy)
    }

    /// Where it takes a cell of a grid that it [preserves](Self::preserves).
    pub fn cell(self, grid: Grid, index: u32) -> usize {
        let [_, row, column] = grid.place(index);
        let mirror = |at: usize, cells: usize, sign: isize| if sign < 0 { cells - 1 - at } else { at };
        let [column, row] =
            self.exchange([mirror(column, grid.columns, self.signs[0]), mirror(row, grid.rows, self.signs[1])]);
        row * grid.columns + column
    }

    /// Whether a detector's face looks the same after it.
    pub fn preserves(self, detector: &Detector) -> bool {
        let grid = detector.grid();
        let face = detector.face();
        (!self.transposed || grid.rows == grid.columns)
            && (0..).zip(&face).all(|(index, &exists)| face[self.cell(grid, index)] == exists)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cell_turns_as_a_photon_at_its_centre_does() {
        let padme = Detector::open("padme").unwrap();
        let grid = padme.grid();
        let centre = |index: u32| {
            let [_, row, column] = grid.place(index);
            let [x, y] = grid.centre(row, column).map(|at| at as f32);
            Photon::new(x, y, 1.0)
        };
        for symmetry in SYMMETRIES {
            assert!(symmetry.preserves(&padme));
            assert_eq!(centre(symmetry.cell(grid, 100) as u32), symmetry.photon(centre(100)));
        }
        let lopsided = Detector::from_toml(&String::from(padme).replace("rows = [12, 16]", "rows = [12, 17]")).unwrap();
        assert_eq!(SYMMETRIES.iter().filter(|symmetry| symmetry.preserves(&lopsided)).count(), 2);
    }
}
