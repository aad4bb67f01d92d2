//! Operations on each value by itself. The compiler vectorises them for the instruction set.

use rayon::prelude::*;

use crate::Isa;

/// Fewer values than this are not worth a task of their own.
pub(crate) const GRAIN: usize = 1 << 14;

/// Calls `work` with the number of each row of `values` and the row itself. It must be `#[inline(always)]`.
#[inline(always)]
pub fn for_rows(isa: Isa, values: &mut [f32], width: usize, work: impl Fn(usize, &mut [f32]) + Sync) {
    let rows = GRAIN.div_ceil(width);
    values.par_chunks_mut(rows * width).enumerate().for_each(|(chunk, values)| {
        isa.run(
            #[inline(always)]
            || {
                for (row, values) in values.chunks_mut(width).enumerate() {
                    work(chunk * rows + row, values);
                }
            },
        );
    });
}

/// Replaces each value by `function` of itself and of the values at the same place in `others`.
#[inline(always)]
pub fn map<const N: usize>(
    isa: Isa,
    values: &mut [f32],
    others: [&[f32]; N],
    function: impl Fn(f32, [f32; N]) -> f32 + Sync + Copy,
) {
    for_rows(
        isa,
        values,
        GRAIN,
        #[inline(always)]
        |chunk, values| {
            let (len, function) = (values.len(), function);
            let others: [&[f32]; N] = std::array::from_fn(|n| &others[n][chunk * GRAIN..][..len]);
            for (i, value) in values.iter_mut().enumerate() {
                // SAFETY: each slice was cut to `len` above. A check here would keep the loop scalar.
                *value = function(*value, std::array::from_fn(|n| unsafe { *others[n].get_unchecked(i) }));
            }
        },
    );
}

#[inline(always)]
pub(crate) fn add_row(sums: &mut [f32], values: &[f32]) {
    sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += value);
}
