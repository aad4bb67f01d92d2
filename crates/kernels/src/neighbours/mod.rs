//! Operations on the nearest neighbours of each point, within one event.

mod edges;
mod gravity;
mod search;

pub use edges::{EdgeNorm, Edges};
pub use gravity::Gravity;
pub use search::find_nearest;

use crate::vector::{LANES, Vector};

/// What [`find_nearest`] wrote.
#[derive(Clone, Copy)]
pub struct Neighbours<'a> {
    /// `[point, k]`
    pub lists: &'a [f32],
    pub k: usize,
}

impl Neighbours<'_> {
    pub fn points(&self) -> usize {
        self.lists.len() / self.k
    }

    /// How many each point has.
    pub fn count(&self) -> usize {
        self.k.min(self.points())
    }

    #[inline(always)]
    fn of(&self, point: usize) -> impl Iterator<Item = usize> {
        self.lists[point * self.k..][..self.count()].iter().map(|&neighbour| neighbour as u32 as usize)
    }
}

/// Up to sixteen channels of rows that are `stride` values apart.
#[derive(Clone, Copy)]
struct Block {
    first: usize,
    lanes: usize,
    stride: usize,
}

impl Block {
    #[inline(always)]
    fn all(channels: usize) -> impl Iterator<Item = Self> {
        (0..channels).step_by(LANES).map(move |first| Self {
            first,
            lanes: LANES.min(channels - first),
            stride: channels,
        })
    }

    /// The same channels in the two halves of rows that are twice as wide.
    #[inline(always)]
    fn halves(self) -> [Self; 2] {
        [
            Self { stride: 2 * self.stride, ..self },
            Self { first: self.first + self.stride, stride: 2 * self.stride, ..self },
        ]
    }

    #[inline(always)]
    fn read<V: Vector>(self, rows: &[f32], row: usize) -> V {
        V::read(&rows[row * self.stride + self.first..][..self.lanes])
    }

    #[inline(always)]
    fn write<V: Vector>(self, rows: &mut [f32], row: usize, value: V) {
        value.write(&mut rows[row * self.stride + self.first..][..self.lanes]);
    }

    #[inline(always)]
    fn add<V: Vector>(self, rows: &mut [f32], row: usize, value: V) {
        self.write(rows, row, value.add(self.read(rows, row)));
    }
}

/// The gradient of a maximum, which goes to the first value that reaches it.
struct Claim<V> {
    maximum: V,
    gradient: V,
}

impl<V: Vector> Claim<V> {
    #[inline(always)]
    fn by(&mut self, value: V) -> V {
        let claimed = value.if_less(self.maximum, V::splat(0.0), self.gradient);
        self.gradient = self.gradient.sub(claimed);
        claimed
    }
}
