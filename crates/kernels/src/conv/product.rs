//! A stencil's products: target = Σ source · filter.

use std::{mem::MaybeUninit, ops::Range};

use rayon::prelude::*;

use super::{
    BiasAndRelu,
    filters::FilterLayout,
    stencil::{Region, SOURCE, Stencil, TARGET},
    tile::{Tile, in_tiles},
};
use crate::{
    Arithmetic,
    buffer::Scratch,
    isa::in_precision,
    vector::{LANES, Vector},
};

/// The rows in a piece of the work. It is a multiple of every tile's height.
const PIECE_ROWS: usize = 192;
/// The most terms that one pass over the rows adds to each sum, so that the pass's filters stay in cache.
const MAX_PASS_TERMS: usize = 512;
/// A sum of up to this many terms ends before the CPU has guessed what it reads, so the next tile's rows are prefetched.
const MAX_SHORT_TERMS: usize = 64;
/// Fewer multiplications than this are not worth sharing between threads.
const MIN_THREAD_WORK: usize = 1 << 20;

/// The source's channels, and with them the filters' inputs, are given and counted in words.
pub struct StencilProduct<'a> {
    pub arithmetic: Arithmetic,
    pub stencil: &'a Stencil,
    pub layout: FilterLayout,
    pub source: &'a [f32],
    pub bias_and_relu: BiasAndRelu<'a>,
}

/// The target, shared between threads. Each piece of the work writes its own rows and channels of it.
#[derive(Clone, Copy)]
struct SharedTarget(*mut f32);

// SAFETY: no two pieces touch the same values, and all are done before the borrow of the target ends.
unsafe impl Sync for SharedTarget {}

impl StencilProduct<'_> {
    pub fn run(&self, filters: &[f32], target: &mut [f32]) {
        let block_len = self.layout.block_len();
        self.for_panels(target, |blocks, multiply| {
            multiply(&filters[blocks.start * block_len..blocks.end * block_len])
        });
    }

    /// Has each panel made just before its use, so that it stays in cache. `make_panel` is given its first block.
    pub fn run_making_panels(&self, target: &mut [f32], make_panel: impl Fn(usize, &mut [f32]) + Sync) {
        self.for_panels(target, |blocks, multiply| {
            let mut panel = Scratch::new(blocks.len() * self.layout.block_len());
            make_panel(blocks.start, &mut panel);
            multiply(&panel);
        });
    }

    fn for_panels(&self, target: &mut [f32], with_panel: impl Fn(Range<usize>, &dyn Fn(&[f32])) + Sync) {
        let layout = self.layout;
        let [sources, targets] = self.stencil.pixels();
        let events = self.source.len() / (sources * layout.input_channels);
        assert_eq!((target.len(), layout.filters), (events * targets * layout.output_channels, self.stencil.filters()));
        let mut pieces = Vec::new();
        for region in self.stencil.regions() {
            let rows = events * region.pixels.len();
            pieces.extend((0..rows).step_by(PIECE_ROWS).map(|start| (region, start..rows.min(start + PIECE_ROWS))));
        }
        let target = &SharedTarget(target.as_mut_ptr());
        let panel_blocks = layout.panel_blocks();
        let work = events * self.stencil.links() * layout.input_channels * panel_blocks * LANES;
        let min_pieces = (MIN_THREAD_WORK * pieces.len() / work.max(1)).max(1);
        (0..layout.blocks()).into_par_iter().step_by(panel_blocks).for_each(|first| {
            let blocks = first..layout.blocks().min(first + panel_blocks);
            with_panel(blocks.clone(), &|panel| {
                assert_eq!(panel.len(), blocks.len() * layout.block_len());
                pieces.par_iter().with_min_len(min_pieces).for_each(|(region, rows)| {
                    let piece =
                        Piece { product: self, region, rows: rows.clone(), panel, first_block: first, target: *target };
                    piece.compute(blocks.len());
                });
            });
        });
    }
}

/// A piece of the work for one thread: some rows of a region, for the channels of one panel.
struct Piece<'a> {
    product: &'a StencilProduct<'a>,
    region: &'a Region,
    rows: Range<usize>,
    panel: &'a [f32],
    first_block: usize,
    target: SharedTarget,
}

/// One pass over the rows, which adds some of the terms of each sum.
struct SumPass<'a, V, const BLOCKS: usize> {
    /// Counted over the input channels of all the region's runs, laid end to end.
    inputs: Range<usize>,
    /// Whether it is the last pass, and a ReLU follows.
    applies_relu: bool,
    /// The tile's blocks.
    filters: &'a [f32],
    biases: [V; BLOCKS],
    /// The target, from the tile's first channel on.
    target: *mut f32,
    /// The channels in the tile's last block. The other blocks are full.
    last_lanes: usize,
}

