//! Finds channels that are hit far less or far more often than their neighbours.
//!
//! A beam lights a detector unevenly, but along any line of cells the rate rises once and falls once. So a sound cell
//! is hit at least as often as the quieter of its two sides, and not much more often than its busiest neighbours.

use std::{collections::HashSet, fmt};

use caloscope_core::{Detector, Grid};
use indicatif::HumanCount;
use serde::Serialize;

/// How many cells on each side count as neighbours, so that one bad channel does not hide the next.
const REACH: usize = 2;
/// With fewer expected hits than this, a cell can stay empty by chance.
const MIN_EXPECTED_HITS: u64 = 25;
/// A dead channel has under this percentage of the hits expected from its neighbours.
const DEAD_PERCENTAGE: u64 = 4;
/// A hot channel has more than this many times its neighbours' hits, plus `MIN_EXPECTED_HITS`.
const HOT_FACTOR: u64 = 5;

/// Each channel is `[layer, row, column]`.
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

/// The hits of a cell's neighbours, as `[axis][side][distance]`. Beyond the edge there are none.
fn neighbour_hits(grid: Grid, hits_per_cell: &[u64], cell: u32) -> [[[u64; REACH]; 2]; 3] {
    let hits_at = |axis: usize, step: isize| {
        let mut place = grid.place(cell);
        place[axis] = place[axis].checked_add_signed(step).filter(|&at| at < grid.volume()[axis])?;
        Some(hits_per_cell[grid.index(place) as usize])
    };
    let side = |axis, sign| std::array::from_fn(|distance| hits_at(axis, sign * (distance as isize + 1)).unwrap_or(0));
    std::array::from_fn(|axis| [side(axis, -1), side(axis, 1)])
}

fn is_hot(grid: Grid, hits_per_cell: &[u64], cell: u32) -> bool {
    let hits = hits_per_cell[cell as usize];
    if hits <= MIN_EXPECTED_HITS {
        return false;
    }
    let mut neighbours = neighbour_hits(grid, hits_per_cell, cell);
    let neighbours = neighbours.as_flattened_mut().as_flattened_mut();
    neighbours.sort_unstable();
    // The busiest neighbour may be hot too, so the second busiest decides.
    hits > HOT_FACTOR * neighbours[neighbours.len() - 2] + MIN_EXPECTED_HITS
}

/// The fewest hits that a sound cell has: those of its quieter side, on the axis where that is the most.
fn expected_hits(grid: Grid, hits_per_cell: &[u64], cell: u32) -> u64 {
    let busiest = |side: [u64; REACH]| side.into_iter().fold(0, u64::max);
    let axes = neighbour_hits(grid, hits_per_cell, cell);
    axes.into_iter().map(|[before, after]| busiest(before).min(busiest(after))).fold(0, u64::max)
}

impl Channels {
    pub(super) fn judge(detector: &Detector, hits_per_cell: &[u64]) -> Self {
        let grid = detector.grid();
        let listed = detector.dead_cells().iter().map(|&index| detector.place(index)).collect::<Vec<_>>();
        let unread: HashSet<u32> = listed.iter().map(|&place| grid.index(place)).collect();
        let cells = (0..hits_per_cell.len() as u32).filter(|cell| detector.has_cell(*cell) && !unread.contains(cell));
        let mut channels = Self { dead: Vec::new(), hot: Vec::new(), listed, judged: 0, total: 0 };
        let mut without_hot = hits_per_cell.to_vec();
        for cell in cells.clone().filter(|&cell| is_hot(grid, hits_per_cell, cell)) {
            channels.hot.push(grid.place(cell));
            without_hot[cell as usize] = 0;
        }
        for cell in cells {
            channels.total += 1;
            let expected = expected_hits(grid, &without_hot, cell);
            if expected >= MIN_EXPECTED_HITS {
                channels.judged += 1;
                if 100 * hits_per_cell[cell as usize] < DEAD_PERCENTAGE * expected {
                    channels.dead.push(grid.place(cell));
                }
            }
        }
        channels
    }

    pub(super) fn summary(&self) -> String {
        format!(
            "{} dead and {} hot; {} of {} have enough hits around them to show as dead",
            self.dead.len(),
            self.hot.len(),
            HumanCount(self.judged),
            HumanCount(self.total)
        )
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
