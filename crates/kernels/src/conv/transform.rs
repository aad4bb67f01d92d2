//! Winograd's transforms between a map and its tiles: `M · patch · Mᵀ`, for sixteen channels at once.

use super::Finish;
use crate::{
    Isa,
    isa::vectorised,
    vector::{LANES, Vector},
};

/// The most points along a tile's side. More would cost too many digits.
pub const MAX_POINTS: usize = 8;

pub type Matrix = [[f32; MAX_POINTS]; MAX_POINTS];

/// Cuts a map into square patches, and each patch into `points × points` positions; or goes the other way.
pub struct Transform {
    /// `[point, place in the patch]`
    pub matrix: Matrix,
    pub points: usize,
    pub patch: usize,
    /// From one patch to the next. Patches overlap where they are larger.
    pub step: usize,
    pub tiles: [usize; 2],
    pub padding: [usize; 2],
    /// The map's rows and columns.
    pub size: [usize; 2],
    /// The map interleaves `phases × phases` coarser maps, and a tile has positions for each.
    pub phases: usize,
    pub channels: usize,
}

/// For each row or column of a patch, its offset in the map, unless it lies outside.
type Places = [Option<usize>; MAX_POINTS];

/// Calls `$function::<V, N>` with `N` equal to `$n`, so that the sums over it unroll.
macro_rules! unrolled {
    ($n:expr, $on:ident.$function:ident::<$V:ty>($($argument:expr),*)) => {
        match $n {
            3 => $on.$function::<$V, 3>($($argument),*),
            4 => $on.$function::<$V, 4>($($argument),*),
            5 => $on.$function::<$V, 5>($($argument),*),
            6 => $on.$function::<$V, 6>($($argument),*),
            7 => $on.$function::<$V, 7>($($argument),*),
            _ => $on.$function::<$V, MAX_POINTS>($($argument),*),
        }
    };
}

impl Transform {
    /// The positions of a tile. One is spare, so that tiles do not lie a power of two apart and evict each other.
    pub fn positions(&self) -> usize {
        (self.phases * self.points).pow(2) + 1
    }

    /// The values in an event's map.
    pub fn map_len(&self) -> usize {
        self.size[0] * self.size[1] * self.channels
    }

    /// The values in an event's tiles.
    pub fn tiles_len(&self) -> usize {
        self.tiles[0] * self.tiles[1] * self.positions() * self.channels
    }

    pub fn cut(&self, isa: Isa, map: &[f32], tiles: &mut [f32]) {
        vectorised!(isa, V => unrolled!(self.patch, self.cut_patches::<V>(map, tiles)));
    }

    /// Overlapping patches add up, and then take no `finish`.
    pub fn paste(&self, isa: Isa, tiles: &[f32], finish: Finish, map: &mut [f32]) {
        if self.patch > self.step {
            map.fill(0.0);
        }
        vectorised!(isa, V => unrolled!(self.points, self.paste_patches::<V>(tiles, finish, map)));
    }

    /// Each patch's rows and columns, and the offset of its first position.
    #[inline(always)]
    fn patch(&self, number: usize) -> ([Places; 2], usize) {
        let (tile, phase) = (number / self.phases.pow(2), number % self.phases.pow(2));
        let places = |axis: usize, tile: usize, phase: usize, stride: usize| {
            std::array::from_fn(|i| {
                let place = (tile * self.step + i).checked_sub(self.padding[axis])? * self.phases + phase;
                (place < self.size[axis]).then_some(place * stride)
            })
        };
        let rows = places(0, tile / self.tiles[1], phase / self.phases, self.size[1] * self.channels);
        let columns = places(1, tile % self.tiles[1], phase % self.phases, self.channels);
        ([rows, columns], (tile * self.positions() + phase * self.points.pow(2)) * self.channels)
    }

    fn patches(&self) -> usize {
        self.tiles[0] * self.tiles[1] * self.phases.pow(2)
    }

    #[inline(always)]
    fn cut_patches<V: Vector, const PATCH: usize>(&self, map: &[f32], tiles: &mut [f32]) {
        for patch in 0..self.patches() {
            let ([rows, columns], first) = self.patch(patch);
            for channel in (0..self.channels).step_by(LANES) {
                let lanes = LANES.min(self.channels - channel);
                sandwich::<V, PATCH>(
                    &self.matrix[..self.points],
                    #[inline(always)]
                    |i, j| match (rows[i], columns[j]) {
                        (Some(row), Some(column)) => V::read(&map[row + column + channel..][..lanes]),
                        _ => V::splat(0.0),
                    },
                    #[inline(always)]
                    |i, j, value| {
                        value.write(&mut tiles[first + (i * self.points + j) * self.channels + channel..][..lanes])
                    },
                );
            }
        }
    }

    #[inline(always)]
    fn paste_patches<V: Vector, const POINTS: usize>(&self, tiles: &[f32], finish: Finish, map: &mut [f32]) {
        let transposed: Matrix = std::array::from_fn(|i| std::array::from_fn(|j| self.matrix[j][i]));
        let overlapping = self.patch > self.step;
        for patch in 0..self.patches() {
            let ([rows, columns], first) = self.patch(patch);
            for channel in (0..self.channels).step_by(LANES) {
                let lanes = LANES.min(self.channels - channel);
                let [bias, floor] = finish.vectors::<V>(channel);
                sandwich::<V, POINTS>(
                    &transposed[..self.patch],
                    #[inline(always)]
                    |i, j| V::read(&tiles[first + (i * POINTS + j) * self.channels + channel..][..lanes]),
                    #[inline(always)]
                    |i, j, value| {
                        if let (Some(row), Some(column)) = (rows[i], columns[j]) {
                            let place = &mut map[row + column + channel..][..lanes];
                            if overlapping { value.add(V::read(place)) } else { floor.max(value.add(bias)) }
                                .write(place);
                        }
                    },
                );
            }
        }
    }
}

/// `matrix · square · matrixᵀ` for a square of `N × N` vectors.
#[inline(always)]
fn sandwich<V: Vector, const N: usize>(
    matrix: &[[f32; MAX_POINTS]],
    read: impl Fn(usize, usize) -> V,
    mut write: impl FnMut(usize, usize, V),
) {
    #[inline(always)]
    fn dot<V: Vector, const N: usize>(weights: &[f32; MAX_POINTS], values: &[V; N]) -> V {
        let mut sum = V::splat(0.0);
        for i in 0..N {
            sum = V::splat(weights[i]).mul_add(values[i], sum);
        }
        sum
    }
    let mut half = [const { [const { std::mem::MaybeUninit::<V>::uninit() }; N] }; MAX_POINTS];
    let mut line = [V::splat(0.0); N];
    for j in 0..N {
        for (i, value) in line.iter_mut().enumerate() {
            *value = read(i, j);
        }
        for (half, weights) in half.iter_mut().zip(matrix) {
            half[j].write(dot(weights, &line));
        }
    }
    for (i, half) in half[..matrix.len()].iter().enumerate() {
        for (value, half) in line.iter_mut().zip(half) {
            // SAFETY: the first loop wrote all columns of as many rows as the matrix has.
            *value = unsafe { half.assume_init() };
        }
        for (j, weights) in matrix.iter().enumerate() {
            write(i, j, dot(weights, &line));
        }
    }
}
