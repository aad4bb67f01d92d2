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

    /// Each point's, as integers.
    fn rows(&self) -> Vec<u32> {
        let mut rows = Vec::with_capacity(self.lists.len());
        self.lists.chunks(self.k).for_each(|list| rows.extend(list[..self.count()].iter().map(|&row| row as u32)));
        rows
    }
}

/// The vectors that are worked on side by side: enough to hide their latency, and to read a row in long stretches.
const GROUP: usize = 4;

/// Up to `GROUP` vectors of channels, in rows that are `stride` values apart.
#[derive(Clone, Copy)]
struct Block {
    first: usize,
    len: usize,
    stride: usize,
}

#[derive(Clone, Copy)]
struct Group<V>([V; GROUP]);

impl Block {
    #[inline(always)]
    fn all(channels: usize) -> impl Iterator<Item = Self> {
        let block = move |first: usize| Self { first, len: (GROUP * LANES).min(channels - first), stride: channels };
        (0..channels.div_ceil(GROUP * LANES)).map(move |number| block(number * GROUP * LANES))
    }

    /// The same channels in the two halves of rows that are twice as wide.
    #[inline(always)]
    fn halves(self) -> [Self; 2] {
        let stride = 2 * self.stride;
        [Self { stride, ..self }, Self { first: self.first + self.stride, stride, ..self }]
    }

    #[inline(always)]
    fn read<V: Vector>(self, rows: &[f32], row: usize) -> Group<V> {
        let (values, mut group) = (&rows[row * self.stride + self.first..][..self.len], Group::splat(0.0));
        for (i, vector) in group.0.iter_mut().enumerate() {
            *vector = match values.first_chunk::<{ GROUP * LANES }>() {
                Some(whole) => V::load(&whole.as_chunks().0[i]),
                None => V::read(values.get(i * LANES..).unwrap_or_default()),
            };
        }
        group
    }

    #[inline(always)]
    fn write<V: Vector>(self, rows: &mut [f32], row: usize, group: Group<V>) {
        let values = &mut rows[row * self.stride + self.first..][..self.len];
        for (i, vector) in group.0.into_iter().enumerate() {
            match values.first_chunk_mut::<{ GROUP * LANES }>() {
                Some(whole) => vector.store(&mut whole.as_chunks_mut().0[i]),
                None => vector.write(values.get_mut(i * LANES..).unwrap_or_default()),
            }
        }
    }

    #[inline(always)]
    fn add<V: Vector>(self, rows: &mut [f32], row: usize, group: Group<V>) {
        self.write(rows, row, group.add(self.read(rows, row)));
    }
}

/// Gives a group these operations of its vectors.
macro_rules! for_each_vector {
    ($($name:ident($($other:ident),*))*) => { $(
        #[inline(always)]
        fn $name(self, $($other: Self),*) -> Self {
            let mut group = self;
            for (i, vector) in group.0.iter_mut().enumerate() {
                *vector = vector.$name($($other.0[i]),*);
            }
            group
        }
    )* };
}

impl<V: Vector> Group<V> {
    #[inline(always)]
    fn splat(value: f32) -> Self {
        Self([V::splat(value); GROUP])
    }

    for_each_vector!(add(other) sub(other) mul(other) max(other) mul_add(factor, addend) if_less(other, then, otherwise));

    /// The sum of all lanes.
    #[inline(always)]
    fn total(self) -> f32 {
        let mut lanes = self.0[0].add(self.0[1]).add(self.0[2].add(self.0[3])).lanes();
        for half in [8, 4, 2, 1] {
            for i in 0..half {
                lanes[i] += lanes[i + half];
            }
        }
        lanes[0]
    }
}

/// The gradient of a maximum, which goes to the first value that reaches it.
struct Claim<V> {
    maximum: Group<V>,
    gradient: Group<V>,
}

impl<V: Vector> Claim<V> {
    #[inline(always)]
    fn by(&mut self, value: Group<V>) -> Group<V> {
        let claimed = value.if_less(self.maximum, Group::splat(0.0), self.gradient);
        self.gradient = self.gradient.sub(claimed);
        claimed
    }
}
