//! A network's input: for each event, the points of a volume that have a value.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::FittedLine;

pub(crate) const THINNING_PRIME: i64 = (1 << 31) - 1;
pub(crate) const THINNING_FACTORS: [i64; 3] = [1_103_515_245, 747_796_405, 277_803_737];
/// A key's lowest 30 bits are the point's index, so that no two keys of an event are equal.
pub(crate) const THINNING_INDEX_RANGE: i64 = 1 << 30;

/// A pseudo-random key for a point. Thinning keeps the points with the lowest keys.
///
/// It uses only sums, products and remainders of 64-bit integers, so that an ONNX export can make the same choice.
fn thinning_key(index: usize, salt: u64) -> i64 {
    let start = index as i64 * THINNING_FACTORS[0] + (salt % THINNING_PRIME as u64) as i64 * THINNING_FACTORS[1];
    let scramble = |hash: i64, term: i64| (hash * hash + term) % THINNING_PRIME;
    let hash = THINNING_FACTORS.into_iter().fold(start % THINNING_PRIME, scramble);
    hash * THINNING_INDEX_RANGE + index as i64
}

/// A hit as a network sees it. Its value is usually its energy.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Point {
    /// `[layer, row, column]`
    pub place: [f32; 3],
    pub value: f32,
    /// Since the event's start, and zero where there are no times.
    pub time: f32,
}

/// The points of several events, one event after another and without padding.
#[derive(Clone, Debug)]
pub struct Batch {
    points: Vec<Point>,
    /// The index of each event's first point, followed by the total number of points.
    starts: Vec<usize>,
    /// Each event's total value before it was thinned; empty in a batch that was not.
    totals: Vec<f32>,
}

impl Default for Batch {
    fn default() -> Self {
        Self { points: Vec::new(), starts: vec![0], totals: Vec::new() }
    }
}

impl Batch {
    /// Adds an event. Its points must lie in the graph's volume, sorted by place, with values above zero.
    pub fn push(&mut self, points: impl IntoIterator<Item = ([f32; 3], f32)>) {
        self.push_points(points.into_iter().map(|(place, value)| Point { place, value, time: 0.0 }));
    }

    /// As [`Self::push`], for points with times.
    pub fn push_points(&mut self, points: impl IntoIterator<Item = Point>) {
        self.points.extend(points);
        self.starts.push(self.points.len());
    }

    pub fn events(&self) -> usize {
        self.starts.len() - 1
    }

    /// The points of all events.
    pub fn points(&self) -> &[Point] {
        &self.points
    }

    /// Where an event lies among [`Self::points`].
    pub fn range(&self, event: usize) -> Range<usize> {
        self.starts[event]..self.starts[event + 1]
    }

    pub fn event(&self, event: usize) -> &[Point] {
        &self.points[self.range(event)]
    }

    /// The sum of an event's values, with those that thinning has dropped.
    pub fn total(&self, event: usize) -> f32 {
        let sum = || self.event(event).iter().map(|point| f64::from(point.value)).sum::<f64>() as f32;
        self.totals.get(event).copied().unwrap_or_else(sum)
    }

    /// Keeps a uniform random sample of at most `max_points` points of each event, in their order.
    ///
    /// The sample depends on `seed` and the event's index in the batch. Without a seed, it depends only on the event's
    /// number of points.
    pub(crate) fn thinned(&self, max_points: usize, seed: Option<u64>) -> Self {
        let mut thinned = Self::default();
        for event in 0..self.events() {
            let points = self.event(event);
            thinned.totals.push(self.total(event));
            if points.len() <= max_points {
                thinned.push_points(points.iter().copied());
                continue;
            }
            let salt = seed.map_or(points.len() as u64, |seed| seed.wrapping_add(event as u64));
            let mut keys: Vec<i64> = (0..points.len()).map(|index| thinning_key(index, salt)).collect();
            let limit = *keys.select_nth_unstable(max_points - 1).1;
            let kept = points.iter().enumerate().filter(|&(index, _)| thinning_key(index, salt) <= limit);
            thinned.push_points(kept.map(|(_, &point)| point));
        }
        thinned
    }

    pub fn slice(&self, events: Range<usize>) -> Self {
        let starts = &self.starts[events.start..=events.end];
        Self {
            points: self.points[starts[0]..self.starts[events.end]].to_vec(),
            starts: starts.iter().map(|start| start - starts[0]).collect(),
            totals: self.totals.get(events).unwrap_or_default().to_vec(),
        }
    }
}

/// A number that describes a point within its event.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Feature {
    Value,
    /// The value over the event's total.
    Share,
    Layer,
    Row,
    Column,
    /// The distance within the layer from the event's own axis, which is its value-weighted mean row and column.
    Radius,
    /// The same from the line that fits the points best, which follows an inclined event.
    InclinedRadius,
    /// How many rows or columns that line moves from one layer to the next.
    Slope,
    /// The sum of the event's values, also of the points that thinning has dropped.
    Total,
    /// The time since the event's start.
    Time,
}

impl Feature {
    pub(crate) fn compute(self, batch: &Batch, number: usize, output: &mut [f32]) {
        let event = batch.event(number);
        let outputs_and_points = output.iter_mut().zip(event);
        match self {
            Self::Value => outputs_and_points.for_each(|(output, point)| *output = point.value),
            Self::Layer => outputs_and_points.for_each(|(output, point)| *output = point.place[0]),
            Self::Row => outputs_and_points.for_each(|(output, point)| *output = point.place[1]),
            Self::Column => outputs_and_points.for_each(|(output, point)| *output = point.place[2]),
            Self::Time => outputs_and_points.for_each(|(output, point)| *output = point.time),
            Self::Total => output.fill(batch.total(number)),
            Self::Share => {
                let [total, ..] = weighted_sums(event);
                outputs_and_points.for_each(|(output, point)| *output = point.value / total);
            }
            Self::Radius => {
                let [total, row, column] = weighted_sums(event);
                let row = row / total;
                let column = column / total;
                for (output, Point { place, .. }) in outputs_and_points {
                    *output = ((place[1] - row).powi(2) + (place[2] - column).powi(2)).sqrt();
                }
            }
            Self::InclinedRadius => {
                let line = FittedLine::through(event);
                outputs_and_points.for_each(|(output, point)| *output = line.distance(point));
            }
            Self::Slope => output.fill(FittedLine::through(event).slope()),
        }
    }
}

/// `[Σ value, Σ value·row, Σ value·column]`
fn weighted_sums(event: &[Point]) -> [f32; 3] {
    let add = |sums: [f64; 3], &Point { place: [_, row, column], value, .. }: &Point| {
        [sums[0] + f64::from(value), sums[1] + f64::from(value * row), sums[2] + f64::from(value * column)]
    };
    event.iter().fold([0.0; 3], add).map(|sum| sum as f32)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thinning_is_even_and_in_inference_ignores_the_rest_of_the_batch() {
        let mut batch = Batch::default();
        for points in [3, 100, 100] {
            batch.push((0..points).map(|index| ([index as f32, 0.0, 0.0], 1.0)));
        }
        let fixed = batch.thinned(25, None);
        assert_eq!((fixed.event(0), fixed.event(1).len(), fixed.event(1)), (batch.event(0), 25, fixed.event(2)));
        assert_eq!(fixed.slice(1..3).total(1), 100.0);
        let mut kept = [0; 100];
        for seed in 0..2000 {
            batch.thinned(25, Some(3 * seed)).event(1).iter().for_each(|point| kept[point.place[0] as usize] += 1);
        }
        assert!(kept.iter().all(|times| (420..580).contains(times)), "{kept:?}");
    }
}
