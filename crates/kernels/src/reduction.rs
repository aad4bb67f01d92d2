//! Sums over many rows. They are split by the size of the job and never by the threads, so they round the same way.

use std::ops::Range;

use rayon::prelude::*;

use crate::{Isa, buffer::Scratch, elementwise::GRAIN};

pub(crate) const MAX_PARTS: usize = 16;

/// The `part`th of `parts` nearly equal shares of `0..count`.
pub(crate) fn share(count: usize, part: usize, parts: usize) -> Range<usize> {
    count * part / parts..count * (part + 1) / parts
}

/// Lets each of `parts` tasks add to `len` zeros of its own. The first `len` values of the result are their total.
pub(crate) fn sum_of_parts(isa: Isa, parts: usize, len: usize, add: impl Fn(usize, &mut [f32]) + Sync) -> Scratch {
    let mut sums = Scratch::new(parts * len);
    sums.par_chunks_mut(len).enumerate().for_each(|(part, sum)| {
        sum.fill(0.0);
        add(part, sum);
    });
    let (total, rest) = sums.split_at_mut(len);
    if parts > 1 {
        total.par_chunks_mut(GRAIN).enumerate().for_each(|(chunk, total)| {
            isa.run(
                #[inline(always)]
                || {
                    for part in rest.chunks(len) {
                        total.iter_mut().zip(&part[chunk * GRAIN..]).for_each(|(total, part)| *total += part);
                    }
                },
            );
        });
    }
    sums
}

/// Calls `add` with each row's number and running sums, of which there are `len`.
#[inline(always)]
pub(crate) fn sum_rows(isa: Isa, rows: usize, len: usize, add: impl Fn(usize, &mut [f32]) + Sync) -> Scratch {
    let parts = (rows * len / GRAIN).min(rows / 16).clamp(1, MAX_PARTS);
    sum_of_parts(isa, parts, len, |part, sums| {
        isa.run(
            #[inline(always)]
            || {
                for row in share(rows, part, parts) {
                    add(row, sums);
                }
            },
        );
    })
}

/// The sum of each channel over all rows.
pub fn column_sums(isa: Isa, values: &[f32], channels: usize) -> Vec<f32> {
    let sums = sum_rows(
        isa,
        values.len() / channels,
        channels,
        #[inline(always)]
        |row, sums| crate::elementwise::add_row(sums, &values[row * channels..]),
    );
    sums[..channels].to_vec()
}
