//! Sixteen floats, in as many registers as the instruction set needs.

#[cfg(target_arch = "x86_64")]
mod x86;

#[cfg(target_arch = "x86_64")]
pub use x86::{Avx2, Avx512};

use crate::{
    Precision,
    precision::{pair, unpair},
};

pub const LANES: usize = 16;

pub trait Vector: Copy {
    /// Whether there are enough registers for a tile that is several vectors wide.
    const HAS_MANY_REGISTERS: bool = false;
    /// That of [`Self::add_product`]. All other arithmetic is in f32.
    const PRECISION: Precision = Precision::F32;

    fn splat(value: f32) -> Self;
    fn load(values: &[f32; LANES]) -> Self;
    fn store(self, values: &mut [f32; LANES]);
    fn add(self, other: Self) -> Self;
    fn sub(self, other: Self) -> Self;
    fn mul(self, other: Self) -> Self;
    /// `self * factor + addend`
    fn mul_add(self, factor: Self, addend: Self) -> Self;
    /// A NaN in `other` is passed on, so that a diverged training is noticed.
    fn max(self, other: Self) -> Self;
    /// `then` in the lanes where `self < other`, and `otherwise` in the rest.
    fn if_less(self, other: Self, then: Self, otherwise: Self) -> Self;
    fn any_less(self, other: Self) -> bool;

    /// Runs `work`, which is long. It is inlined only for vectors whose instructions are not enabled everywhere.
    #[inline(always)]
    fn call<R>(work: impl FnOnce() -> R) -> R {
        work()
    }

    /// Adds the product of two words to each lane. In bf16, that is the sum of two products.
    #[inline(always)]
    fn add_product(self, left: Self, right: Self) -> Self {
        if Self::PRECISION == Precision::F32 {
            return left.mul_add(right, self);
        }
        let half = |words: Self, half: usize| Self::load(&words.lanes().map(|word| unpair(word)[half]));
        Self::call(|| half(left, 0).mul_add(half(right, 0), half(left, 1).mul_add(half(right, 1), self)))
    }

    /// Rounds to bf16, and pairs each lane with the same lane of `second`.
    #[inline(never)]
    fn paired_with(self, second: Self) -> Self {
        let [first, second] = [self.lanes(), second.lanes()];
        Self::load(&std::array::from_fn(|lane| pair(first[lane], second[lane])))
    }

    /// The first or the second value of each lane's word, as f32.
    #[inline(never)]
    fn unpaired(self, half: usize) -> Self {
        Self::load(&self.lanes().map(|word| unpair(word)[half]))
    }

    /// Rounds these sixteen values and the `next` sixteen to bf16, and pairs neighbours.
    #[inline(never)]
    fn rounded(self, next: Self) -> Self {
        let values = [self.lanes(), next.lanes()];
        let values = values.as_flattened();
        Self::load(&std::array::from_fn(|word| pair(values[2 * word], values[2 * word + 1])))
    }

    /// Rounds to bf16, pairs neighbours, and writes up to eight words.
    #[inline(never)]
    fn write_rounded(self, words: &mut [f32]) {
        let len = words.len().min(LANES / 2);
        self.rounded(self).write(&mut words[..len]);
    }

    /// Asks for the cache line at `address`, which need not be valid.
    #[inline(always)]
    fn prefetch(_address: *const f32) {}

    /// Reads up to sixteen values, and fills up with zeros. An empty slice should be the end of a real one: the CPU takes
    /// hundreds of cycles to find that the address of `&[]` has no memory.
    #[inline(always)]
    fn read(values: &[f32]) -> Self {
        match values.first_chunk() {
            Some(whole) => Self::load(whole),
            None => Self::read_part(values),
        }
    }

    /// Writes up to sixteen values.
    #[inline(always)]
    fn write(self, values: &mut [f32]) {
        match values.first_chunk_mut() {
            Some(whole) => self.store(whole),
            None => self.write_part(values),
        }
    }

