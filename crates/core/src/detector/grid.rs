//! The simplest layout, for the methods that slide a window over a wall of crystals.

use super::{Detector, Section};
use crate::{Cell, Length};

/// Square cells on planes, centred on the detector's axis. Columns run along x, rows along y and layers along z.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Grid {
    pub layers: usize,
    pub rows: usize,
    pub columns: usize,
    pub pitch: Length,
}

impl Detector {
    /// The `[layers, rows, columns]` of the one rectangular image that all cells make, if they do.
    /// A cell's index is then its place in that image.
    pub fn image(&self) -> Option<[usize; 3]> {
        let [_, rows, columns] = self.sections()[0].volume;
        let fits = |section: &Section| section.segmentation.is_image() && section.volume[1..] == [rows, columns];
        self.sections().iter().all(fits).then(|| [self.layers(), rows, columns])
    }

    /// The grid, if all cells are equal squares that make one image.
    pub fn square_grid(&self) -> Option<Grid> {
        let [layers, rows, columns] = self.image()?;
        let pitch = self.pitch();
        let mut segmentations = self.sections().iter().map(|section| &section.segmentation);
        let is_uniform = segmentations.all(|cells| cells.is_square_grid() && cells.pitch() == pitch);
        is_uniform.then_some(Grid { layers, rows, columns, pitch: Length(pitch) })
    }
}

impl Grid {
    pub fn cell_count(&self) -> usize {
        self.layers * self.rows * self.columns
    }

    pub fn index(&self, [layer, row, column]: [usize; 3]) -> u32 {
        ((layer * self.rows + row) * self.columns + column) as u32
    }

    /// The `[layer, row, column]` of the cell with this index.
    #[inline]
    pub fn place(&self, index: u32) -> [usize; 3] {
        // Division is faster in 32 bits, and the limit on the number of cells lets every index fit.
        let rows = self.rows as u32;
        let columns = self.columns as u32;
        [index / columns / rows, index / columns % rows, index % columns].map(|at| at as usize)
    }

    /// Each cell's place and energy, as a network takes them.
    pub fn points(self, cells: &[Cell]) -> impl Iterator<Item = ([f32; 3], f32)> {
        // Going through `u32` makes the conversion to a float one instruction.
        cells.iter().map(move |cell| (self.place(cell.index).map(|at| at as u32 as f32), cell.energy))
    }

    /// `[layers, rows, columns]`
    pub fn volume(&self) -> [usize; 3] {
        [self.layers, self.rows, self.columns]
    }

    /// Half the face's size along x and y, in mm.
    pub fn half_size(&self) -> [f64; 2] {
        [self.columns, self.rows].map(|cells| cells as f64 * self.pitch.0 / 2.0)
    }

    /// The x and y of a cell's centre, in mm.
    pub fn centre(&self, row: usize, column: usize) -> [f64; 2] {
        [(column, self.columns), (row, self.rows)]
            .map(|(at, count)| (at as f64 - (count - 1) as f64 / 2.0) * self.pitch.0)
    }
}
