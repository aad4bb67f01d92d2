//! Finds channels that are hit far less or far more often than their neighbours.
//!
//! A beam lights a detector unevenly, but along any line of cells the rate rises once and falls once. So a sound cell
//! is hit at least as often as the dimmer of its two sides, and not much more often than its brightest neighbours.

use std::{collections::HashSet, fmt};

use caloscope_core::Detector;
use indicatif::HumanCount;
use serde::Serialize;

/// How many cells on each side count as neighbours, so that one bad channel does not hide the next.
const REACH: usize = 2;
/// The hits that a cell must be due, for their absence to be no chance.
const MIN_DUE: u64 = 25;
/// A dead channel has less than its due over this,
const DEAD_FACTOR: u64 = 25;
/// and a hot one more than this many times its neighbours' hits, plus `MIN_DUE`.
const HOT_FACTOR: u64 = 5;

/// Each is `[layer, row, column]`.
#[derive(Debug, Serialize)]
pub struct Channels {
    pub dead: Vec<[usize; 3]>,
    pub hot: Vec<[usize; 3]>,
    /// Those that the detector lists as dead already.
    pub listed: Vec<[usize; 3]>,
    /// How many had neighbours with enough hits to tell whether they are dead.
    pub judged: u64,
    pub total: u64,
}

impl Channels {
    /// `counts` are the hits of each cell.
    pub(super) fn judge(detector: &Detector, counts: &[u64]) -> Self {
        let grid = detector.grid();
        let listed = detector.response().dead.clone();
        let unread: HashSet<u32> = listed.iter().map(|&place| grid.index(place)).collect();
        let cells = || (0..counts.len() as u32).filter(|index| detector.has_cell(*index) && !unread.contains(index));
        // [axis, side, distance]; 0 beyond the edge.
        let neighbours = |counts: &[u64], index: u32| -> [[[u64; REACH]; 2]; 3] {
            let count = |axis: usize, step: isize| {
                let mut place = grid.place(index);
                place[axis] = place[axis].checked_add_signed(step).filter(|&at| at < grid.volume()[axis])?;
                Some(counts[grid.index(place) as usize])
            };
            let side = |axis, sign| std::array::from_fn(|at| count(axis, sign * (at as isize + 1)).unwrap_or(0));
            std::array::from_fn(|axis| [side(axis, -1), side(axis, 1)])
        };
        let is_hot = |&index: &u32| {
            let mut around = neighbours(counts, index);
            let around = around.as_flattened_mut().as_flattened_mut();
            around.sort_unstable();
            // The brightest may be hot too.
            counts[index as usize] > HOT_FACTOR * around[around.len() - 2] + MIN_DUE
        };
        let hot: Vec<u32> = cells().filter(|&index| counts[index as usize] > MIN_DUE).filter(is_hot).collect();
        let mut sound = counts.to_vec();
        hot.iter().for_each(|&index| sound[index as usize] = 0);
        let hot = hot.into_iter().map(|index| grid.place(index)).collect();
        let mut channels = Self { dead: Vec::new(), hot, listed, judged: 0, total: 0 };
        for index in cells() {
            let brightest = |side: [u64; REACH]| side.into_iter().fold(0, u64::max);
            let dimmer_sides = neighbours(&sound, index).map(|[before, after]| brightest(before).min(brightest(after)));
            let due = dimmer_sides.into_iter().fold(0, u64::max);
            channels.total += 1;
            channels.judged += u64::from(due >= MIN_DUE);
            if due >= MIN_DUE && counts[index as usize] * DEAD_FACTOR < due {
                channels.dead.push(grid.place(index));
            }
        }
        channels
    }

    pub(super) fn summary(&self) -> String {
        let [judged, total] = [self.judged, self.total].map(HumanCount);
        let (dead, hot) = (self.dead.len(), self.hot.len());
        format!("{dead} dead and {hot} hot; {judged} of {total} have enough hits around them to show as dead")
    }
}

/// The lines for a detector's file, if any channel is bad.
impl fmt::Display for Channels {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.dead.is_empty() && self.hot.is_empty() {
            return Ok(());
        }
        writeln!(f, "\n# To leave them out, put this in the detector's file. Each is [layer, row, column].")?;
        writeln!(f, "[response]\ndead = [")?;
        for (kind, places) in [("listed already", &self.listed), ("dead", &self.dead), ("hot", &self.hot)] {
            for line in places.chunks(6) {
                writeln!(f, "    {}# {kind}", line.iter().map(|place| format!("{place:?}, ")).collect::<String>())?;
            }
        }
        writeln!(f, "]")
    }
}
