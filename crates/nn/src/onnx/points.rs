//! A network's input in ONNX, and the operations on its points. Events are padded to the longest of their batch.

use super::{Type, Wire};
use crate::{
    Feature, FittedLine, GRAVITY, Over, Reduce,
    batch::{THINNING_FACTORS, THINNING_INDEX_RANGE, THINNING_PRIME},
};

// The last axis of a table of points.
const LAYER: usize = 0;
const ROW: usize = 1;
const COLUMN: usize = 2;
const VALUE: usize = 3;
const TIME: usize = 4;

#[derive(Clone, Copy)]
pub enum Input<'a> {
    /// `[event, layer, row, column]`, and zero where there is no point.
    Image(Wire<'a>),
    Points(Points<'a>),
}

/// The points of a batch. Each event's real points come first, in their order, and padding follows.
#[derive(Clone, Copy)]
pub struct Points<'a> {
    /// `[event, point, 5]`: layer, row, column, value and time.
    pub(super) table: Wire<'a>,
    /// `[event, 1]`: the number of real points.
    counts: Wire<'a>,
    /// `[event, point]`: false for padding.
    is_real: Wire<'a>,
    /// `[event, 1]`: the sum of the values before thinning.
    totals: Wire<'a>,
}

impl<'a> Points<'a> {
    /// The points that are kept, in the order of their `keys`. `parts` are the layer, row, column, value and time. All have
    /// axes `[event, point]`.
    pub fn select(parts: [Wire<'a>; 5], kept: Wire<'a>, keys: Wire<'a>) -> Self {
        let table = kept.onnx.concat(&parts.map(|part| part.widen(2)), 2);
        let (places, counts) = Self::kept_in_order(kept, keys);
        Self::new(table.take(places), counts)
    }

    pub fn of_image(image: Wire<'a>, [layers, rows, columns]: [usize; 3]) -> Self {
        let values = image.reshape(&[0, (layers * rows * columns) as i64]);
        let (cells, counts) = Self::kept_in_order(values.above(0.0), values.length(1).range());
        let place = [cells / (rows * columns) as i64, cells / columns as i64 % rows as i64, cells % columns as i64];
        let parts =
            place.map(|at| at.cast(Type::Float)).into_iter().chain([values.take(cells), cells.cast(Type::Float) * 0.0]);
        Self::new(image.onnx.concat(&parts.map(|part| part.widen(2)).collect::<Vec<_>>(), 2), counts)
    }

    /// `[event, 1]`
    pub fn counts(self) -> Wire<'a> {
        self.counts
    }

