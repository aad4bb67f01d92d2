//! The gradient of a stencil's filters: Σ sourceᵀ · target gradient, over all links and events.

use std::mem::MaybeUninit;

use rayon::prelude::*;

use super::{
    filters::{FilterLayout, MAX_PANEL_BLOCKS},
    stencil::{PixelRun, SOURCE, Stencil, TARGET},
    tile::{Tile, in_tiles},
};
use crate::{
    Arithmetic,
    buffer::Scratch,
    isa::in_precision,
    reduction::{MAX_PARTS, part_range},
    vector::{LANES, Vector},
};

/// How many rows of the gradient are packed together. They must fit in the first-level cache.
const PASS_ROWS: usize = 96;

/// The source and the target's gradient are in words, so in bf16 each event here is a pair of events.
pub struct FilterGradient<'a> {
    pub arithmetic: Arithmetic,
    pub stencil: &'a Stencil,
    pub layout: FilterLayout,
    pub source: &'a [f32],
    pub target_gradient: &'a [f32],
}

/// What the caller will read next from memory. A product is bound by its arithmetic, so it fetches this on the side.
#[derive(Clone, Copy)]
pub struct Upcoming<'a>(pub [&'a [f32]; 2]);

impl Upcoming<'_> {
    fn share(self, part: usize, parts: usize) -> Self {
        Self(self.0.map(|values| &values[part_range(values.len(), part, parts)]))
    }

    /// Where the next so many cache lines of each start. They may run past its end, which does a prefetch no harm.
    #[inline(always)]
    fn take(&mut self, lines: usize) -> [*const f32; 2] {
        let starts = self.0.map(<[f32]>::as_ptr);
        self.0 = self.0.map(|values| &values[values.len().min(lines * LANES)..]);
        starts
    }
}

impl FilterGradient<'_> {
    fn events(&self) -> usize {
        self.source.len() / (self.stencil.pixels()[SOURCE] * self.layout.input_channels)
    }

    /// Into how many parts to split the rows. Each part needs its own copy of the sums, so small jobs get few.
    pub fn parts(&self) -> usize {
        let uses = self.events() * self.stencil.links() / self.stencil.filters();
        let panels = self.layout.blocks().div_ceil(MAX_PANEL_BLOCKS);
        1 << (uses / 256).clamp(1, MAX_PARTS.div_ceil(panels)).ilog2()
    }

    /// Adds the gradient of all filters to `sums`.
    pub fn add_all(&self, upcoming: Upcoming, sums: &mut [f32]) {
        let blocks = self.layout.panel_blocks();
        let panels = sums.par_chunks_mut(blocks * self.layout.block_len());
        let count = panels.len();
        panels
            .enumerate()
            .for_each(|(panel, sums)| self.add(panel * blocks, [0, 1], upcoming.share(panel, count), sums));
    }

    /// Adds the gradient from one of `parts` shares of the rows to `sums`, which is the panel that starts at
    /// `first_block`.
    pub fn add(&self, first_block: usize, [part, parts]: [usize; 2], upcoming: Upcoming, sums: &mut [f32]) {
        let upcoming = &mut upcoming.share(part, parts);
        let FilterLayout { input_channels, output_channels, filters } = self.layout;
        assert_eq!(filters, self.stencil.filters());
        let blocks = sums.len() / self.layout.block_len();
        let mut packed = Scratch::new(MAX_PANEL_BLOCKS * PASS_ROWS * LANES);
        let mut offsets = [MaybeUninit::uninit(); PASS_ROWS];
        for region in self.stencil.regions().iter().filter(|region| !region.runs.is_empty()) {
            let rows = part_range(self.events() * region.pixels.len(), part, parts);
            let passes = rows.len().div_ceil(PASS_ROWS);
            let mut row_offsets = self.stencil.offsets(region, rows.clone(), [input_channels, output_channels]);
            for pass in 0..passes {
                let offsets = row_offsets.fill(&mut offsets[..part_range(rows.len(), pass, passes).len()]);
                in_precision!(self.arithmetic, V => {
                    let lines = packed.as_chunks_mut::<LANES>().0;
                    for (number, offset) in offsets.iter().enumerate() {
                        let row = &self.target_gradient[offset[TARGET]..][first_block * LANES..output_channels];
                        let (whole, rest) = row.as_chunks();
                        for (block, line) in lines[number * blocks..][..blocks].iter_mut().enumerate() {
                            match whole.get(block) {
                                Some(channels) => V::load(channels).store(line),
                                None => V::read(rest).store(line),
                            }
                        }
                        // The first tiles would wait for these.
                        V::prefetch(self.source.as_ptr().wrapping_add(offset[SOURCE]));
                        V::prefetch(self.source.as_ptr().wrapping_add(offset[SOURCE] + LANES));
                    }
                    let pass = GradientPass { gradient: self, offsets, packed: &packed, blocks };
                    for run in &region.runs {
                        in_tiles!(V, blocks, pass.run(run, upcoming, sums));
                    }
                });
            }
        }
    }
}

