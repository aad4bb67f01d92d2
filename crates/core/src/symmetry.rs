//! The eight ways to lay a square onto itself.

use std::ops::{Neg, Sub};

use crate::{Detector, Grid, Photon};

/// The mirrors, and then the exchange of x and y.
#[derive(Clone, Copy)]
pub struct Symmetry {
    /// Whether it reverses x, and y.
    pub mirrors: [bool; 2],
    pub is_transposed: bool,
}

impl Symmetry {
    /// The bits of each one's index are its two mirrors and its exchange, so the first changes nothing.
    pub const ALL: [Self; 8] = [
        Self { mirrors: [false, false], is_transposed: false },
        Self { mirrors: [true, false], is_transposed: false },
        Self { mirrors: [false, true], is_transposed: false },
        Self { mirrors: [true, true], is_transposed: false },
        Self { mirrors: [false, false], is_transposed: true },
        Self { mirrors: [true, false], is_transposed: true },
        Self { mirrors: [false, true], is_transposed: true },
        Self { mirrors: [true, true], is_transposed: true },
    ];

    #[inline]
    pub fn exchange<T>(self, [x, y]: [T; 2]) -> [T; 2] {
        if self.is_transposed { [y, x] } else { [x, y] }
    }

    #[inline]
    fn mirror<T: Copy + Neg<Output = T>>(self, offset: [T; 2]) -> [T; 2] {
        [0, 1].map(|axis| if self.mirrors[axis] { -offset[axis] } else { offset[axis] })
    }

    /// Where it takes an offset from the centre.
    #[inline]
    pub fn apply<T: Copy + Neg<Output = T>>(self, offset: [T; 2]) -> [T; 2] {
        self.exchange(self.mirror(offset))
    }

    #[inline]
    pub fn undo<T: Copy + Neg<Output = T>>(self, offset: [T; 2]) -> [T; 2] {
        self.mirror(self.exchange(offset))
    }

    /// Where it takes a `[column, row]` of a grid that it [fits](Self::fits), whose last ones are `last`.
    #[inline]
    pub fn place<T: Copy + Sub<Output = T>>(self, place: [T; 2], last: [T; 2]) -> [T; 2] {
        self.exchange([0, 1].map(|axis| if self.mirrors[axis] { last[axis] - place[axis] } else { place[axis] }))
    }

    pub fn photon(self, photon: Photon) -> Photon {
        let [x, y] = self.apply([photon.x, photon.y]);
        Photon { x, y, ..photon }
    }

    /// As [`Self::place`], for a cell's index.
    pub fn cell(self, grid: Grid, index: u32) -> u32 {
        let [layer, row, column] = grid.place(index);
        let [column, row] = self.place([column, row], [grid.columns - 1, grid.rows - 1]);
        grid.index([layer, row, column])
    }

    /// Whether it lays the grid's outline onto itself.
    pub fn fits(self, grid: Grid) -> bool {
        !self.is_transposed || grid.rows == grid.columns
    }

    /// Whether a detector that is this grid looks the same after it.
    pub fn preserves(self, detector: &Detector, grid: Grid) -> bool {
        let keeps = |index| detector.has_cell(self.cell(grid, index)) == detector.has_cell(index);
        self.fits(grid) && (0..detector.index_count()).all(keeps)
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
        for symmetry in Symmetry::ALL {
            assert!(symmetry.preserves(&padme, grid));
            assert_eq!(centre(symmetry.cell(grid, 100)), symmetry.photon(centre(100)));
            assert_eq!(symmetry.undo(symmetry.apply([2, -5])), [2, -5]);
        }
        let lopsided = Detector::from_toml(&String::from(padme).replace("rows = [12, 16]", "rows = [12, 17]")).unwrap();
        assert_eq!(Symmetry::ALL.iter().filter(|symmetry| symmetry.preserves(&lopsided, grid)).count(), 2);
    }
}
