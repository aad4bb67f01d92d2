//! Recognises an event by a hash of its content. It decides the event's split and model files store it, so it must never
//! change.
//!
//! The hash is of which cells were hit, so that other units, rounding and calibration leave it alone. Two kinds of event
//! need more, since independent ones can hit the very same cells:
//!
//! - For tracks and tiny events, it adds which cells have the most energy.
//! - For events that light nearly every cell, or few cells of a single layer, it also adds coarse ratios of energies.

use xxhash_rust::xxh3::Xxh3;

use crate::{Cell, Deposits, Detector, Geometry, Hit};

/// With this many hits outside its fullest tower, an event's pattern of cells is unique.
const MIN_HITS_OUTSIDE_TOWER: usize = 12;
/// Patterns repeat with fewer hits than this in a detector of one layer, or with fewer unlit cells in any detector.
const MIN_DISTINCTIVE_CELLS: usize = 64;
/// How many of the most energetic hits add their order to the hash.
const ORDERED_HITS: usize = 4;
/// How many of the most energetic hits add their energy ratios to the hash.
const RATIO_HITS: usize = 8;
/// Energy ratios are binned logarithmically, with this many bins per factor of two.
const RATIO_BINS_PER_OCTAVE: f32 = 8.0;
/// Shifts the edges of bins away from round numbers. Round positions and ratios are common, and if they lay on an edge,
/// the rounding error of a change of units would move them to the next bin.
const BIN_EDGE_OFFSET: f32 = 0.371;

/// A hit in whole cells or, without a grid, in whole mm.
#[derive(Clone, Copy)]
struct BinnedHit {
    depth: i32,
    /// `[row, column]`, which the hits that lie behind each other share.
    tower: [i32; 2],
    energy: f32,
}

impl Geometry {
    /// The fingerprint of the event with these deposits, which this geometry must have made.
    pub fn fingerprint(&self, deposits: &Deposits) -> u64 {
        match self {
            Self::Detector(detector) => {
                let binned = |cell: &Cell| {
                    let [layer, row, column] = detector.place(cell.index).map(|at| at as i32);
                    BinnedHit { depth: layer, tower: [row, column], energy: cell.energy }
                };
                fingerprint_on_grid(&deposits.cells().iter().map(binned).collect::<Vec<_>>(), detector)
            }
            Self::Points(_) => {
                let bin = |mm: f32| (mm + BIN_EDGE_OFFSET).floor() as i32;
                let binned =
                    |hit: &Hit| BinnedHit { depth: bin(hit.z), tower: [bin(hit.y), bin(hit.x)], energy: hit.energy };
                fingerprint(&deposits.points().iter().map(binned).collect::<Vec<_>>())
            }
        }
    }
}

fn fingerprint(hits: &[BinnedHit]) -> u64 {
    let mut hash = Xxh3::new();
    let positions = hits.iter().flat_map(|hit| [hit.depth, hit.tower[0], hit.tower[1]]);
    hash.update(&positions.flat_map(i32::to_le_bytes).collect::<Vec<u8>>());
    if is_track_or_tiny(hits) {
        order_by_energy(hits).iter().take(ORDERED_HITS).for_each(|index| hash.update(&index.to_le_bytes()));
    }
    hash.digest()
}

fn fingerprint_on_grid(hits: &[BinnedHit], detector: &Detector) -> u64 {
    if !needs_energy_ratios(hits, detector) {
        return fingerprint(hits);
    }
    let mut hash = Xxh3::with_seed(fingerprint(hits));
    let order = order_by_energy(hits);
    order.iter().take(ORDERED_HITS).for_each(|index| hash.update(&index.to_le_bytes()));
    for &index in order.iter().take(RATIO_HITS) {
        let ratio = hits[order[0] as usize].energy / hits[index as usize].energy;
        let bin = (RATIO_BINS_PER_OCTAVE * ratio.log2() + BIN_EDGE_OFFSET) as u32;
        hash.update(&bin.to_le_bytes());
    }
    hash.digest()
}

