//! How often each cell is hit. Beyond the first cells, only those that are hit take memory.

use std::collections::HashMap;

/// The cells with an index below this are counted in a list, which is faster.
const LISTED_CELLS: usize = 1 << 16;

pub struct HitCounts {
    listed: Vec<u32>,
    others: HashMap<u32, u32>,
}

impl Default for HitCounts {
    fn default() -> Self {
        Self { listed: vec![0; LISTED_CELLS], others: HashMap::new() }
    }
}

impl HitCounts {
    pub fn add(&mut self, index: u32) {
        let count = self.listed.get_mut(index as usize).unwrap_or_else(|| self.others.entry(index).or_default());
        *count = count.saturating_add(1);
    }

    pub fn of(&self, index: u32) -> u64 {
        self.listed.get(index as usize).or_else(|| self.others.get(&index)).map_or(0, |&count| count.into())
    }

    /// The cells that have at least so many hits, and at least one, in any order.
    pub fn cells_with(&self, hits: u64) -> impl Iterator<Item = u32> {
        let all = (0..).zip(&self.listed).chain(self.others.iter().map(|(&index, count)| (index, count)));
        all.filter(move |&(_, &count)| u64::from(count) >= hits.max(1)).map(|(index, _)| index)
    }
}
