//! Winograd's transforms between a map and its tiles: `M · patch · Mᵀ`, for sixteen channels at once.

use super::BiasAndRelu;
use crate::{
    InstructionSet,
    isa::vectorised,
    vector::{LANES, Vector},
};

/// The most interpolation points along a tile's side. With more, rounding errors would grow too large.
pub const MAX_POINTS: usize = 8;

pub type Matrix = [[f32; MAX_POINTS]; MAX_POINTS];

/// Cuts a map into square patches and turns each into a tile of `points × points` positions, or goes the other way.
pub struct Transform {
    /// `[point, place in the patch]`
    pub matrix: Matrix,
    pub points: usize,
    /// The side of a patch, in pixels.
    pub patch: usize,
    /// The pixels from one patch to the next. Patches overlap if they are larger than this.
    pub step: usize,
    /// The number of tiles along the map's rows and columns.
    pub tiles: [usize; 2],
    pub padding: [usize; 2],
    /// The map's rows and columns.
    pub size: [usize; 2],
    /// The map interleaves `phases × phases` coarser maps, and a tile has positions for each.
    pub phases: usize,
    pub channels: usize,
}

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

    /// The number of floats in an event's map, which has axes `[row, column, channel]`.
    pub fn map_len(&self) -> usize {
        self.size[0] * self.size[1] * self.channels
    }

    /// The number of floats in an event's tiles, which have axes `[tile, position, channel]`.
    pub fn tiles_len(&self) -> usize {
        self.tiles[0] * self.tiles[1] * self.positions() * self.channels
    }

    pub fn to_tiles(&self, isa: InstructionSet, map: &[f32], tiles: &mut [f32]) {
        assert_eq!([map.len(), tiles.len()], [self.map_len(), self.tiles_len()]);
        vectorised!(isa, V => unrolled!(self.patch, self.patches_to_tiles::<V>(map, tiles)));
    }

    /// Where patches overlap they add up, and `bias_and_relu` must then do nothing.
    pub fn to_map(&self, isa: InstructionSet, tiles: &[f32], bias_and_relu: BiasAndRelu, map: &mut [f32]) {
        assert_eq!([map.len(), tiles.len()], [self.map_len(), self.tiles_len()]);
        if self.patch > self.step {
            map.fill(0.0);
        }
        vectorised!(isa, V => unrolled!(self.points, self.tiles_to_patches::<V>(tiles, bias_and_relu, map)));
    }

    /// Calls `visit` with each patch, for each sixteen channels.
    #[inline(always)]
    fn patches(&self, mut visit: impl FnMut(&Patch)) {
        let mut patch = Patch { map_offsets: [[None; MAX_POINTS]; 2], position: 0, channel: 0, lanes: 0 };
        let strides = [self.size[1] * self.channels, self.channels];
        for (tile, [row, column]) in grid_positions(self.tiles).enumerate() {
            for (phase, phase_along) in grid_positions([self.phases; 2]).enumerate() {
                for (axis, tile) in [row, column].into_iter().enumerate() {
                    for (i, offset) in patch.map_offsets[axis].iter_mut().enumerate() {
                        let place = (tile * self.step + i)
                            .checked_sub(self.padding[axis])
                            .map(|at| at * self.phases + phase_along[axis]);
                        *offset = place.filter(|&place| place < self.size[axis]).map(|place| place * strides[axis]);
                    }
                }
                patch.position = (tile * self.positions() + phase * self.points * self.points) * self.channels;
                for channel in (0..self.channels).step_by(LANES) {
                    patch.channel = channel;
                    patch.lanes = LANES.min(self.channels - channel);
                    visit(&patch);
                }
            }
        }
    }

    #[inline(always)]
    fn patches_to_tiles<V: Vector, const PATCH: usize>(&self, map: &[f32], tiles: &mut [f32]) {
        let points = self.points;
        let channels = self.channels;
        self.patches(
            #[inline(always)]
            |&Patch { map_offsets: [ref rows, ref columns], position, channel, lanes }| {
                multiply_both_sides::<V, PATCH>(
                    &self.matrix[..points],
                    #[inline(always)]
                    |i, j| match (rows[i], columns[j]) {
                        (Some(row), Some(column)) => {
                            // SAFETY: the pixel and its channels lie within the map, whose length `to_tiles` checked.
                            V::read(unsafe { slice_unchecked(map, row + column + channel, lanes) })
                        }
                        _ => V::splat(0.0),
                    },
                    #[inline(always)]
                    |i, j, value| {
                        let start = position + (i * points + j) * channels + channel;
                        // SAFETY: the position and its channels lie within the tiles, whose length `to_tiles` checked.
                        value.write(unsafe { slice_unchecked_mut(tiles, start, lanes) });
                    },
                );
            },
        );
    }

    #[inline(always)]
    fn tiles_to_patches<V: Vector, const POINTS: usize>(
        &self,
        tiles: &[f32],
        bias_and_relu: BiasAndRelu,
        map: &mut [f32],
    ) {
        let transposed: Matrix = std::array::from_fn(|i| std::array::from_fn(|j| self.matrix[j][i]));
        let overlapping = self.patch > self.step;
        let channels = self.channels;
        let floor = V::splat(if bias_and_relu.relu { 0.0 } else { f32::NEG_INFINITY });
        self.patches(
            #[inline(always)]
            |&Patch { map_offsets: [ref rows, ref columns], position, channel, lanes }| {
                let bias = bias_and_relu.bias::<V>(channel);
                multiply_both_sides::<V, POINTS>(
                    &transposed[..self.patch],
                    #[inline(always)]
                    |i, j| {
                        // SAFETY: the position and its channels lie within the tiles, whose length `to_map` checked.
                        V::read(unsafe {
                            slice_unchecked(tiles, position + (i * POINTS + j) * channels + channel, lanes)
                        })
                    },
                    #[inline(always)]
                    |i, j, value| {
                        if let (Some(row), Some(column)) = (rows[i], columns[j]) {
                            // SAFETY: the pixel and its channels lie within the map, whose length `to_map` checked.
                            let place = unsafe { slice_unchecked_mut(map, row + column + channel, lanes) };
                            floor.max(value.add(if overlapping { V::read(place) } else { bias })).write(place);
                        }
                    },
                );
            },
        );
    }
}