fn needs_energy_ratios(hits: &[BinnedHit], detector: &Detector) -> bool {
    let hit_count = hits.len();
    let cells = detector.cell_count();
    // Up to a tenth of the cells may be dead. They are unlit in every event, so they tell no two events apart.
    let lights_nearly_all_cells = hit_count + MIN_DISTINCTIVE_CELLS.max(cells / 10) > cells;
    let is_small_in_one_layer = detector.layers() == 1 && hit_count < MIN_DISTINCTIVE_CELLS;
    // Where the layers differ, a track stays in no one tower, and is known by having about one hit in each layer.
    let is_track_without_tower = || {
        detector.image().is_none()
            && hit_count < hits.chunk_by(|a, b| a.depth == b.depth).count() + MIN_HITS_OUTSIDE_TOWER
    };
    lights_nearly_all_cells || is_small_in_one_layer || is_track_without_tower()
}

/// The hits' indices, from the highest energy to the lowest.
fn order_by_energy(hits: &[BinnedHit]) -> Vec<u32> {
    let mut order: Vec<u32> = (0..hits.len() as u32).collect();
    order.sort_by(|&a, &b| hits[b as usize].energy.total_cmp(&hits[a as usize].energy));
    order
}

/// Whether one tower holds all but a few of the hits.
fn is_track_or_tiny(hits: &[BinnedHit]) -> bool {
    let hits_outside = |tower| hits.iter().filter(|hit| hit.tower != tower).take(MIN_HITS_OUTSIDE_TOWER).count();
    // Such a tower must hold one of the first hits, so the towers of the later ones need not be tried.
    hits.iter().take(MIN_HITS_OUTSIDE_TOWER).any(|hit| hits_outside(hit.tower) < MIN_HITS_OUTSIDE_TOWER)
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use rand::Rng;

    use super::*;
    use crate::Seed;

    /// Events of forty hits each, which are spread over this number of towers.
    fn events(towers: i32) -> Vec<Vec<BinnedHit>> {
        let mut random = Seed::from(1).stream("events", 0);
        let mut hit = |depth| BinnedHit {
            depth,
            tower: [0, random.random_range(0..towers)],
            energy: random.random_range(0.3..3.0),
        };
        (0..500).map(|_| (0..40).map(&mut hit).collect()).collect()
    }

    #[test]
    fn even_tracks_through_the_same_cells_differ() {
        for towers in [1, 9] {
            assert!(events(towers).iter().map(|hits| fingerprint(hits)).collect::<HashSet<_>>().len() >= 499);
        }
    }

    #[test]
    fn events_that_light_every_crystal_differ_and_keep_their_fingerprints_when_calibrated() {
        let mut random = Seed::from(1).stream("events", 0);
        for side in [3, 5, 29] {
            let bgo = String::from(Detector::open("bgo").unwrap());
            let wall = Detector::from_toml(&bgo.replace("29", &side.to_string())).unwrap();
            let mut found = HashSet::new();
            for _ in 0..500 {
                let mut hit = |tower: [i32; 2]| {
                    let falloff = 10_f32.powi(-tower.iter().map(|at| (at - side / 2).abs()).sum::<i32>().min(3));
                    BinnedHit { depth: 0, tower, energy: falloff * random.random_range(100.0..2000.0) }
                };
                let hits: Vec<_> = (0..side * side).map(|at| hit([at / side, at % side])).collect();
                let scaled: Vec<_> = hits.iter().map(|hit| BinnedHit { energy: 1.02 * hit.energy, ..*hit }).collect();
                assert_eq!(fingerprint_on_grid(&hits, &wall), fingerprint_on_grid(&scaled, &wall));
                found.insert(fingerprint_on_grid(&hits, &wall));
            }
            assert!(found.len() >= 499, "{side}: {}", found.len());
        }
    }

    #[test]
    fn calibration_and_rounding_do_not_make_a_new_event() {
        for (towers, most_changed) in [(9, 0), (1, 15)] {
            let copy = |hit: &BinnedHit| BinnedHit { energy: (hit.energy * 1020.0).round() / 1000.0, ..*hit };
            let changed =
                |hits: &Vec<BinnedHit>| fingerprint(hits) != fingerprint(&hits.iter().map(copy).collect::<Vec<_>>());
            assert!(events(towers).into_iter().filter(changed).count() <= most_changed);
        }
    }
}
