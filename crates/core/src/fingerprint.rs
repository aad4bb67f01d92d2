//! Recognises an event by its content. Splits follow from it and model files store it, so it must never change.
//!
//! It rests on which cells were hit, so that other units, rounding and calibration leave it alone. Tracks and tiny
//! events share their cells with others; for those it adds which cells are the most energetic. Where even those repeat,
//! it adds their energies relative to each other, coarsely.

use xxhash_rust::xxh3::Xxh3;

use crate::Detector;

/// So many hits beside the fullest column make a pattern that no other event has.
const DISTINCTIVE_HITS: usize = 12;
const LEADING_HITS: usize = 4;
/// With fewer hits on a wall of crystals, or fewer cells unlit in any detector, events repeat each other's patterns.
const DISTINCTIVE_CELLS: usize = 64;
const COMPARED_HITS: usize = 8;
/// To each factor of two in energy.
const STEPS: f32 = 8.0;

#[derive(Clone, Copy)]
pub struct Mark {
    pub depth: i32,
    /// Its place within the layer.
    pub column: [i32; 2],
    pub energy: f32,
}

pub fn fingerprint(marks: &[Mark]) -> u64 {
    let mut hash = Xxh3::new();
    let places = marks.iter().flat_map(|mark| [mark.depth, mark.column[0], mark.column[1]]);
    hash.update(&places.flat_map(i32::to_le_bytes).collect::<Vec<u8>>());
    if is_plain(marks) {
        by_energy(marks).iter().take(LEADING_HITS).for_each(|rank| hash.update(&rank.to_le_bytes()));
    }
    hash.digest()
}

pub fn fingerprint_on_grid(marks: &[Mark], detector: &Detector) -> u64 {
    let layers = detector.grid().layers;
    let cells = layers * detector.face().iter().filter(|&&exists| exists).count();
    // A tenth of the cells may be dead in every event.
    let is_full = marks.len() + DISTINCTIVE_CELLS.max(cells / 10) > cells;
    if !is_full && (layers > 1 || marks.len() >= DISTINCTIVE_CELLS) {
        return fingerprint(marks);
    }
    let (mut hash, ranks) = (Xxh3::with_seed(fingerprint(marks)), by_energy(marks));
    ranks.iter().take(LEADING_HITS).for_each(|rank| hash.update(&rank.to_le_bytes()));
    for &rank in ranks.iter().take(COMPARED_HITS) {
        let ratio = marks[ranks[0] as usize].energy / marks[rank as usize].energy;
        // Counted from where no round ratio lies.
        hash.update(&((STEPS * ratio.log2() + 0.371) as u32).to_le_bytes());
    }
    hash.digest()
}

fn by_energy(marks: &[Mark]) -> Vec<u32> {
    let mut ranks: Vec<u32> = (0..marks.len() as u32).collect();
    ranks.sort_by(|&a, &b| marks[b as usize].energy.total_cmp(&marks[a as usize].energy));
    ranks
}

fn is_plain(marks: &[Mark]) -> bool {
    // The fullest column of a plain event must be among those of its first hits.
    let others = |own: &Mark| marks.iter().filter(|mark| mark.column != own.column).take(DISTINCTIVE_HITS).count();
    marks.iter().take(DISTINCTIVE_HITS).any(|mark| others(mark) < DISTINCTIVE_HITS)
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use rand::Rng;

    use super::*;
    use crate::Seed;

    /// Forty hits, spread over so many columns.
    fn events(columns: i32) -> Vec<Vec<Mark>> {
        let mut random = Seed::from(1).stream("events", 0);
        let mut mark =
            |depth| Mark { depth, column: [0, random.random_range(0..columns)], energy: random.random_range(0.3..3.0) };
        (0..500).map(|_| (0..40).map(&mut mark).collect()).collect()
    }

    #[test]
    fn even_tracks_through_the_same_cells_differ() {
        for columns in [1, 9] {
            assert!(events(columns).iter().map(|marks| fingerprint(marks)).collect::<HashSet<_>>().len() >= 499);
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
                let mut mark = |column: [i32; 2]| {
                    let falloff = 10_f32.powi(-column.iter().map(|at| (at - side / 2).abs()).sum::<i32>().min(3));
                    Mark { depth: 0, column, energy: falloff * random.random_range(100.0..2000.0) }
                };
                let marks: Vec<_> = (0..side * side).map(|at| mark([at / side, at % side])).collect();
                let scaled: Vec<_> = marks.iter().map(|mark| Mark { energy: 1.02 * mark.energy, ..*mark }).collect();
                assert_eq!(fingerprint_on_grid(&marks, &wall), fingerprint_on_grid(&scaled, &wall));
                found.insert(fingerprint_on_grid(&marks, &wall));
            }
            assert!(found.len() >= 499, "{side}: {}", found.len());
        }
    }

    #[test]
    fn calibration_and_rounding_do_not_make_a_new_event() {
        for (columns, most_changed) in [(9, 0), (1, 15)] {
            let copy = |mark: &Mark| Mark { energy: (mark.energy * 1020.0).round() / 1000.0, ..*mark };
            let changed =
                |marks: &Vec<Mark>| fingerprint(marks) != fingerprint(&marks.iter().map(copy).collect::<Vec<_>>());
            assert!(events(columns).into_iter().filter(changed).count() <= most_changed);
        }
    }
}
