//! Winograd's transforms between a map and its tiles: `M · patch · Mᵀ`, for sixteen channels at once.

use std::ops::Range;

use super::{BiasAndRelu, interpolation::Line};
use crate::{
    Arithmetic, InstructionSet, Precision,
    isa::{in_precision, vectorised},
    vector::{LANES, Vector},
};

/// Cuts a map into square patches and turns each into a tile of `points × points` positions, or goes the other way.
///
/// Maps have axes `[event, row, column, channel]`, and tiles `[tile, position, channel]`. Tiles are numbered through all
/// events.
pub struct Transform {
    pub points: usize,
    /// The side of a patch, in pixels.
    pub patch: usize,
    /// The pixels from one patch to the next. Patches overlap if they are larger than this.
    pub step: usize,
    /// The number of tiles along the map's rows and columns.
    pub tiles: [usize; 2],
    pub padding: usize,
    /// The map's rows and columns.
    pub size: [usize; 2],
    /// The map interleaves `phases × phases` coarser maps, and a tile has positions for each.
    pub phases: usize,
    pub channels: usize,
}

/// What the product that reads some tiles will sum over. In bf16, those are paired.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SumOver {
    Channels,
    Tiles,
}

/// Calls `$function::<V, POINTS, PATCH>` with the transform's sizes: the input's, or the output's for a kernel of 3 or 5.
macro_rules! with_sizes {
    ($on:ident.$function:ident::<$V:ty>$arguments:tt) => {
        with_sizes!($on, $function, $V, $arguments, 4 4, 4 2, 5 5, 5 3, 6 6, 6 4, 6 2, 7 7, 7 5, 7 3, 8 8, 8 6, 8 4)
    };
    ($on:ident, $function:ident, $V:ty, $arguments:tt, $($points:literal $patch:literal),*) => {
        match [$on.points, $on.patch] {
            $([$points, $patch] => $on.$function::<$V, $points, $patch>$arguments,)*
            _ => unreachable!("`Winograd` makes no other transform"),
        }
    };
}

impl Transform {
    /// The positions of a tile. One is spare, so that tiles do not lie a power of two apart and evict each other.
    pub fn positions(&self) -> usize {
        (self.phases * self.points).pow(2) + 1
    }

    /// The number of floats in an event's map.
    pub fn map_len(&self) -> usize {
        self.size[0] * self.size[1] * self.channels
    }

    pub fn tiles_per_event(&self) -> usize {
        self.tiles[0] * self.tiles[1]
    }

    /// The number of words in so many tiles.
    pub fn tiles_len(&self, tiles: usize, precision: Precision, sum: SumOver) -> usize {
        match sum {
            SumOver::Channels => tiles * self.positions() * precision.words(self.channels),
            SumOver::Tiles => precision.words(tiles) * self.positions() * self.channels,
        }
    }