struct Patch {
    /// For each of its rows and columns, the offset in the map, unless it lies outside.
    map_offsets: [[Option<usize>; MAX_POINTS]; 2],
    /// The offset of its first position in the tiles.
    position: usize,
    channel: usize,
    lanes: usize,
}

#[inline(always)]
fn grid_positions([rows, columns]: [usize; 2]) -> impl Iterator<Item = [usize; 2]> {
    (0..rows).flat_map(move |row| (0..columns).map(move |column| [row, column]))
}

/// # Safety
/// `start + len` must not exceed `values.len()`. Checking it would take as long as the arithmetic.
#[inline(always)]
unsafe fn slice_unchecked(values: &[f32], start: usize, len: usize) -> &[f32] {
    // SAFETY: the caller promises that the range lies within `values`.
    unsafe { std::slice::from_raw_parts(values.as_ptr().add(start), len) }
}

/// # Safety
/// As for [`slice_unchecked`].
#[inline(always)]
unsafe fn slice_unchecked_mut(values: &mut [f32], start: usize, len: usize) -> &mut [f32] {
    // SAFETY: the caller promises that the range lies within `values`.
    unsafe { std::slice::from_raw_parts_mut(values.as_mut_ptr().add(start), len) }
}

/// `matrix · square · matrixᵀ` for a square of `N × N` vectors.
#[inline(always)]
fn multiply_both_sides<V: Vector, const N: usize>(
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
    let mut left_product = [const { [const { std::mem::MaybeUninit::<V>::uninit() }; N] }; MAX_POINTS];
    let mut line = [V::splat(0.0); N];
    for j in 0..N {
        for (i, value) in line.iter_mut().enumerate() {
            *value = read(i, j);
        }
        for (left_product, weights) in left_product.iter_mut().zip(matrix) {
            left_product[j].write(dot(weights, &line));
        }
    }
    for (i, left_product) in left_product[..matrix.len()].iter().enumerate() {
        for (value, left_product) in line.iter_mut().zip(left_product) {
            // SAFETY: the first loop wrote all columns of as many rows as the matrix has.
            *value = unsafe { left_product.assume_init() };
        }
        for (j, weights) in matrix.iter().enumerate() {
            write(i, j, dot(weights, &line));
        }
    }
}
