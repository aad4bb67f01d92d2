//! How filters lie in memory: `[block of 16 outputs, filter, input, output in the block]`, padded with zeros.
//!
//! A filter is one matrix of input channels by output channels. Weights are kept in this order during training, so the
//! forward pass and the optimiser stream through them without repacking.

use std::ops::Range;

use rayon::prelude::*;

use crate::{
    AlignedBuffer, Arithmetic, InstructionSet, Precision,
    buffer::Scratch,
    elementwise::MIN_CHUNK_LEN,
    isa::{in_bf16, in_precision, vectorised},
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

    /// The layout that a product reads, whose inputs are words.
    pub fn in_words(&self, precision: Precision) -> Self {
        Self { input_channels: precision.words(self.input_channels), ..*self }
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
}

/// Filters, on their way into the form that a product reads.
#[derive(Clone, Copy)]
pub struct Filters<'a> {
    pub layout: FilterLayout,
    /// In bf16, they are as [`Self::round`] leaves them.
    pub precision: Precision,
    pub values: &'a [f32],
    /// Only these filters are read and written.
    pub used: &'a [usize],
}

impl Filters<'_> {
    /// A vector for each word of inputs. It is empty beyond the last block.
    #[inline(always)]
    fn rows(&self, block: usize, filter: usize) -> &[[f32; LANES]] {
        let FilterLayout { filters, input_channels, .. } = self.layout.in_words(self.precision);
        let start = (block * filters + filter) * input_channels;
        self.values.as_chunks().0.get(start..start + input_channels).unwrap_or_default()
    }

    /// An input's weights among the [`Self::rows`], in f32. They are zero beyond the last block.
    #[inline(always)]
    fn of_input<V: Vector>(&self, rows: &[[f32; LANES]], input: usize) -> V {
        match self.precision {
            Precision::F32 => V::load(rows.get(input).unwrap_or(&[0.0; LANES])),
            Precision::Bf16 => V::load(rows.get(input / 2).unwrap_or(&[0.0; LANES])).unpaired(input % 2),
        }
    }

    /// Makes all blocks in bf16, on all threads.
    pub fn round_all(&self, isa: InstructionSet, to: &mut AlignedBuffer) {
        let layout = self.layout.in_words(Precision::Bf16);
        to.resize(layout.len());
        let blocks = to.par_chunks_mut(layout.block_len()).with_min_len(MIN_CHUNK_LEN / layout.block_len());
        blocks.enumerate().for_each(|(block, to)| self.round(isa, block, to));
    }

    /// Fills `to` with the blocks from `first_block` on in bf16, with neighbouring inputs paired. They must be in f32.
    pub fn round(&self, isa: InstructionSet, first_block: usize, to: &mut [f32]) {
        let words = self.layout.input_channels.div_ceil(2);
        in_bf16!(isa, V => {
            for (block, to) in to.as_chunks_mut::<LANES>().0.chunks_mut(self.layout.filters * words).enumerate() {
                for &filter in self.used {
                    for (to, rows) in to[filter * words..].iter_mut().zip(self.rows(first_block + block, filter).chunks(2)) {
                        let second = V::load(rows.get(1).unwrap_or(&[0.0; LANES]));
                        V::load(&rows[0]).paired_with(second).store(to);
                    }
                }
            }
        });
    }

    /// Fills `to` with blocks of the transposed filters, from `first_block` on and in words. The filters' order is
    /// reversed, as a backward pass meets them. Filters in bf16 can only give bf16.
    pub fn transpose(&self, arithmetic: Arithmetic, first_block: usize, to: &mut [f32]) {
        let FilterLayout { filters, input_channels, output_channels } = self.layout;
        let to = to.as_chunks_mut::<LANES>().0;
        let stored = |inputs: usize| self.precision.words(inputs);
        in_precision!(arithmetic, V => {
            let words = V::PRECISION.words(output_channels);
            // A square of words comes from one block in f32, and from two in bf16.
            let square_blocks = LANES / V::PRECISION.words(LANES);
            let mut rounded = [[0.0; LANES]; LANES];
            for &filter in self.used {
                for square in 0..words.div_ceil(LANES) {
                    let rows = self.rows(square * square_blocks, filter);
                    let next_rows = self.rows(square * square_blocks + 1, filter);
                    let start = (filters - 1 - filter) * words + square * LANES;
                    let len = LANES.min(words - square * LANES);
                    for (block, to) in to.chunks_mut(filters * words).enumerate() {
                        let inputs = (first_block + block) * LANES..input_channels.min((first_block + block + 1) * LANES);
                        // The blocks lie far apart, so the CPU cannot guess what the next square will read.
                        for ahead in square_blocks..2 * square_blocks {
                            let ahead = ahead * filters * stored(input_channels) + stored(inputs.start);
                            let ahead = rows.as_ptr().wrapping_add(ahead);
                            (0..stored(LANES)).for_each(|row| V::prefetch(ahead.wrapping_add(row).cast()));
                        }
                        let from = if V::PRECISION == Precision::F32 {
                            &rows[inputs]
                        } else {
                            for (input, rounded) in inputs.clone().zip(&mut rounded) {
                                self.of_input::<V>(rows, input).rounded(self.of_input(next_rows, input)).store(rounded);
                            }
                            &rounded[..inputs.len()]
                        };
                        transpose_square::<V>(from, &mut to[start..][..len]);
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
    /// Makes the new filters, which are `like` these but for their values.
    pub fn derive(&self, isa: InstructionSet, like: Filters, from: &[f32], to: &mut AlignedBuffer) {
        if like.precision == Precision::F32 {
            to.resize(like.layout.len());
            return self.apply(isa, like.layout.input_channels, from, to);
        }
        let mut values = Scratch::new(like.layout.len());
        self.apply(isa, like.layout.input_channels, from, &mut values);
        Filters { precision: Precision::F32, values: &values, ..like }.round_all(isa, to);
    }

    /// The mixing that takes the new filters' gradients back to the old ones.
    pub fn transposed(&self) -> Self {
        let mut terms = vec![Vec::new(); self.sources];
        for (new, sum) in self.terms.iter().enumerate() {
            sum.iter().for_each(|&(old, weight)| terms[old].push((new, weight)));
        }
        Self { terms, sources: self.terms.len() }
    }

    pub fn apply(&self, isa: InstructionSet, input_channels: usize, from: &[f32], to: &mut [f32]) {
        /// So many vectors are summed side by side, in registers.
        const AT_ONCE: usize = 4;
        let from = from.as_chunks::<LANES>().0;
        let filters = to.as_chunks_mut::<LANES>().0.par_chunks_mut(input_channels).enumerate();
        filters.with_min_len(MIN_CHUNK_LEN / (input_channels * LANES)).for_each(|(number, to)| {
            let block = &from[number / self.terms.len() * self.sources * input_channels..];
            let terms = &self.terms[number % self.terms.len()];
            vectorised!(isa, V => {
                let (whole, rest) = to.as_chunks_mut::<AT_ONCE>();
                let first_of_rest = whole.len() * AT_ONCE;
                for (part, to) in whole.iter_mut().enumerate() {
                    mix::<V, AT_ONCE>(terms, &block[part * AT_ONCE..], input_channels, to);
                }
                for (input, to) in rest.iter_mut().enumerate() {
                    mix::<V, 1>(terms, &block[first_of_rest + input..], input_channels, std::array::from_mut(to));
                }
            });
        });
    }
}

/// Sums the first `N` inputs' vectors over filters that have `inputs` vectors each.
#[inline(always)]
fn mix<V: Vector, const N: usize>(
    terms: &[(usize, f32)],
    from: &[[f32; LANES]],
    inputs: usize,
    to: &mut [[f32; LANES]; N],
) {
    let mut sums = [V::splat(0.0); N];
    for &(old, weight) in terms {
        for (sum, from) in sums.iter_mut().zip(&from[old * inputs..][..N]) {
            *sum = V::splat(weight).mul_add(V::load(from), *sum);
        }
    }
    for (sum, to) in sums.into_iter().zip(to) {
        sum.store(to);
    }
}
