//! AVX-512 and AVX2. Only the macros of `isa` name these types, and only on a CPU that has their instructions.

use std::{arch::x86_64::*, mem::transmute};

use super::{LANES, Vector};
use crate::Precision;

/// Wraps intrinsics whose one requirement is the instruction set.
macro_rules! intrinsics {
    ($intrinsics:expr) => {
        // SAFETY: only the macros of `isa` name these types, and only on a CPU that has their instructions.
        unsafe { $intrinsics }
    };
}

#[derive(Clone, Copy)]
pub struct Avx512<const BF16: bool = false>(__m512);

impl<const BF16: bool> Vector for Avx512<BF16> {
    const HAS_MANY_REGISTERS: bool = true;
    const PRECISION: Precision = if BF16 { Precision::Bf16 } else { Precision::F32 };

    #[inline(always)]
    fn add_product(self, left: Self, right: Self) -> Self {
        if !BF16 {
            return left.mul_add(right, self);
        }
        // SAFETY: with `BF16` the CPU has the instruction, and any bits are valid in either type of register.
        Self(unsafe {
            _mm512_dpbf16_ps(self.0, transmute::<__m512, __m512bh>(left.0), transmute::<__m512, __m512bh>(right.0))
        })
    }

    #[inline(always)]
    fn paired_with(self, second: Self) -> Self {
        const ORDER: [u16; 2 * LANES] = [
            0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14,
            30, 15, 31,
        ];
        let halves = self.rounded(second).0;
        // SAFETY: `rounded` has checked for `BF16`, whose CPU has the instruction. The array fills a register.
        Self(unsafe {
            let order = transmute::<[u16; 2 * LANES], __m512i>(ORDER);
            _mm512_castsi512_ps(_mm512_permutexvar_epi16(order, _mm512_castps_si512(halves)))
        })
    }

    #[inline(always)]
    fn unpaired(self, half: usize) -> Self {
        Self(intrinsics!({
            let words = _mm512_castps_si512(self.0);
            let upper = _mm512_and_si512(words, _mm512_set1_epi32(-1 << 16));
            _mm512_castsi512_ps(if half == 0 { _mm512_slli_epi32::<16>(words) } else { upper })
        }))
    }

    #[inline(always)]
    fn rounded(self, next: Self) -> Self {
        assert!(BF16);
        // SAFETY: with `BF16` the CPU has the instruction, and any bits are valid in either type of register.
        Self(unsafe { transmute::<__m512bh, __m512>(_mm512_cvtne2ps_pbh(next.0, self.0)) })
    }

    #[inline(always)]
    fn write_rounded(self, words: &mut [f32]) {
        assert!(BF16);
        // SAFETY: as in `rounded`, and the mask covers no more lanes than the slice has.
        unsafe {
            let rounded = transmute::<__m256bh, __m256>(_mm512_cvtneps_pbh(self.0));
            _mm256_mask_storeu_ps(words.as_mut_ptr(), first_lanes(words.len()) as __mmask8, rounded);
        }
    }

    #[inline(always)]
    fn splat(value: f32) -> Self {
        Self(intrinsics!(_mm512_set1_ps(value)))
    }

    #[inline(always)]
    fn load(values: &[f32; LANES]) -> Self {
        // SAFETY: the array holds sixteen values.
        Self(unsafe { _mm512_loadu_ps(values.as_ptr()) })
    }

