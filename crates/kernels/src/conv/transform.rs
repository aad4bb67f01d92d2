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
        assert_eq!([map.len(), tiles.len()], [self.map_len(), self.tiles_len()]);
        vectorised!(isa, V => unrolled!(self.patch, self.cut_patches::<V>(map, tiles)));
    }

    /// Overlapping patches add up, and then take no `finish`.
    pub fn paste(&self, isa: Isa, tiles: &[f32], finish: Finish, map: &mut [f32]) {
        assert_eq!([map.len(), tiles.len()], [self.map_len(), self.tiles_len()]);
        if self.patch > self.step {
            map.fill(0.0);
        }
        vectorised!(isa, V => unrolled!(self.points, self.paste_patches::<V>(tiles, finish, map)));
    }

    /// Calls `visit` with each patch, for each sixteen channels.
    #[inline(always)]
    fn patches(&self, mut visit: impl FnMut(&Patch)) {
        let mut patch = Patch { places: [[None; MAX_POINTS]; 2], position: 0, channel: 0, lanes: 0 };
        let strides = [self.size[1] * self.channels, self.channels];
        for (tile, [row, column]) in grid(self.tiles).enumerate() {
            for (phase, phases) in grid([self.phases; 2]).enumerate() {
                for (axis, tile) in [row, column].into_iter().enumerate() {
                    for (i, offset) in patch.places[axis].iter_mut().enumerate() {
                        let place = (tile * self.step + i)
                            .checked_sub(self.padding[axis])
                            .map(|at| at * self.phases + phases[axis]);
                        *offset = place.filter(|&place| place < self.size[axis]).map(|place| place * strides[axis]);
                    }
                }
                patch.position = (tile * self.positions() + phase * self.points * self.points) * self.channels;
                for channel in (0..self.channels).step_by(LANES) {
                    (patch.channel, patch.lanes) = (channel, LANES.min(self.channels - channel));
                    visit(&patch);
                }
            }
        }
    }

    #[inline(always)]
    fn cut_patches<V: Vector, const PATCH: usize>(&self, map: &[f32], tiles: &mut [f32]) {
        let (points, channels) = (self.points, self.channels);
        self.patches(
            #[inline(always)]
            |&Patch { places: [ref rows, ref columns], position, channel, lanes }| {
                sandwich::<V, PATCH>(
                    &self.matrix[..points],
                    #[inline(always)]
                    |i, j| match (rows[i], columns[j]) {
                        // SAFETY: the pixel and its channels lie within the map, whose length `cut` checked.
                        (Some(row), Some(column)) => V::read(unsafe { stretch(map, row + column + channel, lanes) }),
                        _ => V::splat(0.0),
                    },
                    #[inline(always)]
                    |i, j, value| {
                        let start = position + (i * points + j) * channels + channel;
                        // SAFETY: the position and its channels lie within the tiles, whose length `cut` checked.
                        value.write(unsafe { stretch_mut(tiles, start, lanes) });
                    },
                );
            },
        );
    }

    #[inline(always)]
    fn paste_patches<V: Vector, const POINTS: usize>(&self, tiles: &[f32], finish: Finish, map: &mut [f32]) {
        let transposed: Matrix = std::array::from_fn(|i| std::array::from_fn(|j| self.matrix[j][i]));
        let (overlapping, channels) = (self.patch > self.step, self.channels);
        let floor = V::splat(if finish.relu { 0.0 } else { f32::NEG_INFINITY });
        self.patches(
            #[inline(always)]
            |&Patch { places: [ref rows, ref columns], position, channel, lanes }| {
                let bias = finish.bias::<V>(channel);
                sandwich::<V, POINTS>(
                    &transposed[..self.patch],
                    #[inline(always)]
                    // SAFETY: the position and its channels lie within the tiles, whose length `paste` checked.
                    |i, j| V::read(unsafe { stretch(tiles, position + (i * POINTS + j) * channels + channel, lanes) }),
                    #[inline(always)]
                    |i, j, value| {
                        if let (Some(row), Some(column)) = (rows[i], columns[j]) {
                            // SAFETY: the pixel and its channels lie within the map, whose length `paste` checked.
                            let place = unsafe { stretch_mut(map, row + column + channel, lanes) };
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
    places: [[Option<usize>; MAX_POINTS]; 2],
    /// The offset of its first position in the tiles.
    position: usize,
    channel: usize,
    lanes: usize,
}

#[inline(always)]
fn grid([rows, columns]: [usize; 2]) -> impl Iterator<Item = [usize; 2]> {
    (0..rows).flat_map(move |row| (0..columns).map(move |column| [row, column]))
}

/// # Safety
/// The stretch must lie within `values`. Checking it would take as long as the arithmetic.
#[inline(always)]
unsafe fn stretch(values: &[f32], start: usize, len: usize) -> &[f32] {
    // SAFETY: the caller's promise.
    unsafe { std::slice::from_raw_parts(values.as_ptr().add(start), len) }
}

/// # Safety
/// As for [`stretch`].
#[inline(always)]
unsafe fn stretch_mut(values: &mut [f32], start: usize, len: usize) -> &mut [f32] {
    // SAFETY: the caller's promise.
    unsafe { std::slice::from_raw_parts_mut(values.as_mut_ptr().add(start), len) }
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
