//! A stencil's products: target = Σ source · filter.

use std::ops::Range;

use rayon::prelude::*;

use super::{
    Finish,
    filters::Layout,
    stencil::{Region, Stencil},
    tile::{Tile, in_tiles},
};
use crate::{
    Isa,
    buffer::Scratch,
    isa::vectorised,
    vector::{LANES, Vector},
};

/// The rows of a task: a multiple of every tile's.
const TASK_ROWS: usize = 192;
/// The most inputs that one pass over the rows sums, so that its filters stay in cache.
const PASS_DEPTH: usize = 512;
/// Fewer multiplications than this are not worth sharing between threads.
const TASK_WORK: usize = 1 << 20;

pub struct Product<'a> {
    pub isa: Isa,
    pub stencil: &'a Stencil,
    pub layout: Layout,
    pub source: &'a [f32],
    pub finish: Finish<'a>,
}

/// The target, of which each task writes other rows or other channels.
#[derive(Clone, Copy)]
struct Target(*mut f32);

// SAFETY: no two tasks touch the same values, and all end before the borrow of the target does.
unsafe impl Sync for Target {}

impl Product<'_> {
    pub fn run(&self, filters: &[f32], target: &mut [f32]) {
        let block_len = self.layout.block_len();
        self.for_panels(target, |blocks, multiply| {
            multiply(&filters[blocks.start * block_len..blocks.end * block_len])
        });
    }

    /// Multiplies by the transposes of `filters`, making each panel just before its use so that it stays in cache.
    pub fn run_transposed(&self, filters: &[f32], used: &[usize], target: &mut [f32]) {
        self.for_panels(target, |blocks, multiply| {
            let mut panel = Scratch::new(blocks.len() * self.layout.block_len());
            self.layout.transposed().transpose(self.isa, used, filters, blocks.start, &mut panel);
            multiply(&panel);
        });
    }

    fn for_panels(&self, target: &mut [f32], with_panel: impl Fn(Range<usize>, &dyn Fn(&[f32])) + Sync) {
        let (layout, [sources, targets]) = (self.layout, self.stencil.pixels());
        let events = self.source.len() / (sources * layout.depth);
        assert_eq!((target.len(), layout.filters), (events * targets * layout.width, self.stencil.filters()));
        let mut tasks = Vec::new();
        for region in self.stencil.regions() {
            let rows = events * region.pixels.len();
            tasks.extend((0..rows).step_by(TASK_ROWS).map(|start| (region, start..rows.min(start + TASK_ROWS))));
        }
        let (target, width) = (&Target(target.as_mut_ptr()), layout.panel_blocks());
        let work = events * self.stencil.links() * layout.depth * width * LANES;
        let least_tasks = (TASK_WORK * tasks.len() / work.max(1)).max(1);
        (0..layout.blocks()).into_par_iter().step_by(width).for_each(|first| {
            let blocks = first..layout.blocks().min(first + width);
            with_panel(blocks.clone(), &|panel| {
                assert_eq!(panel.len(), blocks.len() * layout.block_len());
                tasks.par_iter().with_min_len(least_tasks).for_each(|(region, rows)| {
                    let mut offsets = [[0; 2]; TASK_ROWS];
                    self.stencil.offsets(region, rows.clone(), [layout.depth, layout.width], &mut offsets);
                    let task = Task { product: self, region, panel, first_block: first, target: *target };
                    vectorised!(self.isa, V => in_tiles!(V, blocks.len(), task.run(&offsets[..rows.len()])));
                });
            });
        });
    }
}

struct Task<'a> {
    product: &'a Product<'a>,
    region: &'a Region,
    panel: &'a [f32],
    first_block: usize,
    target: Target,
}

/// A part of the sum, as a range of the inputs of all runs laid end to end.
struct Pass {
    inputs: Range<usize>,
    last: bool,
    /// From a filter in use to one that a later pass needs.
    ahead: usize,
}

impl Task<'_> {
    #[inline(always)]
    fn run<V: Vector, const ROWS: usize, const BLOCKS: usize>(&self, block: usize, offsets: &[[usize; 2]]) {
        let layout = self.product.layout;
        let depth = self.region.taps() * layout.depth;
        let passes = depth.div_ceil(PASS_DEPTH).max(1);
        for pass in 0..passes {
            let inputs = crate::reduction::share(depth, pass, passes);
            for (tile, offsets) in offsets.chunks(ROWS).enumerate() {
                // The tiles take turns to fetch the next pass's blocks, which large layers must get from memory.
                let ahead = inputs.len() * LANES + tile % BLOCKS * layout.block_len();
                let pass = Pass { inputs: inputs.clone(), last: pass + 1 == passes, ahead };
                if offsets.len() > 4 {
                    self.tile::<V, ROWS, BLOCKS>(block, offsets, &pass);
                } else {
                    self.tile::<V, 4, BLOCKS>(block, offsets, &pass);
                }
            }
        }
    }

    #[inline(always)]
    fn tile<V: Vector, const ROWS: usize, const BLOCKS: usize>(
        &self,
        block: usize,
        offsets: &[[usize; 2]],
        pass: &Pass,
    ) {
        let Product { layout, source, finish, .. } = self.product;
        let block_len = layout.block_len();
        let filters = self.panel[block * block_len..][..BLOCKS * block_len].as_ptr();
        // A short tile repeats its last row, and does not store the copies.
        let rows = std::array::from_fn(|row| source.as_ptr().wrapping_add(offsets[row.min(offsets.len() - 1)][0]));
        let mut tile = Tile::<V, ROWS, BLOCKS>::zeros();
        let mut before = 0;
        for run in &self.region.runs {
            let len = run.pixels * layout.depth;
            for input in pass.inputs.start.saturating_sub(before)..pass.inputs.end.saturating_sub(before).min(len) {
                let vectors = filters.wrapping_add((run.filter * layout.depth + input) * LANES);
                V::prefetch(vectors.wrapping_add(pass.ahead));
                // SAFETY: the stencil's links lie within an event and the filters, whose lengths `for_panels` checked.
                unsafe { tile.add(&rows, run.source * layout.depth + input, vectors, block_len) };
            }
            before += len;
        }
        for j in 0..BLOCKS {
            let channel = (self.first_block + block + j) * LANES;
            let lanes = LANES.min(layout.width - channel);
            let [bias, floor] = if pass.last { *finish } else { Finish::default() }.vectors::<V>(channel);
            for row in 0..ROWS {
                let Some(offset) = offsets.get(row) else { continue };
                // SAFETY: these channels of this pixel are within the target, and belong to this task alone.
                let target = unsafe { std::slice::from_raw_parts_mut(self.target.0.add(offset[1] + channel), lanes) };
                let sum = tile.0[row][j].add(bias);
                floor.max(if pass.inputs.start > 0 { sum.add(V::read(target)) } else { sum }).write(target);
            }
        }
    }
}