    #[inline(always)]
    fn store(self, values: &mut [f32; LANES]) {
        // SAFETY: the array holds sixteen values.
        unsafe { _mm512_storeu_ps(values.as_mut_ptr(), self.0) }
    }

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self(intrinsics!(_mm512_add_ps(self.0, other.0)))
    }

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self(intrinsics!(_mm512_sub_ps(self.0, other.0)))
    }

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        Self(intrinsics!(_mm512_mul_ps(self.0, other.0)))
    }

    #[inline(always)]
    fn if_less(self, other: Self, then: Self, otherwise: Self) -> Self {
        Self(intrinsics!(_mm512_mask_blend_ps(_mm512_cmplt_ps_mask(self.0, other.0), otherwise.0, then.0)))
    }

    #[inline(always)]
    fn any_less(self, other: Self) -> bool {
        intrinsics!(_mm512_cmplt_ps_mask(self.0, other.0)) != 0
    }

    #[inline(always)]
    fn mul_add(self, factor: Self, addend: Self) -> Self {
        Self(intrinsics!(_mm512_fmadd_ps(self.0, factor.0, addend.0)))
    }

    #[inline(always)]
    fn max(self, other: Self) -> Self {
        Self(intrinsics!(_mm512_max_ps(self.0, other.0)))
    }

    #[inline(always)]
    fn prefetch(address: *const f32) {
        intrinsics!(_mm_prefetch::<_MM_HINT_T1>(address.cast()));
    }

    #[inline(always)]
    fn read(values: &[f32]) -> Self {
        // SAFETY: the mask covers no more lanes than the slice has.
        Self(unsafe { _mm512_maskz_loadu_ps(first_lanes(values.len()), values.as_ptr()) })
    }

    #[inline(always)]
    fn write(self, values: &mut [f32]) {
        // SAFETY: the mask covers no more lanes than the slice has.
        unsafe { _mm512_mask_storeu_ps(values.as_mut_ptr(), first_lanes(values.len()), self.0) }
    }

    /// Four perfect shuffles of the rows transpose them.
    #[inline(always)]
    fn transpose(from: &[[f32; LANES]; LANES], to: &mut [[f32; LANES]; LANES]) {
        let low = intrinsics!(_mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23));
        let high = intrinsics!(_mm512_add_epi32(low, _mm512_set1_epi32(8)));
        let mut rows = [Self::splat(0.0); LANES];
        for i in 0..LANES {
            rows[i] = Self::load(&from[i]);
        }
        for _ in 0..4 {
            let before = rows;
            for i in 0..LANES / 2 {
                rows[2 * i].0 = intrinsics!(_mm512_permutex2var_ps(before[i].0, low, before[i + 8].0));
                rows[2 * i + 1].0 = intrinsics!(_mm512_permutex2var_ps(before[i].0, high, before[i + 8].0));
            }
        }
        for i in 0..LANES {
            rows[i].store(&mut to[i]);
        }
    }
}

/// The mask that selects the first `count` lanes.
#[inline(always)]
fn first_lanes(count: usize) -> __mmask16 {
    ((1_u32 << count.min(LANES)) - 1) as __mmask16
}

/// The lower and the upper eight lanes.
#[derive(Clone, Copy)]
pub struct Avx2(__m256, __m256);

impl Avx2 {
    #[inline(always)]
    fn less(self, other: Self) -> Self {
        intrinsics!(Self(_mm256_cmp_ps::<_CMP_LT_OQ>(self.0, other.0), _mm256_cmp_ps::<_CMP_LT_OQ>(self.1, other.1)))
    }

    #[inline(always)]
    fn first_lanes(count: usize) -> (__m256i, __m256i) {
        let count = intrinsics!(_mm256_set1_epi32(count.min(LANES) as i32));
        intrinsics!((
            _mm256_cmpgt_epi32(count, _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7)),
            _mm256_cmpgt_epi32(count, _mm256_setr_epi32(8, 9, 10, 11, 12, 13, 14, 15)),
        ))
    }
}

impl Vector for Avx2 {
    #[inline(always)]
    fn splat(value: f32) -> Self {
        let half = intrinsics!(_mm256_set1_ps(value));
        Self(half, half)
    }

    #[inline(always)]
    fn load(values: &[f32; LANES]) -> Self {
        // SAFETY: the array holds sixteen values.
        unsafe { Self(_mm256_loadu_ps(values.as_ptr()), _mm256_loadu_ps(values.as_ptr().add(8))) }
    }

