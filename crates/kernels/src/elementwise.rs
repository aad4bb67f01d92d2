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

/// ln(1 + x) from x = 0 up, without the call and the branches that would keep a loop scalar.
#[inline(always)]
pub fn log1p(x: f32) -> f32 {
    // 1 + x is 2ⁿ·m with m from √½ to √2, and ln m is the odd series of (m − 1) / (m + 1).
    let sum = 1.0 + x;
    let power = (sum.to_bits() as i32).wrapping_sub(std::f32::consts::FRAC_1_SQRT_2.to_bits() as i32) >> 23;
    let m = f32::from_bits(sum.to_bits().wrapping_sub((power << 23) as u32));
    let s = (m - 1.0) / (m + 1.0);
    let square = s * s;
    let series = s * (2.0 + square * (2.0 / 3.0 + square * (2.0 / 5.0 + square * (2.0 / 7.0 + square * (2.0 / 9.0)))));
    // What the sum has rounded away. It also keeps what is not finite so.
    power as f32 * std::f32::consts::LN_2 + (series + (x - (sum - 1.0)) / sum)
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
