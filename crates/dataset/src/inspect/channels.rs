//! Finds channels that are hit far less or far more often than their neighbours.
//!
//! A beam lights a detector unevenly, but along any line of cells the rate rises once and falls once. So a sound cell
//! is hit at least as often as the quieter of its two sides, and not much more often than its busiest neighbours.

use std::{collections::BTreeSet, fmt};

use caloscope_core::Detector;
use indicatif::HumanCount;
use serde::Serialize;

use super::{
    cell_lines::{Arm, arms},
    hit_counts::HitCounts,
};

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

fn is_hot(hits: u64, arms: &[Arm], counts: &HitCounts) -> bool {
    let mut neighbours: Vec<u64> = arms.iter().flat_map(|arm| &arm.cells).map(|&cell| counts.of(cell)).collect();
    neighbours.sort_unstable();
    // The busiest neighbour may be hot too, so the second busiest decides.
    hits > HOT_FACTOR * neighbours.iter().nth_back(1).unwrap_or(&0) + MIN_EXPECTED_HITS
}

/// The fewest hits that a sound cell has: those of its quieter side, on the line where that is the most.
fn expected_hits(arms: &[Arm], hits_of: impl Fn(u32) -> u64) -> u64 {
    let busiest = |arm: &Arm| arm.cells.iter().map(|&cell| hits_of(cell)).fold(0, u64::max);
    let lines =
        arms.iter().flat_map(|arm| arms.iter().filter(|other| arm.is_opposite(other)).map(move |other| (arm, other)));
    lines.map(|(before, after)| busiest(before).min(busiest(after))).fold(0, u64::max)
}

impl Channels {
    /// Only the cells near busy ones are looked at, so the work does not grow with the detector.
    pub(super) fn judge(detector: &Detector, counts: &HitCounts) -> Self {
        let arms_of = |cell: u32| arms(detector.section_of(cell), cell);
        let mut hot = BTreeSet::new();
        let mut near_busy = BTreeSet::new();
        for cell in counts.cells_with(MIN_EXPECTED_HITS) {
            let arms = arms_of(cell);
            if is_hot(counts.of(cell), &arms, counts) {
                hot.insert(cell);
            }
            near_busy.extend(arms.into_iter().flat_map(|arm| arm.cells));
        }
        let listed = detector.dead_cells();
        let mut channels = Self {
            dead: Vec::new(),
            hot: hot.iter().map(|&cell| detector.place(cell)).collect(),
            listed: listed.iter().map(|&cell| detector.place(cell)).collect(),
            judged: 0,
            total: (detector.cell_count() - listed.iter().filter(|&&cell| detector.has_cell(cell)).count()) as u64,
        };
        for cell in near_busy.into_iter().filter(|&cell| detector.has_cell(cell) && !detector.is_dead(cell)) {
            let expected =
                expected_hits(&arms_of(cell), |other| if hot.contains(&other) { 0 } else { counts.of(other) });
            if expected >= MIN_EXPECTED_HITS {
                channels.judged += 1;
                if 100 * counts.of(cell) < DEAD_PERCENTAGE * expected {
                    channels.dead.push(detector.place(cell));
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
