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
                    let task =
                        Task { product: self, region, rows: rows.clone(), panel, first_block: first, target: *target };
                    vectorised!(self.isa, V => in_tiles!(V, blocks.len(), task.run()));
                });
            });
        });
    }
}

/// Some rows of a region, for the channels of a panel.
struct Task<'a> {
    product: &'a Product<'a>,
    region: &'a Region,
    rows: Range<usize>,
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
    fn run<V: Vector, const ROWS: usize, const BLOCKS: usize>(&self, block: usize) {
        let Product { stencil, layout, .. } = *self.product;
        let depth = self.region.taps() * layout.depth;
        for start in (0..depth.max(1)).step_by(PASS_DEPTH) {
            let inputs = start..depth.min(start + PASS_DEPTH);
            let mut offsets = stencil.offsets(self.region, self.rows.clone(), [layout.depth, layout.width]);
            let mut turn = 0;
            while offsets.left() > 0 {
                // The tiles take turns to fetch the next pass's blocks, which large layers must get from memory.
                let ahead = inputs.len() * LANES + turn % BLOCKS * layout.block_len();
                let pass = Pass { inputs: inputs.clone(), last: inputs.end == depth, ahead };
                if offsets.left() > 4 {
                    self.tile::<V, ROWS, BLOCKS>(block, offsets.take(), &pass);
                } else {
                    self.tile::<V, 4, BLOCKS>(block, offsets.take(), &pass);
                }
                turn += 1;
            }
        }
    }

    /// A row that is there twice is computed and written twice, to the same values.
    #[inline(always)]
    fn tile<V: Vector, const ROWS: usize, const BLOCKS: usize>(
        &self,
        block: usize,
        offsets: [[usize; 2]; ROWS],
        pass: &Pass,
    ) {
        let Product { layout, source, finish, .. } = self.product;
        let block_len = layout.block_len();
        let filters = self.panel[block * block_len..][..BLOCKS * block_len].as_ptr();
        let channel = |j: usize| (self.first_block + block + j) * LANES;
        let target = |row: usize, j: usize| {
            let lanes = LANES.min(layout.width - channel(j));
            // SAFETY: these channels of this pixel are within the target, and belong to this task alone.
            unsafe { std::slice::from_raw_parts_mut(self.target.0.add(offsets[row][1] + channel(j)), lanes) }
        };
        let mut tile = Tile::<V, ROWS, BLOCKS>::zeros();
        if pass.inputs.start > 0 {
            tile.each(
                #[inline(always)]
                |row, j, sum| *sum = V::read(target(row, j)),
            );
        } else if !finish.bias.is_empty() {
            tile.each(
                #[inline(always)]
                |_, j, sum| *sum = finish.bias(channel(j)),
            );
        }
        let mut rows = [source.as_ptr(); ROWS];
        rows.iter_mut().zip(offsets).for_each(|(row, offset)| *row = row.wrapping_add(offset[0]));
        let mut before = 0;
        for run in &self.region.runs {
            let len = run.pixels * layout.depth;
            let [start, end] =
                [pass.inputs.start.saturating_sub(before), pass.inputs.end.saturating_sub(before).min(len)];
            let mut vectors = filters.wrapping_add((run.filter * layout.depth + start) * LANES);
            for input in run.source * layout.depth + start..run.source * layout.depth + end {
                V::prefetch(vectors.wrapping_add(pass.ahead));
                // SAFETY: the stencil's links lie within an event and the filters, whose lengths `for_panels` checked.
                unsafe { tile.add(&rows, input, vectors, block_len) };
                vectors = vectors.wrapping_add(LANES);
            }
            before += len;
        }
        if pass.last && finish.relu {
            tile.each(
                #[inline(always)]
                |_, _, sum| *sum = V::splat(0.0).max(*sum),
            );
        }
        tile.each(
            #[inline(always)]
            |row, j, sum| sum.write(target(row, j)),
        );
    }
}
