//! Which cell of a flat wall a photon is in, and how far that is from an edge.

use std::{
    collections::{HashMap, HashSet},
    sync::{Arc, PoisonError, RwLock},
};

use caloscope_core::Detector;

/// Edges that are so many cells away or further are not told apart.
pub const MAX_EDGE_DISTANCE: u32 = 8;
/// So many cells are asked how many neighbours they have.
const SAMPLED_CELLS: u64 = 1000;
/// A large prime, so that the sample does not fall into one column.
const SAMPLE_STRIDE: u64 = 1_000_003;

#[derive(Clone, Debug)]
pub struct Face {
    detector: Detector,
    z: f64,
    /// A cell with fewer is at an edge.
    most_neighbours: usize,
    /// Of the cells that were asked for so far. Copies share it.
    edge_distances: Arc<RwLock<HashMap<u32, u32>>>,
}

impl Face {
    pub fn new(detector: &Detector) -> Self {
        let sample =
            (0..SAMPLED_CELLS).map(|number| (number * SAMPLE_STRIDE % u64::from(detector.index_count())) as u32);
        let counts = sample.filter(|&cell| detector.has_cell(cell)).map(|cell| neighbours(detector, cell).len());
        Self {
            detector: detector.clone(),
            z: detector.centre(0)[2],
            most_neighbours: counts.max().unwrap_or(0),
            edge_distances: Arc::default(),
        }
    }

    pub fn pitch(&self) -> f64 {
        self.detector.pitch()
    }

    /// The cell under a position, whether or not the outline leaves it out.
    pub fn cell_at(&self, x: f64, y: f64) -> Option<u32> {
        let section = &self.detector.sections()[0];
        let locate = |[dx, dy]: [f64; 2]| section.segmentation.locate([x + dx, y + dy, self.z]);
        // A table knows only its cells' centres, so a position in a corner needs a step towards one of them.
        let in_corner = || {
            let step = self.pitch() / 4.0;
            let steps = [[step, step], [step, -step], [-step, step], [-step, -step]];
            steps.into_iter().filter_map(locate).min_by(|a, b| a.off_centre.total_cmp(&b.off_centre))
        };
        let located = locate([0.0; 2]).or_else(|| section.segmentation.reach().is_none().then(in_corner)?)?;
        Some(section.index(located.place))
    }

    pub fn centre_x(&self, cell: u32) -> f64 {
        self.detector.centre(cell)[0]
    }

    /// How many cells lie between this one and the nearest edge or hole.
    pub fn edge_distance(&self, cell: u32) -> u32 {
        if let Some(&known) = self.edge_distances.read().unwrap_or_else(PoisonError::into_inner).get(&cell) {
            return known;
        }
        let distance = self.search_edge(cell);
        self.edge_distances.write().unwrap_or_else(PoisonError::into_inner).insert(cell, distance);
        distance
    }

    /// Spreads from the cell, ring by ring.
    fn search_edge(&self, cell: u32) -> u32 {
        let mut seen = HashSet::from([cell]);
        let mut ring = vec![cell];
        for distance in 0..MAX_EDGE_DISTANCE {
            for member in std::mem::take(&mut ring) {
                let around = neighbours(&self.detector, member);
                if around.len() < self.most_neighbours || !self.detector.has_cell(member) {
                    return distance;
                }
                ring.extend(around.into_iter().filter(|&other| seen.insert(other)));
            }
        }
        MAX_EDGE_DISTANCE
    }
}

fn neighbours(detector: &Detector, cell: u32) -> Vec<u32> {
    let mut found = Vec::with_capacity(8);
    detector.neighbours(cell, |other, _| found.push(other));
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_rim_of_a_hole_is_an_edge() {
        let padme = Face::new(&Detector::open("padme").unwrap());
        assert_eq!([17, 18, 19, 28].map(|column| padme.edge_distance(14 * 29 + column)), [0, 1, 2, 0]);
    }
}