impl Piece<'_> {
    fn compute(&self, blocks: usize) {
        let StencilProduct { arithmetic, stencil, layout, .. } = *self.product;
        let mut offsets = [MaybeUninit::uninit(); PIECE_ROWS];
        let channels = [layout.input_channels, layout.output_channels];
        let offsets = stencil.offsets(self.region, self.rows.clone(), channels).fill(&mut offsets);
        in_precision!(arithmetic, V => in_tiles!(V, blocks, self.run(offsets)));
    }

    #[inline(always)]
    fn run<V: Vector, const ROWS: usize, const BLOCKS: usize>(&self, block: usize, offsets: &[[usize; 2]]) {
        let StencilProduct { layout, bias_and_relu, source, .. } = *self.product;
        let terms = self.region.taps() * layout.input_channels;
        let first_channel = (self.first_block + block) * LANES;
        let mut biases = [V::splat(0.0); BLOCKS];
        for (tile_block, bias) in biases.iter_mut().enumerate() {
            *bias = bias_and_relu.bias(first_channel + tile_block * LANES);
        }
        let mut start = 0;
        while start < terms.max(1) {
            let inputs = start..terms.min(start + MAX_PASS_TERMS);
            let pass = SumPass {
                applies_relu: bias_and_relu.relu && inputs.end == terms,
                filters: &self.panel[block * layout.block_len()..][..BLOCKS * layout.block_len()],
                biases,
                target: self.target.0.wrapping_add(first_channel),
                last_lanes: LANES.min(layout.output_channels - first_channel - (BLOCKS - 1) * LANES),
                inputs,
            };
            for (turn, rows) in offsets.chunks(ROWS).enumerate() {
                if terms <= MAX_SHORT_TERMS {
                    for next in offsets.iter().skip((turn + 1) * ROWS).take(ROWS) {
                        let row = source.as_ptr().wrapping_add(next[SOURCE]);
                        (0..terms.div_ceil(LANES)).for_each(|line| V::prefetch(row.wrapping_add(line * LANES)));
                    }
                }
                // The tiles take turns to prefetch the next pass's blocks, which for large layers are not in cache.
                let prefetch_offset = pass.inputs.len() * LANES + turn % BLOCKS * layout.block_len();
                match rows.len() {
                    5.. => self.tile::<V, ROWS, BLOCKS>(rows, &pass, prefetch_offset),
                    3.. => self.tile::<V, 4, BLOCKS>(rows, &pass, prefetch_offset),
                    _ => self.tile::<V, 2, BLOCKS>(rows, &pass, prefetch_offset),
                }
            }
            start += MAX_PASS_TERMS;
        }
    }

    /// The last tile repeats its last row to fill up. That row is written several times, with the same values.
    #[inline(always)]
    fn tile<V: Vector, const ROWS: usize, const BLOCKS: usize>(
        &self,
        offsets: &[[usize; 2]],
        pass: &SumPass<V, BLOCKS>,
        prefetch_offset: usize,
    ) {
        let StencilProduct { layout, source, .. } = *self.product;
        let block_len = layout.block_len();
        let mut rows = [source.as_ptr(); ROWS];
        let mut targets = [pass.target; ROWS];
        for row in 0..ROWS {
            let offset = offsets[row.min(offsets.len() - 1)];
            rows[row] = rows[row].wrapping_add(offset[SOURCE]);
            targets[row] = targets[row].wrapping_add(offset[TARGET]);
        }
        let last_lanes = pass.last_lanes;
        let target = |row: usize, block: usize| {
            let lanes = if block + 1 < BLOCKS { LANES } else { last_lanes };
            // SAFETY: these channels of this pixel are within the target, and belong to this piece alone.
            unsafe { std::slice::from_raw_parts_mut(targets[row].add(block * LANES), lanes) }
        };
        let mut tile = Tile::<V, ROWS, BLOCKS>::zeros();
        if pass.inputs.start > 0 {
            tile.each(
                #[inline(always)]
                |row, block, sum| *sum = V::read(target(row, block)),
            );
        } else {
            tile.each(
                #[inline(always)]
                |row, block, sum| {
                    V::prefetch(targets[row].wrapping_add(block * LANES));
                    *sum = pass.biases[block];
                },
            );
        }
        let mut terms_before = 0;
        for run in &self.region.runs {
            let len = run.pixels * layout.input_channels;
            let start = pass.inputs.start.saturating_sub(terms_before);
            let end = pass.inputs.end.saturating_sub(terms_before).min(len);
            let mut vectors = pass.filters.as_ptr().wrapping_add((run.filter * layout.input_channels + start) * LANES);
            for input in run.source * layout.input_channels + start..run.source * layout.input_channels + end {
                V::prefetch(vectors.wrapping_add(prefetch_offset));
                // SAFETY: the stencil's links lie within an event and the filters, whose lengths `for_panels` checked.
                unsafe { tile.add(&rows, input, vectors, block_len) };
                vectors = vectors.wrapping_add(LANES);
            }
            terms_before += len;
        }
        if pass.applies_relu {
            tile.each(
                #[inline(always)]
                |_, _, sum| *sum = V::splat(0.0).max(*sum),
            );
        }
        tile.each(
            #[inline(always)]
            |row, block, sum| sum.write(target(row, block)),
        );
    }
}
