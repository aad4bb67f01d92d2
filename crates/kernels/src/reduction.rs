//! Sums over many rows. The size of the job decides how they are split, so they round the same way for any number of
//! threads.

use std::ops::Range;

use rayon::prelude::*;

use crate::{InstructionSet, buffer::Scratch, elementwise::MIN_CHUNK_LEN};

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

/// Calls `add` with each row's index and with `len` running sums. The first `len` values of the result are the totals.
#[inline(always)]
pub(crate) fn sum_rows(
    isa: InstructionSet,
    rows: usize,
    len: usize,
    add: impl Fn(usize, &mut [f32]) + Sync,
) -> Scratch {
    let parts = (rows * len / MIN_CHUNK_LEN).min(rows / 16).clamp(1, MAX_PARTS);
    sum_of_parts(isa, parts, len, |part, sums| {
        isa.run(
            #[inline(always)]
            || {
                for row in part_range(rows, part, parts) {
                    add(row, sums);
                }
            },
        );
    })
}

/// The sum of each channel over all rows.
pub fn column_sums(isa: InstructionSet, values: &[f32], channels: usize) -> Vec<f32> {
    let sums = sum_rows(
        isa,
        values.len() / channels,
        channels,
        #[inline(always)]
        |row, sums| crate::elementwise::add_row(sums, &values[row * channels..]),
    );
    sums[..channels].to_vec()
}