    #[inline(always)]
    fn store(self, values: &mut [f32; LANES]) {
        // SAFETY: the array holds sixteen values.
        unsafe {
            _mm256_storeu_ps(values.as_mut_ptr(), self.0);
            _mm256_storeu_ps(values.as_mut_ptr().add(8), self.1);
        }
    }

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        intrinsics!(Self(_mm256_add_ps(self.0, other.0), _mm256_add_ps(self.1, other.1)))
    }

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        intrinsics!(Self(_mm256_sub_ps(self.0, other.0), _mm256_sub_ps(self.1, other.1)))
    }

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        intrinsics!(Self(_mm256_mul_ps(self.0, other.0), _mm256_mul_ps(self.1, other.1)))
    }

    #[inline(always)]
    fn if_less(self, other: Self, then: Self, otherwise: Self) -> Self {
        let Self(low, high) = self.less(other);
        intrinsics!(Self(_mm256_blendv_ps(otherwise.0, then.0, low), _mm256_blendv_ps(otherwise.1, then.1, high)))
    }

    #[inline(always)]
    fn any_less(self, other: Self) -> bool {
        let Self(low, high) = self.less(other);
        intrinsics!(_mm256_movemask_ps(_mm256_or_ps(low, high))) != 0
    }

    #[inline(always)]
    fn mul_add(self, factor: Self, addend: Self) -> Self {
        intrinsics!(Self(_mm256_fmadd_ps(self.0, factor.0, addend.0), _mm256_fmadd_ps(self.1, factor.1, addend.1)))
    }

    #[inline(always)]
    fn max(self, other: Self) -> Self {
        intrinsics!(Self(_mm256_max_ps(self.0, other.0), _mm256_max_ps(self.1, other.1)))
    }

    #[inline(always)]
    fn prefetch(address: *const f32) {
        intrinsics!(_mm_prefetch::<_MM_HINT_T1>(address.cast()));
    }

    #[inline(always)]
    fn read_part(values: &[f32]) -> Self {
        let start = values.as_ptr();
        let (low, high) = Self::first_lanes(values.len());
        // SAFETY: the masks cover no more lanes than the slice has.
        unsafe { Self(_mm256_maskload_ps(start, low), _mm256_maskload_ps(start.wrapping_add(8), high)) }
    }

    #[inline(always)]
    fn write_part(self, values: &mut [f32]) {
        let start = values.as_mut_ptr();
        let (low, high) = Self::first_lanes(values.len());
        // SAFETY: the masks cover no more lanes than the slice has.
        unsafe {
            _mm256_maskstore_ps(start, low, self.0);
            _mm256_maskstore_ps(start.wrapping_add(8), high, self.1);
        }
    }

    /// Two squares of 4 × 4 at a time, one in each half of a register.
    #[inline(always)]
    fn transpose(from: &[[f32; LANES]; LANES], to: &mut [[f32; LANES]; LANES]) {
        for (row, column) in [(0, 0), (0, 4), (0, 8), (0, 12), (8, 0), (8, 4), (8, 8), (8, 12)] {
            let mut rows = [Self::splat(0.0).0; 4];
            for i in 0..4 {
                // SAFETY: each slice holds at least four values.
                rows[i] = unsafe {
                    _mm256_loadu2_m128(from[row + i + 4][column..].as_ptr(), from[row + i][column..].as_ptr())
                };
            }
            for _ in 0..2 {
                let [a, b, c, d] = rows;
                rows = intrinsics!([
                    _mm256_unpacklo_ps(a, c),
                    _mm256_unpackhi_ps(a, c),
                    _mm256_unpacklo_ps(b, d),
                    _mm256_unpackhi_ps(b, d),
                ]);
            }
            for i in 0..4 {
                // SAFETY: the slice holds at least eight values.
                unsafe { _mm256_storeu_ps(to[column + i][row..].as_mut_ptr(), rows[i]) }
            }
        }
    }
}
