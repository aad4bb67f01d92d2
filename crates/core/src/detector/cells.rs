//! From hits to cells and back. Training and inference both pass through here, and nowhere else.

use super::{Detector, Grid};
use crate::{Hit, Result, refuse};

/// How far from a cell's centre a hit may lie, in pitches. This accepts test-beam files, whose positions are a few mm
/// off, and refuses a wrong unit or a wrong detector.
const POSITION_TOLERANCE: f64 = 0.25;

/// A cell of the grid, with its energy in MeV.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cell {
    /// The column changes fastest, then the row, then the layer. See [`Grid::index`].
    pub index: u32,
    pub energy: f32,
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

impl Detector {
    /// The cells of an event, sorted by index. Hits in one cell add up, and then the threshold applies.
    pub fn cells(&self, hits: &[Hit]) -> Result<Vec<Cell>> {
        let grid = self.grid();
        let per_mm = [grid.pitch.0.recip(), self.layer_spacing().recip()];
        let mut deposits = Vec::with_capacity(hits.len());
        for hit @ &Hit { x, y, z, energy } in hits {
            match locate_cell(&grid, per_mm, hit) {
                Some(index) if self.has_cell(index) || energy <= 0.0 => deposits.push(Cell { index, energy }),
                Some(_) => refuse!("the hit at x = {x}, y = {y} mm is where {} has no cell", self.name()),
                None => refuse!("the hit at x = {x}, y = {y}, z = {z} mm is off the grid of {}", self.name()),
            }
        }
        Ok(self.read_out(deposits))
    }

    /// The index of the cell that a hit is in, whatever its energy.
    pub fn cell_of(&self, hit: &Hit) -> Option<u32> {
        let grid = self.grid();
        locate_cell(&grid, [grid.pitch.0.recip(), self.layer_spacing().recip()], hit)
            .filter(|&index| self.has_cell(index))
    }

    /// Adds up the deposits in each cell, and drops the cells that are dead, below the threshold or without energy.
    pub fn read_out(&self, mut deposits: Vec<Cell>) -> Vec<Cell> {
        // Sorted by energy too, so that sums round the same way for any hit order.
        deposits.sort_unstable_by(|a, b| a.index.cmp(&b.index).then(a.energy.total_cmp(&b.energy)));
        let threshold = self.response().threshold.0 as f32;
        // Most events have at most one hit in each cell, and can skip the sums.
        if deposits.windows(2).any(|pair| pair[0].index == pair[1].index) {
            let sum = |same: &[Cell]| same.iter().map(|deposit| f64::from(deposit.energy)).sum::<f64>() as f32;
            let cells = deposits.chunk_by(|a, b| a.index == b.index);
            deposits = cells.map(|same| Cell { index: same[0].index, energy: sum(same) }).collect();
        }
        deposits.retain(|cell| {
            cell.energy >= threshold && cell.energy > 0.0 && self.dead.binary_search(&cell.index).is_err()
        });
        deposits.shrink_to_fit();
        deposits
    }

    /// A hit at the centre of each cell.
    pub fn hits(&self, cells: &[Cell]) -> Vec<Hit> {
        let grid = self.grid();
        let spacing = self.layer_spacing();
        let hit = |cell: &Cell| {
            let [layer, row, column] = grid.place(cell.index);
            let [x, y] = grid.centre(row, column);
            Hit { x: x as f32, y: y as f32, z: (layer as f64 * spacing) as f32, energy: cell.energy }
        };
        cells.iter().map(hit).collect()
    }
}

/// The index of the grid's cell whose centre is within the tolerance of the hit.
#[inline]
fn locate_cell(grid: &Grid, [cells_per_mm, layers_per_mm]: [f64; 2], hit: &Hit) -> Option<u32> {
    let nearest = |position: f64, cells: usize| {
        // The cast saturates, so a position before the first cell is measured from that cell.
        let cell = (position + 0.5) as u32;
        ((position - f64::from(cell)).abs() <= POSITION_TOLERANCE && (cell as usize) < cells).then_some(cell as usize)
    };
    let nearest_transverse =
        |mm: f32, cells: usize| nearest(f64::from(mm) * cells_per_mm + f64::from(cells as u32 - 1) / 2.0, cells);
    let layer = nearest(f64::from(hit.z) * layers_per_mm, grid.layers)?;
    Some(grid.index([layer, nearest_transverse(hit.y, grid.rows)?, nearest_transverse(hit.x, grid.columns)?]))
}

#[cfg(test)]
mod tests {
    use rand::{Rng, seq::SliceRandom};

    use super::*;
    use crate::Seed;

    #[test]
    fn cells_survive_becoming_shuffled_hits_3_mm_off_the_grid() {
        for name in Detector::built_in_names() {
            let detector = Detector::open(name).unwrap();
            let mut random = Seed::from(1).stream(name, 0);
            let count = detector.grid().cell_count() as u32;
            let deposits = (0..2000).map(|_| Cell { index: random.random_range(0..count), energy: random.random() });
            let cells = detector.read_out(deposits.filter(|cell| detector.has_cell(cell.index)).collect());
            let mut hits = detector.hits(&cells);
            hits.shuffle(&mut random);
            for position in hits.iter_mut().flat_map(|hit| [&mut hit.x, &mut hit.y, &mut hit.z]) {
                *position += random.random_range(-3.0..3.0);
            }
            assert_eq!(detector.cells(&hits).unwrap(), cells);
        }
    }

    #[test]
    fn padme_has_616_crystals_and_refuses_a_hit_in_its_hole() {
        let padme = Detector::open("padme").unwrap();
        assert_eq!(padme.face().iter().filter(|&&exists| exists).count(), 616);
        let at = |crystals: f32| padme.cells(&[Hit { x: crystals * 21.45, y: 0.0, z: 0.0, energy: 5.0 }]);
        assert!(at(2.0).is_err() && at(3.0).is_ok());
    }

    #[test]
    fn hits_in_listed_dead_cells_are_dropped() {
        let ahcal = Detector::open("ahcal").unwrap();
        let masked = Detector::from_toml(&format!("{}dead = [[2, 0, 17]]", String::from(ahcal.clone()))).unwrap();
        let cells = [[2, 0, 17], [2, 17, 0]].map(|place| Cell { index: ahcal.grid().index(place), energy: 1.0 });
        assert_eq!(masked.cells(&ahcal.hits(&cells)).unwrap(), cells[1..]);
        assert_eq!(masked.geometry_id(), ahcal.geometry_id());
    }

    #[test]
    fn hits_between_or_beyond_cells_are_refused() {
        let ahcal = Detector::open("ahcal").unwrap();
        for [x, z] in [[2.015, 0.0], [382.85, 0.0], [-382.85, 0.0], [20.15, -30.0], [20.15, 1200.0], [f32::NAN, 0.0]] {
            assert!(ahcal.cells(&[Hit { x, y: 20.15, z, energy: 1.0 }]).is_err(), "{x} {z}");
        }
    }
}
