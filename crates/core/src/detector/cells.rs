//! From hits to cells and back. Training and inference both pass through here, and nowhere else.

use super::{Detector, Located, section::POSITION_TOLERANCE};
use crate::{Hit, Result};

/// A cell of a detector, with its energy in MeV.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cell {
    /// The column changes fastest, then the row, then the layer. See [`Detector::place`].
    pub index: u32,
    pub energy: f32,
}

impl Detector {
    /// The cells of an event, sorted by index. Hits in one cell add up, whatever their times, and then the threshold applies.
    pub fn cells(&self, hits: &[Hit]) -> Result<Vec<Cell>> {
        let mut deposits = Vec::with_capacity(hits.len());
        for hit in hits {
            deposits.push(Cell { index: self.index_of_hit(hit)?, energy: hit.energy });
        }
        Ok(self.read_out(deposits))
    }

    /// The index of a hit's cell. A hit without energy may lie where the outline has none, as in an image.
    #[inline(always)]
    pub(super) fn index_of_hit(&self, hit: &Hit) -> Result<u32> {
        match self.locate(hit) {
            Some((index, is_in_outline)) if is_in_outline || hit.energy <= 0.0 => Ok(index),
            _ => Err(self.stray_hit_error(hit)),
        }
    }

    /// The index of the cell that a hit is in, whatever its energy.
    pub fn cell_of(&self, hit: &Hit) -> Option<u32> {
        self.locate(hit).and_then(|(index, is_in_outline)| is_in_outline.then_some(index))
    }

    /// The index of a hit's place, and whether the outline has a cell there. Where two sections touch, a hit can be near
    /// enough to a cell of each, and belongs to the nearer.
    #[inline(always)]
    fn locate(&self, hit: &Hit) -> Option<(u32, bool)> {
        let mut nearest = None;
        let mut least_offset = f64::INFINITY;
        // This is much of the time of reading, and iterators' copies of each candidate would double it.
        for section in self.sections() {
            if let Some(Located { place: [layer, row, column], off_centre, .. }) =
                section.segmentation.locate(hit.position())
                && off_centre <= POSITION_TOLERANCE
                && off_centre < least_offset
            {
                least_offset = off_centre;
                nearest = Some((section.index([layer, row, column]), section.is_in_outline(row, column)));
            }
        }
        nearest
    }

    /// Adds up the deposits in each cell, and drops the cells that are dead, below the threshold or without energy.
    pub fn read_out(&self, mut deposits: Vec<Cell>) -> Vec<Cell> {
        // Sorted by energy too, so that sums round the same way for any hit order.
        deposits.sort_unstable_by(|a, b| a.index.cmp(&b.index).then(a.energy.total_cmp(&b.energy)));
        // Most events have at most one hit in each cell, and can skip the sums.
        if deposits.windows(2).any(|pair| pair[0].index == pair[1].index) {
            let sum = |same: &[Cell]| same.iter().map(|deposit| f64::from(deposit.energy)).sum::<f64>() as f32;
            let cells = deposits.chunk_by(|a, b| a.index == b.index);
            deposits = cells.map(|same| Cell { index: same[0].index, energy: sum(same) }).collect();
        }
        let mut section = &self.sections()[0];
        deposits.retain_mut(|cell| {
            if cell.index >= section.indices.end {
                section = self.section_of(cell.index);
            }
            let Some(signal) = section.response.signal(cell.energy) else { return false };
            cell.energy = signal;
            true
        });
        if !self.dead_cells().is_empty() {
            deposits.retain(|cell| !self.is_dead(cell.index));
        }
        deposits.shrink_to_fit();
        deposits
    }

    /// What a cell with this energy reads; `None` if it is dead or below its threshold.
    #[inline]
    pub(super) fn signal(&self, index: u32, energy: f32) -> Option<f32> {
        self.section_of(index).response.signal(energy).filter(|_| !self.is_dead(index))
    }

    /// A hit at the centre of each cell.
    pub fn hits(&self, cells: &[Cell]) -> Vec<Hit> {
        cells.iter().map(|cell| self.hit(cell.index, cell.energy)).collect()
    }

    /// A hit at the centre of a cell.
    pub fn hit(&self, index: u32, energy: f32) -> Hit {
        let [x, y, z] = self.centre(index).map(|mm| mm as f32);
        Hit::new(x, y, z, energy)
    }

    /// The sum of the cells' energies, each times the weight of its section.
    pub fn energy_sum(&self, cells: &[Cell]) -> f64 {
        cells.iter().map(|cell| self.section_of(cell.index).weight * f64::from(cell.energy)).sum()
    }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, seq::SliceRandom};

    use super::*;
    use crate::Seed;

    #[test]
    fn cells_survive_becoming_shuffled_hits_a_fifth_of_a_step_off_their_centres() {
        for name in Detector::built_in_names() {
            let detector = Detector::open(name).unwrap();
            let mut random = Seed::from(1).stream(name, 0);
            let count = detector.index_count();
            let deposits = (0..2000).map(|_| Cell { index: random.random_range(0..count), energy: random.random() });
            let cells = detector.read_out(deposits.filter(|cell| detector.has_cell(cell.index)).collect());
            let mut hits = detector.hits(&cells);
            hits.shuffle(&mut random);
            let step = detector.pitch().min(detector.sections()[0].depths.spacing) as f32;
            for position in hits.iter_mut().flat_map(|hit| [&mut hit.x, &mut hit.y, &mut hit.z]) {
                *position += step * random.random_range(-0.2..0.2);
            }
            assert_eq!(detector.cells(&hits).unwrap(), cells);
        }
    }

    #[test]
    fn padme_has_616_crystals_and_refuses_a_hit_in_its_hole() {
        let padme = Detector::open("padme").unwrap();
        assert_eq!(padme.cell_count(), 616);
        let at = |crystals: f32| padme.cells(&[Hit::new(crystals * 21.45, 0.0, 0.0, 5.0)]);
        assert!(at(2.0).is_err() && at(3.0).is_ok());
    }

    #[test]
    fn hits_in_listed_dead_cells_are_dropped() {
        let ahcal = Detector::open("ahcal").unwrap();
        let masked = Detector::from_toml(&format!("{}dead = [[2, 0, 17]]", String::from(ahcal.clone()))).unwrap();
        let cells = [[2, 0, 17], [2, 17, 0]].map(|place| Cell { index: ahcal.index(place).unwrap(), energy: 1.0 });
        assert_eq!(masked.cells(&ahcal.hits(&cells)).unwrap(), cells[1..]);
        assert_eq!(masked.geometry_id(), ahcal.geometry_id());
    }

    #[test]
    fn hits_between_or_beyond_cells_are_refused() {
        let ahcal = Detector::open("ahcal").unwrap();
        for [x, z] in [[2.015, 0.0], [382.85, 0.0], [-382.85, 0.0], [20.15, -30.0], [20.15, 1200.0], [f32::NAN, 0.0]] {
            assert!(ahcal.cells(&[Hit::new(x, 20.15, z, 1.0)]).is_err(), "{x} {z}");
        }
    }
}