    /// Reads fewer than sixteen values.
    #[inline(never)]
    fn read_part(values: &[f32]) -> Self {
        let mut lanes = [0.0; LANES];
        lanes[..values.len()].copy_from_slice(values);
        Self::load(&lanes)
    }

    /// Writes fewer than sixteen values.
    #[inline(never)]
    fn write_part(self, values: &mut [f32]) {
        values.copy_from_slice(&self.lanes()[..values.len()]);
    }

    #[inline(always)]
    fn lanes(self) -> [f32; LANES] {
        let mut lanes = [0.0; LANES];
        self.store(&mut lanes);
        lanes
    }

    /// The sum of all lanes.
    #[inline(always)]
    fn total(self) -> f32 {
        let lanes = self.lanes();
        let halves: [f32; 8] = std::array::from_fn(|i| lanes[i] + lanes[i + 8]);
        let quarters: [f32; 4] = std::array::from_fn(|i| halves[i] + halves[i + 4]);
        (quarters[0] + quarters[2]) + (quarters[1] + quarters[3])
    }

    /// Asks for all these values in order, which is much faster than missing them one by one in a scattered order.
    #[inline(always)]
    fn prefetch_all(values: &[f32]) {
        values.chunks(LANES).for_each(|line| Self::prefetch(line.as_ptr()));
    }

    #[inline(always)]
    fn transpose(from: &[[f32; LANES]; LANES], to: &mut [[f32; LANES]; LANES]) {
        for (i, row) in to.iter_mut().enumerate() {
            *row = std::array::from_fn(|j| from[j][i]);
        }
    }
}

/// A plain array, for any CPU. The compiler vectorises it, with NEON on Arm.
#[derive(Clone, Copy)]
pub struct Portable<const BF16: bool = false>([f32; LANES]);

impl<const BF16: bool> Portable<BF16> {
    #[inline(always)]
    fn map_lanes(mut self, lane: impl Fn(usize, f32) -> f32) -> Self {
        for i in 0..LANES {
            self.0[i] = lane(i, self.0[i]);
        }
        self
    }
}

impl<const BF16: bool> Vector for Portable<BF16> {
    const PRECISION: Precision = if BF16 { Precision::Bf16 } else { Precision::F32 };

    #[inline(never)]
    fn call<R>(work: impl FnOnce() -> R) -> R {
        work()
    }

    #[inline(always)]
    fn splat(value: f32) -> Self {
        Self([value; LANES])
    }

    #[inline(always)]
    fn load(values: &[f32; LANES]) -> Self {
        Self(*values)
    }

    #[inline(always)]
    fn store(self, values: &mut [f32; LANES]) {
        *values = self.0;
    }

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        self.map_lanes(|i, value| value + other.0[i])
    }

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        self.map_lanes(|i, value| value - other.0[i])
    }

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        self.map_lanes(|i, value| value * other.0[i])
    }

    #[inline(always)]
    fn if_less(self, other: Self, then: Self, otherwise: Self) -> Self {
        self.map_lanes(|i, value| if value < other.0[i] { then.0[i] } else { otherwise.0[i] })
    }

    #[inline(always)]
    fn any_less(self, other: Self) -> bool {
        (0..LANES).fold(false, |any, i| any | (self.0[i] < other.0[i]))
    }

    #[inline(always)]
    fn mul_add(self, factor: Self, addend: Self) -> Self {
        // Where the instruction may be missing, `f32::mul_add` is a slow call.
        let fused = cfg!(target_arch = "aarch64");
        self.map_lanes(
            |i, value| if fused { value.mul_add(factor.0[i], addend.0[i]) } else { value * factor.0[i] + addend.0[i] },
        )
    }

    #[inline(always)]
    fn max(self, other: Self) -> Self {
        self.map_lanes(|i, value| if value > other.0[i] { value } else { other.0[i] })
    }
}