/// Some rows of a region, with their target gradients packed side by side.
struct GradientPass<'a> {
    gradient: &'a FilterGradient<'a>,
    offsets: &'a [[usize; 2]],
    /// `[row, block, output in the block]`
    packed: &'a [f32],
    blocks: usize,
}

impl GradientPass<'_> {
    #[inline(always)]
    fn run<V: Vector, const ROWS: usize, const BLOCKS: usize>(
        &self,
        block: usize,
        run: &PixelRun,
        upcoming: &mut Upcoming,
        sums: &mut [f32],
    ) {
        let input_channels = self.gradient.layout.input_channels;
        let len = run.pixels * input_channels;
        let sums = sums.as_chunks_mut().0;
        let mut input = 0;
        while input < len {
            let source = run.source * input_channels + input;
            let filter = run.filter * input_channels + input;
            input += match len - input {
                left if left >= ROWS => self.tile::<V, ROWS, BLOCKS>(block, [source, filter], upcoming, sums),
                4.. => self.tile::<V, 4, BLOCKS>(block, [source, filter], upcoming, sums),
                _ => self.tile::<V, 1, BLOCKS>(block, [source, filter], upcoming, sums),
            };
        }
    }

    /// Returns the number of inputs that it covers.
    #[inline(always)]
    fn tile<V: Vector, const ROWS: usize, const BLOCKS: usize>(
        &self,
        block: usize,
        [source, filter]: [usize; 2],
        upcoming: &mut Upcoming,
        sums: &mut [[f32; LANES]],
    ) -> usize {
        let first = self.gradient.source.as_ptr().wrapping_add(source);
        let inputs = std::array::from_fn(|input| first.wrapping_add(input));
        let block_rows = self.gradient.layout.block_len() / LANES;
        let sums = &mut sums[block * block_rows + filter..][..(BLOCKS - 1) * block_rows + ROWS];
        let mut tile = Tile::<V, ROWS, BLOCKS>::zeros();
        tile.each(
            #[inline(always)]
            |row, tile_block, _| V::prefetch(sums.as_ptr().wrapping_add(tile_block * block_rows + row).cast()),
        );
        assert!(block + BLOCKS <= self.blocks);
        let mut vectors = self.packed[..self.offsets.len() * self.blocks * LANES].as_ptr().wrapping_add(block * LANES);
        let upcoming = upcoming.take(self.offsets.len());
        for (line, offset) in self.offsets.iter().enumerate() {
            upcoming.iter().for_each(|start| V::prefetch(start.wrapping_add(line * LANES)));
            // The rows are far apart, so the CPU cannot guess what the next tiles will read.
            V::prefetch(first.wrapping_add(offset[SOURCE] + 2 * LANES));
            // SAFETY: the inputs lie in the run, a stencil's runs lie in one event, and the blocks were checked above.
            unsafe { tile.add(&inputs, offset[SOURCE], vectors, LANES) };
            vectors = vectors.wrapping_add(self.blocks * LANES);
        }
        tile.each(
            #[inline(always)]
            |row, tile_block, sum| {
                // SAFETY: `sums` was just cut to end at the index of the tile's last row and block.
                let total = unsafe { sums.get_unchecked_mut(tile_block * block_rows + row) };
                sum.add(V::load(total)).store(total);
            },
        );
        ROWS
    }
}
