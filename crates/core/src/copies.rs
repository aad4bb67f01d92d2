//! Finds events that repeat earlier ones, as when a file is named twice or two simulations share a seed.

use std::collections::HashMap;

use crate::{Deposits, Geometry, StableHash};

/// Independent events with fewer distinct energies than this can be exactly alike.
const MIN_DISTINCT_ENERGIES: usize = 4;
/// The relative change of an event's energy that a conversion to another format or unit may cause.
const ENERGY_TOLERANCE: f64 = 1e-3;

/// Remembers the events that it is shown, so that it can recognise their copies.
#[derive(Default)]
pub struct CopyFilter {
    /// For each key, the total energies of the events that had it.
    energies_by_key: HashMap<u64, Vec<f64>>,
    file: usize,
    previous_key: u64,
    count: u64,
}

impl CopyFilter {
    /// Records the next event, from the file with this number, and says whether it repeats an earlier one.
    ///
    /// A copy has the same cells and the same total energy. Empty or tiny events, and those without measured energies,
    /// can agree in both by coincidence. They count as copies only if the events before them agree too.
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
        let earlier = self.energies_by_key.entry(key).or_default();
        let is_copy = earlier.iter().any(|other| (other - energy).abs() <= ENERGY_TOLERANCE * energy);
        if is_copy {
            self.count += 1;
        } else {
            earlier.push(energy);
        }
        is_copy
    }

    /// The number of copies found so far.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// The note that tells the user about `count` copies, if there are any.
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
    let mut different = Vec::with_capacity(MIN_DISTINCT_ENERGIES);
    deposits.energies().any(|energy| {
        if !different.contains(&energy) {
            different.push(energy);
        }
        different.len() == MIN_DISTINCT_ENERGIES
    })
}

#[cfg(test)]
mod tests {
    use rand::Rng;

    use super::*;
    use crate::{Cell, Seed};

    fn count_copies(files: &[&[Deposits]]) -> u64 {
        let geometry = "ahcal".parse().unwrap();
        let mut copies = CopyFilter::default();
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