    /// `[event, point]`: false for padding.
    pub fn is_real(self) -> Wire<'a> {
        self.is_real
    }

    /// The layer, row, column, value and time, with axes `[event, point]`. They are zero for padding.
    pub fn parts(self) -> [Wire<'a>; 5] {
        [LAYER, ROW, COLUMN, VALUE, TIME].map(|part| self.is_real.choose(self.table.part(part), 0.0))
    }

    /// The indices of the kept rows in the order of their keys, `[event, point]`, and their number, `[event, 1]`.
    fn kept_in_order(kept: Wire<'a>, keys: Wire<'a>) -> (Wire<'a>, Wire<'a>) {
        let counts = kept.count(1);
        (kept.choose(keys, i64::MAX).smallest(counts.largest(0).at_least(1)), counts.widen(1))
    }

    fn new(table: Wire<'a>, counts: Wire<'a>) -> Self {
        let is_real = table.length(1).range().below(counts);
        let totals = is_real.choose(table.part(VALUE), 0.0).sum(1).widen(1);
        // The padding is set to one, so that its square root or logarithm is finite and cannot turn a sum into NaN.
        Self { table: is_real.widen(2).choose(table, 1.0), counts, is_real, totals }
    }

    fn indices(self) -> Wire<'a> {
        self.table.length(1).range()
    }

    /// As [`Graph::thin`](crate::Graph::thin) in inference.
    pub(super) fn thinned(self, max_points: usize) -> Self {
        let start = self.indices() * THINNING_FACTORS[0] + self.counts * THINNING_FACTORS[1];
        let hashes = THINNING_FACTORS
            .into_iter()
            .fold(start % THINNING_PRIME, |hash, term| (hash * hash + term) % THINNING_PRIME);
        let kept = self.table.length(1).at_most(max_points as i64);
        let drawn = self.is_real.choose(hashes * THINNING_INDEX_RANGE + self.indices(), i64::MAX).smallest(kept);
        let table = self.table.take(drawn.take(drawn.smallest(kept)));
        Self { totals: self.totals, ..Self::new(table, self.counts.at_most(max_points as i64)) }
    }

    pub(super) fn feature(self, feature: Feature) -> Wire<'a> {
        let values = || self.is_real.choose(self.table.part(VALUE), 0.0);
        let share = || values() / values().sum(1).at_least(f32::MIN_POSITIVE).widen(1);
        let offset = |axis: usize| self.table.part(axis) - (self.table.part(axis) * share()).sum(1).widen(1);
        // As in `FittedLine`, with axes [event, 1].
        let slope = |axis: usize| {
            let covariance = |axis| (offset(axis) * offset(LAYER) * share()).sum(1).widen(1);
            covariance(axis) / (covariance(LAYER) + FittedLine::STIFFNESS)
        };
        let length = |[row, column]: [Wire<'a>; 2]| (row * row + column * column).apply("Sqrt");
        match feature {
            Feature::Layer => self.table.part(LAYER),
            Feature::Row => self.table.part(ROW),
            Feature::Column => self.table.part(COLUMN),
            Feature::Value => self.table.part(VALUE),
            Feature::Time => self.table.part(TIME),
            Feature::Total => self.is_real.choose(self.totals, 1.0),
            Feature::Share => share(),
            Feature::Radius => length([ROW, COLUMN].map(offset)),
            Feature::InclinedRadius => length([ROW, COLUMN].map(|axis| offset(axis) - slope(axis) * offset(LAYER))),
            Feature::Slope => self.is_real.choose(length([ROW, COLUMN].map(slope)), 1.0),
        }
        .widen(2)
    }

    /// Pools `values`, which has axes `[event, point, channel]`, to a map `[event, channel, 1, group]`.
    pub(super) fn pool(self, values: Wire<'a>, reduce: Reduce, over: Over, groups: usize) -> Wire<'a> {
        let numbers = || values.onnx.integers(&Vec::from_iter(0..groups as i64), &[groups, 1]);
        // [event, group, point]
        let members = match over {
            Over::Layers => {
                self.is_real.widen(1) & self.table.part(LAYER).cast(Type::Integer).widen(1).equals(numbers())
            }
            Over::Slots(_) => self.is_real.widen(1) & self.indices().equals(numbers()),
            _ => self.is_real.widen(1),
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
        // A reshape could not tell the number of channels from a batch without events.
        pixel.part(0).transpose(&[0, 2, 1]) * self.is_real.cast(Type::Float).widen(2)
    }

    /// `[event, point, rank]`. Where an event has too few points, the nearest is repeated.
    pub(super) fn nearest(self, points: Wire<'a>, k: usize) -> Wire<'a> {
        // Doubles are needed since the squares nearly cancel. Rounding back to floats makes equal distances equal
        // again.
        let points = points.cast(Type::Double);
        let squares = (points * points).sum(2);
        let products = points.with("MatMul", points.transpose(&[0, 2, 1]));
        let distances = (squares.widen(1) + squares.widen(2) - products - products).cast(Type::Float);
        let lists = self.is_real.widen(1).choose(distances, f32::MAX).smallest(points.length(1).at_most(k as i64));
        self.is_neighbour(lists).choose(lists, lists.slice(2, 0..1))
    }

    /// `[event, 1, rank]`: whether the event has enough points for a neighbour of this rank.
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

/// Cuts each event's first `counts` entries into `parts` equal parts, and takes the maximum of each.
fn adaptive_max<'a>(values: Wire<'a>, counts: Wire<'a>, parts: usize) -> Wire<'a> {
    let numbers = values.onnx.list(&Vec::from_iter(0..parts as i64));
    let parts = parts as i64;
    let counts = counts.at_least(1);
    let first = numbers * counts / parts;
    let last = ((numbers + 1) * counts - 1) / parts;
    let steps = (values.length(1) / parts + 2).range();
    values.take((first.widen(2) + steps).at_most(last.widen(2))).largest(2)
}
