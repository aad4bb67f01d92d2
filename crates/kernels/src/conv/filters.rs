//! Filters in memory: `[block of 16 outputs, filter, input, 16]`, filled up with zeros.
//!
//! A filter is one matrix of inputs by outputs. Weights are kept in this order while they train, so the forward pass
//! and the optimiser stream through them without packing.

use std::ops::Range;

use crate::{
    Buffer, Isa,
    elementwise::for_rows,
    isa::vectorised,
    vector::{LANES, Vector},
};

/// The most blocks that a register tile spans.
pub const PANEL: usize = 4;

#[derive(Clone, Copy, Debug)]
pub struct Layout {
    pub filters: usize,
    /// Inputs.
    pub depth: usize,
    /// Outputs.
    pub width: usize,
}

impl Layout {
    pub fn blocks(&self) -> usize {
        self.width.div_ceil(LANES)
    }

    pub fn block_len(&self) -> usize {
        self.filters * self.depth * LANES
    }

    pub fn len(&self) -> usize {
        self.blocks() * self.block_len()
    }

    /// The blocks in a panel, chosen so that the last panel is not much narrower than the others.
    pub fn panel_blocks(&self) -> usize {
        self.blocks().div_ceil(self.blocks().div_ceil(PANEL))
    }

    pub fn transposed(&self) -> Self {
        Self { filters: self.filters, depth: self.width, width: self.depth }
    }

    /// Each stretch of up to sixteen outputs, in plain order and in blocks.
    fn stretches(&self) -> impl Iterator<Item = (Range<usize>, usize)> {
        (0..self.filters * self.depth).flat_map(move |row| {
            (0..self.blocks()).map(move |block| {
                let start = row * self.width + block * LANES;
                (start..(start + LANES).min((row + 1) * self.width), block * self.block_len() + row * LANES)
            })
        })
    }

    pub fn arrange(&self, plain: &[f32]) -> Buffer {
        let mut blocks = Buffer::zeros(self.len());
        self.stretches().for_each(|(range, at)| blocks[at..][..range.len()].copy_from_slice(&plain[range]));
        blocks
    }

    pub fn restore(&self, blocks: &[f32], plain: &mut [f32]) {
        self.stretches().for_each(|(range, at)| plain[range.clone()].copy_from_slice(&blocks[at..][..range.len()]));
    }

    /// Fills `to` with blocks of the transposed filters, from `first_block` on. The filters' order is reversed, as a
    /// backward pass meets them, and only the `used` ones are written.
    pub fn transpose(&self, isa: Isa, used: &[usize], from: &[f32], first_block: usize, to: &mut [f32]) {
        let (from, to) = (from.as_chunks::<LANES>().0, to.as_chunks_mut::<LANES>().0);
        vectorised!(isa, V => {
            for &filter in used {
                for block in 0..self.blocks() {
                    let outputs = block * LANES..self.width.min((block + 1) * LANES);
                    let rows = &from[(block * self.filters + filter) * self.depth..][..self.depth];
                    for (rows, to) in rows.chunks(LANES).skip(first_block).zip(to.chunks_mut(self.filters * self.width)) {
                        transpose_square::<V>(rows, &mut to[(self.filters - 1 - filter) * self.width..][outputs.clone()]);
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
    let (mut padded, mut transposed) = ([[0.0; LANES]; LANES], [[0.0; LANES]; LANES]);
    padded[..from.len()].copy_from_slice(from);
    V::transpose(&padded, &mut transposed);
    to.copy_from_slice(&transposed[..to.len()]);
}

/// Filters that are weighted sums of other filters.
pub struct Mixing {
    /// For each new filter, its old filters and their weights.
    pub terms: Vec<Vec<(usize, f32)>>,
    pub sources: usize,
}

impl Mixing {
    /// The mixing that takes the new filters' gradients back to the old ones.
    pub fn transposed(&self) -> Self {
        let mut terms = vec![Vec::new(); self.sources];
        for (new, sum) in self.terms.iter().enumerate() {
            sum.iter().for_each(|&(old, weight)| terms[old].push((new, weight)));
        }
        Self { terms, sources: self.terms.len() }
    }

    pub fn apply(&self, isa: Isa, depth: usize, from: &[f32], to: &mut [f32]) {
        let len = depth * LANES;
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
