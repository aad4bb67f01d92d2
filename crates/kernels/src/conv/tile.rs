//! The innermost loop of every matrix product: a tile of sums that stays in registers.

use crate::vector::{LANES, Vector};

/// The running sums of `ROWS` pixels, each with `BLOCKS` vectors of output channels.
pub struct Tile<V, const ROWS: usize, const BLOCKS: usize>([[V; BLOCKS]; ROWS]);

impl<V: Vector, const ROWS: usize, const BLOCKS: usize> Tile<V, ROWS, BLOCKS> {
    #[inline(always)]
    pub fn zeros() -> Self {
        Self([[V::splat(0.0); BLOCKS]; ROWS])
    }

    /// Visits each sum with its row and block. It is unrolled, since a loop would move the sums from registers to
    /// memory.
    #[inline(always)]
    pub fn each(&mut self, mut visit: impl FnMut(usize, usize, &mut V)) {
        macro_rules! all {
            ($($row:literal)*) => { $(all!($row: 0 1 2 3);)* };
            ($row:literal: $($block:literal)*) => { $(
                if let Some(sum) = self.0.get_mut($row).and_then(|row| row.get_mut($block)) {
                    visit($row, $block, sum);
                }
            )* };
        }
        all!(0 1 2 3 4 5 6 7);
    }

    /// Adds the outer product of the scalars at `rows[i] + offset` and the vectors at `vectors + j * block_len`.
    ///
    /// # Safety
    /// Each of those scalars, and all sixteen floats of each of those vectors, must be readable.
    #[inline(always)]
    pub unsafe fn add(&mut self, rows: &[*const f32; ROWS], offset: usize, vectors: *const f32, block_len: usize) {
        let mut loaded = [V::splat(0.0); BLOCKS];
        for (block, vector) in loaded.iter_mut().enumerate() {
            // SAFETY: the caller promises that this vector is readable.
            *vector = V::load(unsafe { &*vectors.add(block * block_len).cast::<[f32; LANES]>() });
        }
        for (sums, row) in self.0.iter_mut().zip(rows) {
            // SAFETY: the caller promises that this scalar is readable.
            let scalar = V::splat(unsafe { *row.add(offset) });
            for (sum, &vector) in sums.iter_mut().zip(&loaded) {
                *sum = sum.add_product(scalar, vector);
            }
        }
    }
}

/// Calls `$kernel::<V, ROWS, BLOCKS>(first_block, ...)` to cover a panel with the largest tiles that fit the registers.
macro_rules! in_tiles {
    ($V:ty, $blocks:expr, $on:ident.$kernel:ident($($argument:expr),*)) => {
        match (<$V>::HAS_MANY_REGISTERS, $blocks) {
            (true, 1) => $on.$kernel::<$V, 8, 1>(0, $($argument),*),
            (true, 2) => $on.$kernel::<$V, 8, 2>(0, $($argument),*),
            (true, 3) => $on.$kernel::<$V, 8, 3>(0, $($argument),*),
            (true, 4) => $on.$kernel::<$V, 6, 4>(0, $($argument),*),
            (_, blocks) => {
                for block in 0..blocks {
                    $on.$kernel::<$V, 6, 1>(block, $($argument),*);
                }
            }
        }
    };
}
pub(super) use in_tiles;
