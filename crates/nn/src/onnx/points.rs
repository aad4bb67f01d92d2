//! A network's input in ONNX, and the operations on its points. Events are padded to the longest of their batch.

use super::{Type, Wire};
use crate::{
    Feature, GRAVITY, Over, Reduce,
    batch::{LOT_FACTORS, LOT_PRIME, LOT_RANKS},
};

#[derive(Clone, Copy)]
pub enum Input<'a> {
    /// `[event, layer, row, column]`, and zero where there is no point.
    Image(Wire<'a>),
    Points(Points<'a>),
}

/// Each event's points come first and in their order.
#[derive(Clone, Copy)]
pub struct Points<'a> {
    /// `[event, point, 4]`: layer, row, column and value.
    pub(super) table: Wire<'a>,
    /// `[event, 1]`
    counts: Wire<'a>,
    /// `[event, point]`: whether it is not padding.
    real: Wire<'a>,
}

impl<'a> Points<'a> {
    /// The rows of `table` that are kept, in the order of their `keys`. Both have axes `[event, row]`.
    pub fn select(table: Wire<'a>, kept: Wire<'a>, keys: Wire<'a>) -> Self {
        let (places, counts) = Self::places(kept, keys);
        Self::new(table.take(places), counts)
    }

    pub(super) fn of_image(image: Wire<'a>, [layers, rows, columns]: [usize; 3]) -> Self {
        let values = image.reshape(&[0, (layers * rows * columns) as i64]);
        let (cells, counts) = Self::places(values.above(0.0), values.length(1).range());
        let place = [cells / (rows * columns) as i64, cells / columns as i64 % rows as i64, cells % columns as i64];
        let parts = place.map(|at| at.cast(Type::Float)).into_iter().chain([values.take(cells)]);
        Self::new(image.onnx.concat(&parts.map(|part| part.widen(2)).collect::<Vec<_>>(), 2), counts)
    }

