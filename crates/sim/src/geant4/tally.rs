//! Shares the energy of Geant4's steps among the cells along them.

use bytemuck::{Pod, Zeroable};
use caloscope_core::{Detector, Grid};

use super::{Deposit, DriverTask, Stack};
use crate::sums::{QuickMap, bin_of};

/// In mm. A piece of a step that is no longer belongs to the cell where it starts.
const SHORTEST_PIECE: f64 = 1e-3;
/// In mm. A step that ends on a slab's side is moved inwards by so much.
const INSET: f64 = 1e-9;

/// A step that left energy in a sensitive slab. Points are `[x, y]`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Step {
    energy: f64,
    time: f64,
    from: [f64; 2],
    to: [f64; 2],
    /// The corners of the rectangle that its track and the track's ancestors have been in, for detours.
    low: [f64; 2],
    high: [f64; 2],
    section: u32,
    /// Counted through all sections.
    layer: u32,
}

#[derive(Clone)]
pub struct Tally {
    detector: Detector,
    /// For each section, whether Geant4 knows its cells, and so has left out the gaps between them.
    has_cell_volumes: Vec<bool>,
    /// The wall that takes the detector's place, where detours are asked for.
    wall: Option<Grid>,
    time_bin: Option<f32>,
    /// By cell, detour and bin of time: the energy, and its product with the time.
    sums: QuickMap<(u32, u32, u32), [f64; 2]>,
}

/// Where a point of a slab is.
#[derive(Clone, Copy, PartialEq)]
enum Site {
    Cell(u32),
    Gap,
}

impl Tally {
    pub fn new(stack: &Stack) -> Self {
        Self {
            detector: stack.detector.clone(),
            has_cell_volumes: stack.sections.iter().map(|own| own.boundaries.has_cells()).collect(),
            wall: if let DriverTask::Detours(wall) = stack.task { Some(wall) } else { None },
            time_bin: stack.time_bin,
            sums: QuickMap::default(),
        }
    }

    pub fn has_times(&self) -> bool {
        self.time_bin.is_some()
    }

    pub fn add(&mut self, step: &Step) {
        let start = (step.from, self.site(step, step.from));
        let end = if step.to == step.from { start } else { (step.to, self.site(step, step.to)) };
        self.share(step, step.energy, [start, end]);
    }

    /// Halves a piece of a step until each part lies in one cell. Cells are convex, so its two ends tell.
    fn share(&mut self, step: &Step, energy: f64, [start, end]: [([f64; 2], Site); 2]) {
        let ([x0, y0], site) = start;
        let ([x1, y1], last_site) = end;
        // Between two ends in gaps may lie a cell.
        let longest_whole = match site {
            _ if site != last_site => SHORTEST_PIECE,
            Site::Cell(_) => f64::INFINITY,
            Site::Gap => self.detector.sections()[step.section as usize].gap.0.max(SHORTEST_PIECE),
        };
        if (x1 - x0).powi(2) + (y1 - y0).powi(2) >= longest_whole * longest_whole {
            let middle = [(x0 + x1) / 2.0, (y0 + y1) / 2.0];
            let middle = (middle, self.site(step, middle));
            self.share(step, energy / 2.0, [start, middle]);
            self.share(step, energy / 2.0, [middle, end]);
        } else if let Site::Cell(index) = site {
            let detour = self.wall.map_or(0, |wall| detour(wall, index, step));
            let [sum, moment] = self.sums.entry((index, detour, bin_of(step.time as f32, self.time_bin))).or_default();
            *sum += energy;
            *moment += energy * step.time;
        }
    }

    fn site(&self, step: &Step, point: [f64; 2]) -> Site {
        if let Some(wall) = self.wall {
            let [column, row] = crystal_at(wall, point);
            return Site::Cell(wall.index([0, row, column]));
        }
        let section = &self.detector.sections()[step.section as usize];
        let layer = step.layer as usize - section.first_layer;
        let half_size = section.segmentation.half_size(layer).unwrap_or_default();
        let [x, y] = [0, 1].map(|axis| point[axis].min(half_size[axis] - INSET).max(INSET - half_size[axis]));
        let gap = if self.has_cell_volumes[step.section as usize] { 0.0 } else { section.gap.0 };
        let located = section.segmentation.locate([x, y, section.depths.of_layer(layer)]);
        let in_cell = located.filter(|located| gap == 0.0 || located.to_border >= gap / 2.0);
        in_cell.map_or(Site::Gap, |located| Site::Cell(section.index(located.place)))
    }

    /// The sums by cell, each with its time. It is empty afterwards.
    pub fn take(&mut self) -> (Vec<Deposit>, Vec<f32>) {
        let mut sums: Vec<_> = self.sums.drain().collect();
        // Sorted, since the table's order depends on the events before.
        sums.sort_unstable_by_key(|&(key, _)| key);
        let deposit = |((index, detour, _), [energy, moment]): ((u32, u32, u32), [f64; 2])| {
            let time = if energy > 0.0 { moment / energy } else { 0.0 };
            (Deposit { index, detour: detour.to_le_bytes(), energy: energy as f32 }, time as f32)
        };
        sums.into_iter().map(deposit).unzip()
    }
}

/// The `[column, row]` that is nearest to a point.
fn crystal_at(wall: Grid, [x, y]: [f64; 2]) -> [usize; 2] {
    [(x, wall.columns), (y, wall.rows)]
        .map(|(at, count)| ((at / wall.pitch.0 + count as f64 / 2.0) as usize).min(count - 1))
}

/// The bytes of [`Deposit::detour`].
fn detour(wall: Grid, index: u32, step: &Step) -> u32 {
    let [_, row, column] = wall.place(index);
    let [left, bottom] = crystal_at(wall, step.low);
    let [right, top] = crystal_at(wall, step.high);
    let pairs = [[left, column], [column, right], [bottom, row], [row, top]];
    u32::from_le_bytes(pairs.map(|[from, to]| to.saturating_sub(from).min(u8::MAX.into()) as u8))
}
