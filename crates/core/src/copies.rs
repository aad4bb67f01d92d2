//! Tells which events have come before, as when a file is named twice or two simulations share a seed.

use std::collections::HashMap;

use crate::{Deposits, Geometry, StableHash};

/// With fewer different energies than this, independent events can be exactly alike.
const DISTINCTIVE_ENERGIES: usize = 4;
/// How far another format or unit may round an event's energy, as a share of it.
const ROUNDING: f64 = 1e-3;

#[derive(Default)]
pub struct Copies {
    /// The total energies that have come with each key.
    known: HashMap<u64, Vec<f64>>,
    file: usize,
    previous_key: u64,
    count: u64,
}

impl Copies {
    /// Notes the next event, from the file with this number, and says whether it repeats an earlier one.
    ///
    /// A copy has the same cells and the same energy. An empty or tiny event, or one without measured energies, may have
    /// those by chance. It is a copy only if it also follows the same events.
    pub fn is_copy(&mut self, geometry: &Geometry, deposits: &Deposits, file: usize) -> bool {
        if file != self.file {
            self.file = file;
            self.previous_key = 0;
        }
        let mut key = geometry.fingerprint(deposits);
        if !has_distinctive_energies(deposits) {
            key = StableHash::new("plain event", 1).integer("after", self.previous_key).integer("cells", key).finish();
        }
        self.previous_key = key;
        let energy: f64 = deposits.energies().map(f64::from).sum();
        let earlier = self.known.entry(key).or_default();
        let is_copy = earlier.iter().any(|other| (other - energy).abs() <= ROUNDING * energy);
        if is_copy {
            self.count += 1;
        } else {
            earlier.push(energy);
        }
        is_copy
    }

    pub fn count(&self) -> u64 {
        self.count
    }

    /// What to tell the user about so many, if there are any.
    pub fn note(count: u64) -> Option<String> {
        (count > 0).then(|| {
            format!(
                "Left out {count} events that are copies of earlier ones. Is a file named twice? Two simulations give the \
                 same events unless their seeds differ."
            )
        })
    }
}

fn has_distinctive_energies(deposits: &Deposits) -> bool {
    let mut different = Vec::with_capacity(DISTINCTIVE_ENERGIES);
    deposits.energies().any(|energy| {
        if !different.contains(&energy) {
            different.push(energy);
        }
        different.len() == DISTINCTIVE_ENERGIES
    })
}

#[cfg(test)]
mod tests {
    use rand::Rng;

    use super::*;
    use crate::{Cell, Seed};

    fn count_copies(files: &[&[Deposits]]) -> u64 {
        let geometry = "ahcal".parse().unwrap();
        let mut copies = Copies::default();
        for (file, events) in files.iter().enumerate() {
            events.iter().for_each(|deposits| _ = copies.is_copy(&geometry, deposits, file));
        }
        copies.count()
    }

    /// Muons that all cross the same forty tiles.
    fn tracks(mut energy: impl FnMut() -> f32) -> Vec<Deposits> {
        let mut track = || (0..40).map(|layer| Cell { index: 324 * layer, energy: energy() }).collect();
        (0..500).map(|_| Deposits::Cells(track())).collect()
    }

    #[test]
    fn copies_are_found_in_any_order_and_independent_tracks_are_none() {
        let mut random = Seed::from(1).stream("energies", 0);
        let events = tracks(|| random.random_range(0.3..3.0));
        let reversed: Vec<_> = events.iter().rev().cloned().collect();
        assert_eq!(count_copies(&[&events]), 0);
        assert_eq!(count_copies(&[&events, &reversed[..200]]), 200);
    }

    #[test]
    fn events_that_are_alike_by_nature_are_copies_only_as_a_sequence() {
        for events in [tracks(|| 1.0), vec![Deposits::Cells([].into()); 500]] {
            assert_eq!(count_copies(&[&events]), 0);
            assert_eq!(count_copies(&[&events, &events]), 500);
        }
    }
}
