//! The gradient of a stencil's filters: Σ sourceᵀ · target gradient, over all links and events.

use rayon::prelude::*;

use super::{
    filters::{Layout, PANEL},
    stencil::{Run, Stencil},
    tile::{Tile, in_tiles},
};
use crate::{
    Isa,
    buffer::Scratch,
    isa::vectorised,
    reduction::{MAX_PARTS, share},
    vector::{LANES, Vector},
};

/// The rows whose gradients are packed together, to stay in the first-level cache.
const PASS_ROWS: usize = 96;

pub struct Gradient<'a> {
    pub isa: Isa,
    pub stencil: &'a Stencil,
    pub layout: Layout,
    pub source: &'a [f32],
    pub target_gradient: &'a [f32],
}

impl Gradient<'_> {
    fn events(&self) -> usize {
        self.source.len() / (self.stencil.pixels()[0] * self.layout.depth)
    }

    /// Into how many parts the rows should be split. Each needs sums of its own, so it must use them often.
    pub fn parts(&self) -> usize {
        let uses = self.events() * self.stencil.links() / self.stencil.filters();
        let panels = self.layout.blocks().div_ceil(PANEL);
        1 << (uses / 256).clamp(1, MAX_PARTS.div_ceil(panels)).ilog2()
    }

    /// Adds to all filters.
    pub fn add_all(&self, sums: &mut [f32]) {
        let blocks = self.layout.panel_blocks();
        let panels = sums.par_chunks_mut(blocks * self.layout.block_len());
        panels.enumerate().for_each(|(panel, sums)| self.add(panel * blocks, [0, 1], sums));
    }

    /// Adds the `part`th of `parts` shares of the rows to a panel, which starts at `first_block`.
    pub fn add(&self, first_block: usize, [part, parts]: [usize; 2], sums: &mut [f32]) {
        let Layout { depth, width, filters } = self.layout;
        assert_eq!(filters, self.stencil.filters());
        let blocks = sums.len() / self.layout.block_len();
        let mut packed = Scratch::new(PANEL * PASS_ROWS * LANES);
        let mut offsets = [[0; 2]; PASS_ROWS];
        for region in self.stencil.regions().iter().filter(|region| !region.runs.is_empty()) {
            let rows = share(self.events() * region.pixels.len(), part, parts);
            let passes = rows.len().div_ceil(PASS_ROWS);
            let mut walk = self.stencil.offsets(region, rows.clone(), [depth, width]);
            for pass in 0..passes {
                let offsets = &mut offsets[..share(rows.len(), pass, passes).len()];
                offsets.fill_with(|| walk.next_row());
                vectorised!(self.isa, V => {
                    let lines = packed.as_chunks_mut::<LANES>().0;
                    for (offset, lines) in offsets.iter().zip(lines.chunks_mut(blocks)) {
                        let channels = self.target_gradient[offset[1]..][first_block * LANES..width].chunks(LANES);
                        for (line, channels) in lines.iter_mut().zip(channels) {
                            V::read(channels).store(line);
                        }
                    }
                    let pass = Pass { gradient: self, offsets, packed: &packed, blocks };
                    for run in &region.runs {
                        in_tiles!(V, blocks, pass.run(run, sums));
                    }
                });
            }
        }
    }
}

struct Pass<'a> {
    gradient: &'a Gradient<'a>,
    offsets: &'a [[usize; 2]],
    /// `[row, block, 16]`
    packed: &'a [f32],
    blocks: usize,
}

impl Pass<'_> {
    #[inline(always)]
    fn run<V: Vector, const ROWS: usize, const BLOCKS: usize>(&self, block: usize, run: &Run, sums: &mut [f32]) {
        let depth = self.gradient.layout.depth;
        let (len, sums) = (run.pixels * depth, sums.as_chunks_mut().0);
        let mut input = 0;
        while input < len {
            let (source, filter) = (run.source * depth + input, run.filter * depth + input);
            input += match len - input {
                left if left >= ROWS => self.tile::<V, ROWS, BLOCKS>(block, [source, filter], sums),
                4.. => self.tile::<V, 4, BLOCKS>(block, [source, filter], sums),
                _ => self.tile::<V, 1, BLOCKS>(block, [source, filter], sums),
            };
        }
    }

    /// Returns the number of inputs that it covers.
    #[inline(always)]
    fn tile<V: Vector, const ROWS: usize, const BLOCKS: usize>(
        &self,
        block: usize,
        [source, filter]: [usize; 2],
        sums: &mut [[f32; LANES]],
    ) -> usize {
        let first = self.gradient.source.as_ptr().wrapping_add(source);
        let inputs = std::array::from_fn(|input| first.wrapping_add(input));
        let mut tile = Tile::<V, ROWS, BLOCKS>::zeros();
        assert!(block + BLOCKS <= self.blocks);
        for (offset, vectors) in self.offsets.iter().zip(self.packed.chunks_exact(self.blocks * LANES)) {
            // The rows are far apart, so the CPU cannot guess what the next tiles will read.
            V::prefetch(first.wrapping_add(offset[0] + 2 * LANES));
            // SAFETY: the inputs lie within the run, and the stencil's runs within an event of the source.
            unsafe { tile.add(&inputs, offset[0], vectors.as_ptr().add(block * LANES), LANES) };
        }
        let block_rows = self.gradient.layout.block_len() / LANES;
        let sums = &mut sums[block * block_rows + filter..][..(BLOCKS - 1) * block_rows + ROWS];
        tile.each(
            #[inline(always)]
            |row, j, sum| {
                // SAFETY: the slice was just cut to end with the last of these.
                let total = unsafe { sums.get_unchecked_mut(j * block_rows + row) };
                sum.add(V::load(total)).store(total);
            },
        );
        ROWS
    }
}