    /// Roughly the part of the maps that the tiles with these `numbers` are made of.
    pub fn rows_of<'a>(&self, maps: &'a [f32], numbers: &Range<usize>) -> &'a [f32] {
        let start = |number: usize| maps.len().min(number * self.map_len() / self.tiles_per_event());
        &maps[start(numbers.start)..start(numbers.end)]
    }

    /// Fills `tiles` with those of these `numbers`.
    pub fn to_tiles(
        &self,
        arithmetic: Arithmetic,
        sum: SumOver,
        maps: &[f32],
        numbers: Range<usize>,
        tiles: &mut [f32],
    ) {
        assert!(numbers.end <= maps.len() / self.map_len() * self.tiles_per_event());
        assert_eq!(tiles.len(), self.tiles_len(numbers.len(), arithmetic.precision, sum));
        in_precision!(arithmetic, V => with_sizes!(self.patches_to_tiles::<V>(sum, maps, numbers, tiles)));
    }

    /// Writes the patches of the tiles with these `numbers`, which are in f32. Patches that overlap are added to the
    /// maps instead, and `bias_and_relu` must then do nothing.
    pub fn to_maps(
        &self,
        isa: InstructionSet,
        tiles: &[f32],
        numbers: Range<usize>,
        bias_and_relu: BiasAndRelu,
        maps: &mut [f32],
    ) {
        assert!(numbers.end <= maps.len() / self.map_len() * self.tiles_per_event());
        assert_eq!(tiles.len(), numbers.len() * self.positions() * self.channels);
        vectorised!(isa, V => with_sizes!(self.tiles_to_patches::<V>(tiles, numbers, bias_and_relu, maps)));
    }

    /// The floats from a pixel of a patch to the next one down, and to the next one along.
    #[inline(always)]
    fn strides(&self) -> [usize; 2] {
        [self.phases * self.size[1] * self.channels, self.phases * self.channels]
    }

    /// The floats from a patch to the one below it, which is prefetched: the CPU cannot guess so scattered a pattern.
    #[inline(always)]
    fn prefetch_offset(&self) -> usize {
        self.map_len().min(self.step * self.strides()[0])
    }

    /// Calls `visit` with each patch of these tiles.
    #[inline(always)]
    fn patches(&self, numbers: Range<usize>, mut visit: impl FnMut(Patch)) {
        let Self { step, padding, phases, size, .. } = *self;
        // Along one axis: the first pixel of a patch, and a bit for each of its pixels that lies within the map.
        let along = |axis: usize, tile: usize, phase: usize| {
            let len = ((size[axis] + phases - 1 - phase) as u32 / phases as u32) as usize;
            let bits_before = |end: usize| (1_u32 << end.saturating_sub(tile * step).min(self.patch)) - 1;
            let first = (tile * step * phases + phase).wrapping_sub(padding * phases);
            (first, bits_before(len + padding) & !bits_before(padding))
        };
        let mut event = numbers.start / self.tiles_per_event();
        let mut row = numbers.start / self.tiles[1] % self.tiles[0];
        let mut column = numbers.start % self.tiles[1];
        for tile in 0..numbers.len() {
            for row_phase in 0..phases {
                let (top, rows) = along(0, row, row_phase);
                for column_phase in 0..phases {
                    let (left, columns) = along(1, column, column_phase);
                    let pixel = (event * size[0]).wrapping_add(top).wrapping_mul(size[1]).wrapping_add(left);
                    let position = (row_phase * phases + column_phase) * self.points * self.points;
                    visit(Patch { tile, position, corner: pixel.wrapping_mul(self.channels), rows, columns });
                }
            }
            column += 1;
            if column == self.tiles[1] {
                column = 0;
                row += 1;
            }
            if row == self.tiles[0] {
                row = 0;
                event += 1;
            }
        }
    }

    #[inline(always)]
    fn patches_to_tiles<V: Vector, const POINTS: usize, const PATCH: usize>(
        &self,
        sum: SumOver,
        maps: &[f32],
        numbers: Range<usize>,
        tiles: &mut [f32],
    ) {
        let channels = self.channels;
        let [down, along] = self.strides();
        let ahead = self.prefetch_offset();
        let pairs_channels = V::PRECISION == Precision::Bf16 && sum == SumOver::Channels;
        let pairs_tiles = V::PRECISION == Precision::Bf16 && sum == SumOver::Tiles;
        let words = |channels: usize| if pairs_channels { channels.div_ceil(2) } else { channels };
        let count = numbers.len();
        let mut halfway = [[V::splat(0.0); POINTS]; PATCH];
        self.patches(
            numbers,
            #[inline(always)]
            |patch| {
                let place = if pairs_tiles { patch.tile / 2 } else { patch.tile };
                let first_word = (place * self.positions() + patch.position) * words(channels);
                for channel in (0..channels).step_by(LANES) {
                    let lanes = LANES.min(channels - channel);
                    for (i, halfway) in halfway.iter_mut().enumerate() {
                        let row = maps.as_ptr().wrapping_add(patch.corner).wrapping_add(i * down + channel);
                        let mut pixels = [V::splat(0.0); PATCH];
                        for (j, pixel) in pixels.iter_mut().enumerate() {
                            if patch.has(i, j) {
                                V::prefetch(row.wrapping_add(j * along + ahead));
                                // SAFETY: the pixel and its channels lie within the maps, whose length `to_tiles` checked.
                                *pixel =
                                    V::read(unsafe { std::slice::from_raw_parts(row.wrapping_add(j * along), lanes) });
                            }
                        }
                        *halfway = Line::<POINTS, PATCH>::to_points(&pixels);
                    }
                    for j in 0..POINTS {
                        let values = Line::<POINTS, PATCH>::to_points(&column_of(&halfway, j));
                        let column = tiles.as_mut_ptr().wrapping_add(first_word + j * words(channels) + words(channel));
                        for (i, value) in values.into_iter().enumerate() {
                            let start = column.wrapping_add(i * POINTS * words(channels));
                            // SAFETY: the position and its words lie within the tiles, whose length `to_tiles` checked.
                            let to = unsafe { std::slice::from_raw_parts_mut(start, words(lanes)) };
                            if pairs_channels {
                                value.write_rounded(to);
                            } else if pairs_tiles && patch.tile % 2 == 1 {
                                // The tile before this one has waited here, in f32.
                                V::read(to).paired_with(value).write(to);
                            } else if pairs_tiles && patch.tile + 1 == count {
                                value.paired_with(V::splat(0.0)).write(to);
                            } else {
                                value.write(to);
                            }
                        }
                    }
                }
            },
        );
    }

    #[inline(always)]
    fn tiles_to_patches<V: Vector, const POINTS: usize, const PATCH: usize>(
        &self,
        tiles: &[f32],
        numbers: Range<usize>,
        bias_and_relu: BiasAndRelu,
        maps: &mut [f32],
    ) {
        let channels = self.channels;
        let [down, along] = self.strides();
        let ahead = self.prefetch_offset();
        let floor = V::splat(if bias_and_relu.relu { 0.0 } else { f32::NEG_INFINITY });
        let mut halfway = [[V::splat(0.0); PATCH]; POINTS];
        self.patches(
            numbers,
            #[inline(always)]
            |patch| {
                let tile = tiles.as_ptr().wrapping_add((patch.tile * self.positions() + patch.position) * channels);
                for channel in (0..channels).step_by(LANES) {
                    let lanes = LANES.min(channels - channel);
                    let bias = bias_and_relu.bias::<V>(channel);
                    for (j, halfway) in halfway.iter_mut().enumerate() {
                        let mut values = [V::splat(0.0); POINTS];
                        for (i, value) in values.iter_mut().enumerate() {
                            let start = tile.wrapping_add((i * POINTS + j) * channels + channel);
                            // SAFETY: the position and its channels lie within the tiles, whose length `to_maps` checked.
                            *value = V::read(unsafe { std::slice::from_raw_parts(start, lanes) });
                        }
                        *halfway = Line::<POINTS, PATCH>::to_pixels(&values);
                    }
                    for i in 0..PATCH {
                        let pixels = Line::<POINTS, PATCH>::to_pixels(&column_of(&halfway, i));
                        let row = maps.as_mut_ptr().wrapping_add(patch.corner).wrapping_add(i * down + channel);
                        for (j, pixel) in pixels.into_iter().enumerate() {
                            if patch.has(i, j) {
                                V::prefetch(row.wrapping_add(j * along + ahead));
                                // SAFETY: the pixel and its channels lie within the maps, whose length `to_maps` checked.
                                let to = unsafe { std::slice::from_raw_parts_mut(row.wrapping_add(j * along), lanes) };
                                let overlaps = PATCH == POINTS;
                                if overlaps { pixel.add(V::read(to)) } else { floor.max(pixel.add(bias)) }.write(to);
                            }
                        }
                    }
                }
            },
        );
    }
}

#[inline(always)]
fn column_of<V: Vector, const ROWS: usize, const COLUMNS: usize>(
    rows: &[[V; COLUMNS]; ROWS],
    column: usize,
) -> [V; ROWS] {
    std::array::from_fn(|row| rows[row][column])
}

#[derive(Clone, Copy)]
struct Patch {
    /// Counted from the first of the tiles at hand.
    tile: usize,
    /// Its first position in that tile.
    position: usize,
    /// The offset of its first pixel in the maps. It wraps around where padding lies before them.
    corner: usize,
    /// A bit for each of its rows, and of its columns, that lies within the map.
    rows: u32,
    columns: u32,
}

impl Patch {
    #[inline(always)]
    fn has(self, row: usize, column: usize) -> bool {
        let columns = if self.rows >> row & 1 == 1 { self.columns } else { 0 };
        columns >> column & 1 == 1
    }
}
