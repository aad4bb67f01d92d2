//! How much arithmetic a piece of work is, and the fastest that the CPU can do it.

use std::{hint::black_box, iter::Sum, ops::Add};

use crate::{
    Arithmetic, Precision,
    isa::in_precision,
    vector::{LANES, Vector},
};

/// Multiplications that are added to a sum, in each precision. Those that only fill up a vector or a tile do not count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct MultiplyAdds {
    pub f32: u64,
    pub bf16: u64,
}

impl MultiplyAdds {
    pub fn new(precision: Precision, count: usize) -> Self {
        match precision {
            Precision::F32 => Self { f32: count as u64, bf16: 0 },
            Precision::Bf16 => Self { f32: 0, bf16: count as u64 },
        }
    }
}

impl Add for MultiplyAdds {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self { f32: self.f32 + other.f32, bf16: self.bf16 + other.bf16 }
    }
}

impl Sum for MultiplyAdds {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), Add::add)
    }
}

/// Does nothing but multiply-adds in registers, on this thread. Returns how many it did.
pub fn multiply_add_loop(arithmetic: Arithmetic, turns: u64) -> u64 {
    let words = in_precision!(arithmetic, V => {
        if V::HAS_MANY_REGISTERS { independent_sums::<V, 24>(turns) } else { independent_sums::<V, 6>(turns) }
    });
    if arithmetic.precision == Precision::Bf16 { 2 * words } else { words }
}

/// There are as many sums as in a product's tile, so that no instruction waits for the one before it.
#[inline(always)]
fn independent_sums<V: Vector, const SUMS: usize>(turns: u64) -> u64 {
    let factor = V::splat(black_box(1e-3));
    let mut sums = [factor; SUMS];
    for sum in &mut sums {
        // The compiler would merge sums that it knows to be equal.
        *sum = V::splat(black_box(1.0));
    }
    for _ in 0..turns {
        for sum in &mut sums {
            *sum = sum.add_product(factor, factor);
        }
    }
    for sum in sums {
        black_box(sum);
    }
    turns * (SUMS * LANES) as u64
}
