//! Operations on the nearest neighbours of each point, within one event.

mod edges;
mod gravity;
mod search;

pub use edges::{EdgeNorm, Edges};
pub use gravity::Gravity;
pub use search::find_nearest;

use crate::vector::{LANES, Vector};

/// Each point's nearest neighbours, as [`find_nearest`] wrote them.
#[derive(Clone, Copy)]
pub struct Neighbours<'a> {
    /// `[point, rank]`, with `k` ranks. The points' indices are stored as floats, like every result in a network.
    pub lists: &'a [f32],
    pub k: usize,
}

impl Neighbours<'_> {
    pub fn points(&self) -> usize {
        self.lists.len() / self.k
    }

    /// How many neighbours each point has, which is fewer than `k` in a small event.
    pub fn per_point(&self) -> usize {
        self.k.min(self.points())
    }

    /// The lists as integers and without their padding: `[point, rank]`, with [`Self::per_point`] ranks.
    fn indices(&self) -> Vec<u32> {
        let mut indices = Vec::with_capacity(self.lists.len());
        self.lists
            .chunks(self.k)
            .for_each(|list| indices.extend(list[..self.per_point()].iter().map(|&index| index as u32)));
        indices
    }
}

/// How many vectors are worked on side by side: enough to hide their latency, and to read a row in long stretches.
const VECTORS_AT_ONCE: usize = 4;

/// The channels that fill up to one [`Vectors`], in rows that are `stride` floats apart.
#[derive(Clone, Copy)]
struct ChannelRange {
    first: usize,
    len: usize,
    stride: usize,
}

#[derive(Clone, Copy)]
struct Vectors<V>([V; VECTORS_AT_ONCE]);

impl ChannelRange {
    #[inline(always)]
    fn all(channels: usize) -> impl Iterator<Item = Self> {
        let range =
            move |first: usize| Self { first, len: (VECTORS_AT_ONCE * LANES).min(channels - first), stride: channels };
        (0..channels.div_ceil(VECTORS_AT_ONCE * LANES)).map(move |number| range(number * VECTORS_AT_ONCE * LANES))
    }

    /// The same channels in the two halves of rows that are twice as wide.
    #[inline(always)]
    fn halves(self) -> [Self; 2] {
        let stride = 2 * self.stride;
        [Self { stride, ..self }, Self { first: self.first + self.stride, stride, ..self }]
    }

    #[inline(always)]
    fn read<V: Vector>(self, rows: &[f32], row: usize) -> Vectors<V> {
        let values = &rows[row * self.stride + self.first..][..self.len];
        let mut vectors = Vectors::splat(0.0);
        for (i, vector) in vectors.0.iter_mut().enumerate() {
            *vector = match values.first_chunk::<{ VECTORS_AT_ONCE * LANES }>() {
                Some(whole) => V::load(&whole.as_chunks().0[i]),
                None => V::read(&values[self.len.min(i * LANES)..]),
            };
        }
        vectors
    }

    #[inline(always)]
    fn write<V: Vector>(self, rows: &mut [f32], row: usize, vectors: Vectors<V>) {
        let values = &mut rows[row * self.stride + self.first..][..self.len];
        for (i, vector) in vectors.0.into_iter().enumerate() {
            match values.first_chunk_mut::<{ VECTORS_AT_ONCE * LANES }>() {
                Some(whole) => vector.store(&mut whole.as_chunks_mut().0[i]),
                None => vector.write(&mut values[self.len.min(i * LANES)..]),
            }
        }
    }

    #[inline(always)]
    fn add<V: Vector>(self, rows: &mut [f32], row: usize, vectors: Vectors<V>) {
        self.write(rows, row, vectors.add(self.read(rows, row)));
    }
}

/// Defines each of these operations by applying it to each of the vectors.
macro_rules! for_each_vector {
    ($($name:ident($($other:ident),*))*) => { $(
        #[inline(always)]
        fn $name(self, $($other: Self),*) -> Self {
            let mut vectors = self;
            for (i, vector) in vectors.0.iter_mut().enumerate() {
                *vector = vector.$name($($other.0[i]),*);
            }
            vectors
        }
    )* };
}

impl<V: Vector> Vectors<V> {
    #[inline(always)]
    fn splat(value: f32) -> Self {
        Self([V::splat(value); VECTORS_AT_ONCE])
    }

    for_each_vector!(add(other) sub(other) mul(other) max(other) mul_add(factor, addend) if_less(other, then, otherwise));

    /// The sum of all lanes.
    #[inline(always)]
    fn total(self) -> f32 {
        self.0[0].add(self.0[1]).add(self.0[2].add(self.0[3])).total()
    }
}

/// Hands the gradient of a maximum to the first value that reaches the maximum, and to no later one.
struct MaxGradient<V> {
    maximum: Vectors<V>,
    gradient: Vectors<V>,
}

impl<V: Vector> MaxGradient<V> {
    /// The part of the gradient that belongs to this value.
    #[inline(always)]
    fn take_for(&mut self, value: Vectors<V>) -> Vectors<V> {
        let claimed = value.if_less(self.maximum, Vectors::splat(0.0), self.gradient);
        self.gradient = self.gradient.sub(claimed);
        claimed
    }
}
