//! Recognises an event by its content. Splits follow from it and model files store it, so it must never change.
//!
//! It rests on which cells were hit, so that other units, rounding and calibration leave it alone. Only tracks and tiny
//! events share their cells with others; for those it adds which cells are the most energetic.

use xxhash_rust::xxh3::Xxh3;

/// So many hits beside the fullest column make a pattern that no other event has.
const DISTINCTIVE_HITS: usize = 12;
const LEADING_HITS: usize = 4;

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
        let mut ranks: Vec<u32> = (0..marks.len() as u32).collect();
        ranks.sort_by(|&a, &b| marks[b as usize].energy.total_cmp(&marks[a as usize].energy));
        ranks.iter().take(LEADING_HITS).for_each(|rank| hash.update(&rank.to_le_bytes()));
    }
    hash.digest()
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
    fn calibration_and_rounding_do_not_make_a_new_event() {
        for (columns, most_changed) in [(9, 0), (1, 15)] {
            let copy = |mark: &Mark| Mark { energy: (mark.energy * 1020.0).round() / 1000.0, ..*mark };
            let changed =
                |marks: &Vec<Mark>| fingerprint(marks) != fingerprint(&marks.iter().map(copy).collect::<Vec<_>>());
            assert!(events(columns).into_iter().filter(changed).count() <= most_changed);
        }
    }
}
