//! Operations on each value by itself. The compiler vectorises them for the instruction set.

use rayon::prelude::*;

use crate::InstructionSet;

/// Fewer values than this are not worth handing to another thread.
pub(crate) const MIN_CHUNK_LEN: usize = 1 << 14;

/// Calls `work`, in parallel, with the index of each row of `values` and the row itself. `work` must be
/// `#[inline(always)]`, or it would not be compiled for the instruction set.
#[inline(always)]
pub fn for_rows(isa: InstructionSet, values: &mut [f32], width: usize, work: impl Fn(usize, &mut [f32]) + Sync) {
    let rows = MIN_CHUNK_LEN.div_ceil(width);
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

/// ln(1 + x) for x ≥ 0. It has no library call and no branch, which would keep a loop from being vectorised.
#[inline(always)]
pub fn log1p(x: f32) -> f32 {
    // 1 + x is 2ⁿ·m with m from √½ to √2, and ln m is the odd series of (m − 1) / (m + 1).
    let sum = 1.0 + x;
    let power = (sum.to_bits() as i32).wrapping_sub(std::f32::consts::FRAC_1_SQRT_2.to_bits() as i32) >> 23;
    let m = f32::from_bits(sum.to_bits().wrapping_sub((power << 23) as u32));
    let s = (m - 1.0) / (m + 1.0);
    let square = s * s;
    let series = s * (2.0 + square * (2.0 / 3.0 + square * (2.0 / 5.0 + square * (2.0 / 7.0 + square * (2.0 / 9.0)))));
    // The last term restores what 1 + x rounded away. It also keeps an infinite or NaN input from turning finite.
    power as f32 * std::f32::consts::LN_2 + (series + (x - (sum - 1.0)) / sum)
}

/// Replaces each value by `function` of itself and of the values at the same place in `others`.
#[inline(always)]
pub fn map<const N: usize>(
    isa: InstructionSet,
    values: &mut [f32],
    others: [&[f32]; N],
    function: impl Fn(f32, [f32; N]) -> f32 + Sync + Copy,
) {
    for_rows(
        isa,
        values,
        MIN_CHUNK_LEN,
        #[inline(always)]
        |chunk, values| {
            let len = values.len();
            // A copy keeps what the function captures in registers.
            let local_function = function;
            let others: [&[f32]; N] = std::array::from_fn(|n| &others[n][chunk * MIN_CHUNK_LEN..][..len]);
            for (i, value) in values.iter_mut().enumerate() {
                // SAFETY: each slice was cut to `len` above. A check here would keep the loop scalar.
                let inputs = std::array::from_fn(|n| unsafe { *others[n].get_unchecked(i) });
                *value = local_function(*value, inputs);
            }
        },
    );
}

#[inline(always)]
pub(crate) fn add_row(sums: &mut [f32], values: &[f32]) {
    sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += value);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn log1p_is_right_to_rounding_and_hides_no_overflow() {
        for x in (-3000..3000).map(|step| (step as f32 / 37.0).exp()).chain([0.0]) {
            assert!((log1p(x) - x.ln_1p()).abs() <= 4e-7 * x.ln_1p(), "{x}");
        }
        assert!(!log1p(f32::INFINITY).is_finite() && log1p(f32::NAN).is_nan());
    }
}
