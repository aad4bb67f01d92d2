//! A stencil's products: target = Σ source · filter.

use std::ops::Range;

use rayon::prelude::*;

use super::{
    BiasAndRelu,
    filters::FilterLayout,
    stencil::{Region, SOURCE, Stencil, TARGET},
    tile::{Tile, in_tiles},
};
use crate::{
    InstructionSet,
    buffer::Scratch,
    isa::vectorised,
    vector::{LANES, Vector},
};

/// The rows in a piece of the work. It is a multiple of every tile's height.
const PIECE_ROWS: usize = 192;
/// The most terms that one pass over the rows adds to each sum, so that the pass's filters stay in cache.
const MAX_PASS_TERMS: usize = 512;
/// Fewer multiplications than this are not worth sharing between threads.
const MIN_THREAD_WORK: usize = 1 << 20;

pub struct StencilProduct<'a> {
    pub isa: InstructionSet,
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

    /// Multiplies by the transposes of `filters`, making each panel just before its use so that it stays in cache.
    pub fn run_transposed(&self, filters: &[f32], used_filters: &[usize], target: &mut [f32]) {
        self.for_panels(target, |blocks, multiply| {
            let mut panel = Scratch::new(blocks.len() * self.layout.block_len());
            self.layout.transposed().transpose(self.isa, used_filters, filters, blocks.start, &mut panel);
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
                    vectorised!(self.isa, V => in_tiles!(V, blocks.len(), piece.run()));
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
struct SumPass {
    /// Counted over the input channels of all the region's runs, laid end to end.
    inputs: Range<usize>,
    is_last: bool,
    /// How far, in floats, the filters to prefetch for a later pass lie beyond those in use.
    prefetch_offset: usize,
}

impl Piece<'_> {
    #[inline(always)]
    fn run<V: Vector, const ROWS: usize, const BLOCKS: usize>(&self, block: usize) {
        let StencilProduct { stencil, layout, .. } = *self.product;
        let terms = self.region.taps() * layout.input_channels;
        for start in (0..terms.max(1)).step_by(MAX_PASS_TERMS) {
            let inputs = start..terms.min(start + MAX_PASS_TERMS);
            let mut offsets =
                stencil.offsets(self.region, self.rows.clone(), [layout.input_channels, layout.output_channels]);
            let mut turn = 0;
            while offsets.left() > 0 {
                // The tiles take turns to prefetch the next pass's blocks, which for large layers are not in cache.
                let prefetch_offset = inputs.len() * LANES + turn % BLOCKS * layout.block_len();
                let pass = SumPass { inputs: inputs.clone(), is_last: inputs.end == terms, prefetch_offset };
                if offsets.left() > 4 {
                    self.tile::<V, ROWS, BLOCKS>(block, offsets.take(), &pass);
                } else {
                    self.tile::<V, 4, BLOCKS>(block, offsets.take(), &pass);
                }
                turn += 1;
            }
        }
    }

    /// The last tile repeats its last row to fill up. That row is written several times, with the same values.
    #[inline(always)]
    fn tile<V: Vector, const ROWS: usize, const BLOCKS: usize>(
        &self,
        block: usize,
        offsets: [[usize; 2]; ROWS],
        pass: &SumPass,
    ) {
        let StencilProduct { layout, source, bias_and_relu, .. } = self.product;
        let block_len = layout.block_len();
        let filters = self.panel[block * block_len..][..BLOCKS * block_len].as_ptr();
        let channel = |tile_block: usize| (self.first_block + block + tile_block) * LANES;
        let target = |row: usize, tile_block: usize| {
            let lanes = LANES.min(layout.output_channels - channel(tile_block));
            // SAFETY: these channels of this pixel are within the target, and belong to this piece alone.
            unsafe {
                std::slice::from_raw_parts_mut(self.target.0.add(offsets[row][TARGET] + channel(tile_block)), lanes)
            }
        };
        let mut tile = Tile::<V, ROWS, BLOCKS>::zeros();
        if pass.inputs.start > 0 {
            tile.each(
                #[inline(always)]
                |row, tile_block, sum| *sum = V::read(target(row, tile_block)),
            );
        } else if !bias_and_relu.bias.is_empty() {
            tile.each(
                #[inline(always)]
                |_, tile_block, sum| *sum = bias_and_relu.bias(channel(tile_block)),
            );
        }
        let mut rows = [source.as_ptr(); ROWS];
        rows.iter_mut().zip(offsets).for_each(|(row, offset)| *row = row.wrapping_add(offset[SOURCE]));
        let mut terms_before = 0;
        for run in &self.region.runs {
            let len = run.pixels * layout.input_channels;
            let start = pass.inputs.start.saturating_sub(terms_before);
            let end = pass.inputs.end.saturating_sub(terms_before).min(len);
            let mut vectors = filters.wrapping_add((run.filter * layout.input_channels + start) * LANES);
            for input in run.source * layout.input_channels + start..run.source * layout.input_channels + end {
                V::prefetch(vectors.wrapping_add(pass.prefetch_offset));
                // SAFETY: the stencil's links lie within an event and the filters, whose lengths `for_panels` checked.
                unsafe { tile.add(&rows, input, vectors, block_len) };
                vectors = vectors.wrapping_add(LANES);
            }
            terms_before += len;
        }
        if pass.is_last && bias_and_relu.relu {
            tile.each(
                #[inline(always)]
                |_, _, sum| *sum = V::splat(0.0).max(*sum),
            );
        }
        tile.each(
            #[inline(always)]
            |row, tile_block, sum| sum.write(target(row, tile_block)),
        );
    }
}
