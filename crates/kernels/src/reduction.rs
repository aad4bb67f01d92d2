//! Sums over many rows. The size of the job decides how they are split, so they round the same way for any number of
//! threads.

use std::ops::Range;

use rayon::prelude::*;

use crate::{
    InstructionSet,
    buffer::Scratch,
    elementwise::{MIN_CHUNK_LEN, add_row},
};

/// The most partial sums that a sum is split into.
pub(crate) const MAX_PARTS: usize = 16;

/// The `part`th of `parts` nearly equal shares of `0..count`.
pub(crate) fn part_range(count: usize, part: usize, parts: usize) -> Range<usize> {
    count * part / parts..count * (part + 1) / parts
}

/// Calls `add` for each part, in parallel, with `len` zeros of its own to add to. The first `len` values of the result
/// are the totals over all parts.
pub(crate) fn sum_of_parts(
    isa: InstructionSet,
    parts: usize,
    len: usize,
    add: impl Fn(usize, &mut [f32]) + Sync,
) -> Scratch {
    let mut sums = Scratch::new(parts * len);
    sums.par_chunks_mut(len).enumerate().for_each(|(part, sum)| {
        sum.fill(0.0);
        add(part, sum);
    });
    let (total, rest) = sums.split_at_mut(len);
    if parts > 1 {
        total.par_chunks_mut(MIN_CHUNK_LEN).enumerate().for_each(|(chunk, total)| {
            isa.run(
                #[inline(always)]
                || {
                    for part in rest.chunks(len) {
                        total.iter_mut().zip(&part[chunk * MIN_CHUNK_LEN..]).for_each(|(total, part)| *total += part);
                    }
                },
            );
        });
    }
    sums
}

/// Several rows side by side. A loop over so many values fills whole vectors, however few the channels are.
#[derive(Clone, Copy)]
pub(crate) struct WideRows {
    channels: usize,
    /// The values in each, but the last, which may have fewer.
    pub len: usize,
}

impl WideRows {
    /// For this many `values` in all.
    pub fn new(channels: usize, values: usize) -> Self {
        /// The compiler's loops take this many values in a turn.
        const TURN: usize = 64;
        let fills_turns = |rows: &usize| rows * channels >= 4 * TURN && (rows * channels).is_multiple_of(TURN);
        let rows = if channels >= 4 * TURN { 1 } else { (1..).find(fills_turns).unwrap_or(1) };
        Self { channels, len: channels * rows.min(values / channels).max(1) }
    }

    /// Repeats a value for each channel through a wide row.
    pub fn repeat(self, per_channel: &[f32]) -> Vec<f32> {
        per_channel.repeat(self.len / self.channels)
    }

    /// Calls `add` with the range of each wide row among so many `values`, and with `N` wide rows of running sums.
    /// Returns the totals, with axes `[sum, channel]`.
    #[inline(always)]
    pub fn sum<const N: usize>(
        self,
        isa: InstructionSet,
        values: usize,
        add: impl Fn(Range<usize>, [&mut [f32]; N]) + Sync,
    ) -> Vec<f32> {
        let len = self.len;
        let rows = values.div_ceil(len);
        let parts = (N * values / MIN_CHUNK_LEN).min(rows / 16).clamp(1, MAX_PARTS);
        let sums = sum_of_parts(isa, parts, N * len, |part, sums| {
            isa.run(
                #[inline(always)]
                || {
                    for row in part_range(rows, part, parts) {
                        let range = row * len..values.min((row + 1) * len);
                        let mut rest = &mut *sums;
                        let next =
                            |_| rest.split_off_mut(..len).map(|sums| &mut sums[..range.len()]).unwrap_or_default();
                        add(range.clone(), std::array::from_fn(next));
                    }
                },
            );
        });
        sums[..N * len].chunks(len).flat_map(|sums| self.fold(sums)).collect()
    }

    /// Adds up whole rows, channel by channel.
    fn fold(self, rows: &[f32]) -> Vec<f32> {
        let mut totals = vec![0.0; self.channels];
        rows.chunks(self.channels).for_each(|row| add_row(&mut totals, row));
        totals
    }
}

/// The sum of each channel over all rows.
pub fn column_sums(isa: InstructionSet, values: &[f32], channels: usize) -> Vec<f32> {
    WideRows::new(channels, values.len()).sum(
        isa,
        values.len(),
        #[inline(always)]
        |range, [sums]| add_row(sums, &values[range]),
    )
}

/// Takes a gradient back through a ReLU with this `output`, and multiplies it by `factor`. Gives the result's
/// [`column_sums`], which cost nothing while it is in a register.
pub fn gate_and_sum(
    isa: InstructionSet,
    output: &[f32],
    factor: f32,
    gradient: &mut [f32],
    channels: usize,
) -> Vec<f32> {
    let wide = WideRows::new(channels, gradient.len());
    let part_len = gradient.len().div_ceil(MAX_PARTS).max(MIN_CHUNK_LEN).next_multiple_of(wide.len);
    let mut sums = vec![0.0; gradient.len().div_ceil(part_len) * wide.len];
    let parts = gradient.par_chunks_mut(part_len).zip(output.par_chunks(part_len));
    parts.zip(sums.par_chunks_mut(wide.len)).for_each(|((gradient, output), sums)| {
        isa.run(
            #[inline(always)]
            move || {
                for (gradient, output) in gradient.chunks_mut(wide.len).zip(output.chunks(wide.len)) {
                    for ((dy, &y), sum) in gradient.iter_mut().zip(output).zip(&mut *sums) {
                        *dy = if y > 0.0 { factor * *dy } else { 0.0 };
                        *sum += *dy;
                    }
                }
            },
        );
    });
    wide.fold(&sums)
}
