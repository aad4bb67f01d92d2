//! Remembers which events have passed. Consecutive numbers take no further memory.

use std::collections::BTreeMap;

/// The file and the run, within which numbers tell events apart.
type Series = (Option<String>, Option<i64>);

/// For each series, the first and last number of each stretch.
#[derive(Default)]
pub struct Seen(BTreeMap<Series, BTreeMap<i64, i64>>);

impl Seen {
    /// Whether the event is new.
    pub fn insert(&mut self, series: Series, number: i64) -> bool {
        let stretches = self.0.entry(series).or_default();
        match stretches.range_mut(..=number).next_back() {
            Some((_, last)) if number <= *last => return false,
            Some((_, last)) if number - 1 == *last => *last = number,
            _ => _ = stretches.insert(number, number),
        }
        true
    }
}