    /// `[event, 1]`
    pub fn counts(self) -> Wire<'a> {
        self.counts
    }

    fn places(kept: Wire<'a>, keys: Wire<'a>) -> (Wire<'a>, Wire<'a>) {
        let counts = kept.count(1);
        (kept.choose(keys, i64::MAX).smallest(counts.largest(0).at_least(1)), counts.widen(1))
    }

    fn new(table: Wire<'a>, counts: Wire<'a>) -> Self {
        let real = table.length(1).range().below(counts);
        // Ones, so that no root or logarithm of the padding spoils a sum.
        Self { table: real.widen(2).choose(table, 1.0), counts, real }
    }

    fn ranks(self) -> Wire<'a> {
        self.table.length(1).range()
    }

    /// As [`Graph::thin`](crate::Graph::thin) in inference.
    pub(super) fn thinned(self, most: usize) -> Self {
        let start = self.ranks() * LOT_FACTORS[0] + self.counts * LOT_FACTORS[1];
        let lots = LOT_FACTORS.into_iter().fold(start % LOT_PRIME, |lot, term| (lot * lot + term) % LOT_PRIME);
        let kept = self.table.length(1).at_most(most as i64);
        let drawn = self.real.choose(lots * LOT_RANKS + self.ranks(), i64::MAX).smallest(kept);
        Self::new(self.table.take(drawn.take(drawn.smallest(kept))), self.counts.at_most(most as i64))
    }

    pub(super) fn feature(self, feature: Feature) -> Wire<'a> {
        let values = || self.real.choose(self.table.part(3), 0.0);
        let share = || values() / values().sum(1).at_least(f32::MIN_POSITIVE).widen(1);
        let offset = |axis: usize| self.table.part(axis) - (self.table.part(axis) * share()).sum(1).widen(1);
        match feature {
            Feature::Layer => self.table.part(0),
            Feature::Row => self.table.part(1),
            Feature::Column => self.table.part(2),
            Feature::Value => self.table.part(3),
            Feature::Share => share(),
            Feature::Radius => {
                let [row, column] = [1, 2].map(offset);
                (row * row + column * column).apply("Sqrt")
            }
        }
        .widen(2)
    }

    /// To a map of one row.
    pub(super) fn pool(self, values: Wire<'a>, reduce: Reduce, over: Over, groups: usize) -> Wire<'a> {
        let numbers = || values.onnx.integers(&Vec::from_iter(0..groups as i64), &[groups, 1]);
        // [event, group, point]
        let members = match over {
            Over::Layers => self.real.widen(1) & self.table.part(0).cast(Type::Integer).widen(1).equals(numbers()),
            Over::Slots(_) => self.real.widen(1) & self.ranks().equals(numbers()),
            _ => self.real.widen(1),
        };
        let sizes = || members.count(2).widen(2);
        let sums = || members.cast(Type::Float).with("MatMul", values);
        let pooled = match reduce {
            Reduce::Sum => sums(),
            Reduce::Mean => sums() / sizes().at_least(1).cast(Type::Float),
            Reduce::Max => sizes().above(0).choose(members.widen(3).choose(values.widen(1), f32::MIN).largest(2), 0.0),
        };
        pooled.transpose(&[0, 2, 1]).widen(2)
    }

    pub(super) fn spread(self, pixel: Wire<'a>) -> Wire<'a> {
        pixel.reshape(&[0, 1, -1]) * self.real.cast(Type::Float).widen(2)
    }

    /// `[event, point, rank]`. Where an event has too few points, the nearest is repeated.
    pub(super) fn nearest(self, points: Wire<'a>, k: usize) -> Wire<'a> {
        // In doubles, since the squares cancel. Rounded back, equal distances are equal again.
        let points = points.cast(Type::Double);
        let (squares, products) = ((points * points).sum(2), points.with("MatMul", points.transpose(&[0, 2, 1])));
        let distances = (squares.widen(1) + squares.widen(2) - products - products).cast(Type::Float);
        let lists = self.real.widen(1).choose(distances, f32::MAX).smallest(points.length(1).at_most(k as i64));
        self.is_neighbour(lists).choose(lists, lists.slice(2, 0..1))
    }

    /// `[event, 1, rank]`
    fn is_neighbour(self, lists: Wire<'a>) -> Wire<'a> {
        lists.length(2).range().below(self.counts).widen(1)
    }

    /// The table of `edges`, which has axes `[event, point, rank, channel]`, pooled to a map.
    pub(super) fn edge_image(self, edges: Wire<'a>, [rows, columns]: [usize; 2]) -> Wire<'a> {
        let by_rank = adaptive_max(edges, self.counts, rows).transpose(&[0, 2, 1, 3]);
        adaptive_max(by_rank, self.counts.at_most(edges.length(2)), columns).transpose(&[0, 3, 2, 1])
    }

    pub(super) fn gravity(self, coordinates: Wire<'a>, features: Wire<'a>, lists: Wire<'a>) -> Wire<'a> {
        let offsets = coordinates.take(lists) - coordinates.widen(2);
        let values = features.take(lists) * ((offsets * offsets).sum(3) * -GRAVITY).apply("Exp").widen(3);
        let weights = self.is_neighbour(lists).cast(Type::Float);
        let mean = (values * weights.widen(3)).sum(2) / weights.sum(2).at_least(1.0).widen(2);
        lists.onnx.concat(&[mean, values.largest(2)], 2)
    }
}

/// The maxima in so many equal parts of each event's first `counts` entries.
fn adaptive_max<'a>(values: Wire<'a>, counts: Wire<'a>, parts: usize) -> Wire<'a> {
    let (numbers, parts) = (values.onnx.list(&Vec::from_iter(0..parts as i64)), parts as i64);
    let counts = counts.at_least(1);
    let (first, last) = (numbers * counts / parts, ((numbers + 1) * counts - 1) / parts);
    let steps = (values.length(1) / parts + 2).range();
    values.take((first.widen(2) + steps).at_most(last.widen(2))).largest(2)
}
