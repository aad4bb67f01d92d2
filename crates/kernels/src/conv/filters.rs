//! How filters lie in memory: `[block of 16 outputs, filter, input, output in the block]`, padded with zeros.
//!
//! A filter is one matrix of input channels by output channels. Weights are kept in this order during training, so the
//! forward pass and the optimiser stream through them without repacking.

use std::ops::Range;

use crate::{
    AlignedBuffer, InstructionSet,
    elementwise::for_rows,
    isa::vectorised,
    vector::{LANES, Vector},
};

/// The most blocks in a panel, which is as many as one register tile spans.
pub const MAX_PANEL_BLOCKS: usize = 4;

#[derive(Clone, Copy, Debug)]
pub struct FilterLayout {
    pub filters: usize,
    pub input_channels: usize,
    pub output_channels: usize,
}

impl FilterLayout {
    pub fn blocks(&self) -> usize {
        self.output_channels.div_ceil(LANES)
    }

    pub fn block_len(&self) -> usize {
        self.filters * self.input_channels * LANES
    }

    pub fn len(&self) -> usize {
        self.blocks() * self.block_len()
    }

    /// The blocks in a panel, chosen so that the last panel is not much narrower than the others.
    pub fn panel_blocks(&self) -> usize {
        self.blocks().div_ceil(self.blocks().div_ceil(MAX_PANEL_BLOCKS))
    }

    pub fn transposed(&self) -> Self {
        Self { filters: self.filters, input_channels: self.output_channels, output_channels: self.input_channels }
    }

    /// For each stretch of up to sixteen outputs, its range in the order `[filter, input, output]` and its start in the
    /// blocks.
    fn stretches(&self) -> impl Iterator<Item = (Range<usize>, usize)> {
        (0..self.filters * self.input_channels).flat_map(move |row| {
            (0..self.blocks()).map(move |block| {
                let start = row * self.output_channels + block * LANES;
                (start..(start + LANES).min((row + 1) * self.output_channels), block * self.block_len() + row * LANES)
            })
        })
    }

    /// Turns filters with axes `[filter, input, output]` into blocks.
    pub fn arrange(&self, plain: &[f32]) -> AlignedBuffer {
        let mut blocks = AlignedBuffer::zeros(self.len());
        self.stretches().for_each(|(range, at)| blocks[at..][..range.len()].copy_from_slice(&plain[range]));
        blocks
    }

    /// Undoes [`Self::arrange`].
    pub fn restore(&self, blocks: &[f32], plain: &mut [f32]) {
        self.stretches().for_each(|(range, at)| plain[range.clone()].copy_from_slice(&blocks[at..][..range.len()]));
    }

    /// Fills `to` with blocks of the transposed filters, from `first_block` on. The filters' order is reversed, as a
    /// backward pass meets them, and only the `used_filters` are written.
    pub fn transpose(
        &self,
        isa: InstructionSet,
        used_filters: &[usize],
        from: &[f32],
        first_block: usize,
        to: &mut [f32],
    ) {
        let from = from.as_chunks::<LANES>().0;
        let to = to.as_chunks_mut::<LANES>().0;
        vectorised!(isa, V => {
            for &filter in used_filters {
                for block in 0..self.blocks() {
                    let outputs = block * LANES..self.output_channels.min((block + 1) * LANES);
                    let rows = &from[(block * self.filters + filter) * self.input_channels..][..self.input_channels];
                    let to_blocks = to.chunks_mut(self.filters * self.output_channels);
                    let reversed_start = (self.filters - 1 - filter) * self.output_channels;
                    for (rows, to) in rows.chunks(LANES).skip(first_block).zip(to_blocks) {
                        transpose_square::<V>(rows, &mut to[reversed_start..][outputs.clone()]);
                    }
                }
            }
        });
    }
}

#[inline(always)]
fn transpose_square<V: Vector>(from: &[[f32; LANES]], to: &mut [[f32; LANES]]) {
    if let (Ok(from), Ok(to)) = (from.try_into(), (&mut *to).try_into()) {
        return V::transpose(from, to);
    }
    let mut padded = [[0.0; LANES]; LANES];
    let mut transposed = [[0.0; LANES]; LANES];
    padded[..from.len()].copy_from_slice(from);
    V::transpose(&padded, &mut transposed);
    to.copy_from_slice(&transposed[..to.len()]);
}

/// Filters that are weighted sums of other filters.
pub struct FilterMixing {
    /// For each new filter, the old filters that it sums, each with its factor.
    pub terms: Vec<Vec<(usize, f32)>>,
    /// The number of old filters.
    pub sources: usize,
}

impl FilterMixing {
    /// The mixing that takes the new filters' gradients back to the old ones.
    pub fn transposed(&self) -> Self {
        let mut terms = vec![Vec::new(); self.sources];
        for (new, sum) in self.terms.iter().enumerate() {
            sum.iter().for_each(|&(old, weight)| terms[old].push((new, weight)));
        }
        Self { terms, sources: self.terms.len() }
    }

    pub fn apply(&self, isa: InstructionSet, input_channels: usize, from: &[f32], to: &mut [f32]) {
        let len = input_channels * LANES;
        for_rows(
            isa,
            to,
            len,
            #[inline(always)]
            |row, to| {
                let block = &from[row / self.terms.len() * self.sources * len..];
                to.fill(0.0);
                for &(old, weight) in &self.terms[row % self.terms.len()] {
                    to.iter_mut().zip(&block[old * len..]).for_each(|(to, from)| *to += weight * from);
                }
            },
        );
    }
}
