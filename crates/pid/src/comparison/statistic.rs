//! Errors from each event's influence on a statistic, which is how far the statistic would move without it.
//!
//! The variance is the sum of the squared influences. Those of one family add up first, so copies of an event do not
//! shrink an error, and an event that is in both samples cancels in their difference.

use std::collections::HashMap;

use super::Group;

/// The error, or both numbers, are NaN where there are too few events.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ValueWithError {
    pub value: f64,
    pub error: f64,
}

/// A number that is computed from a group's events, such as a mean.
pub struct Statistic {
    pub value: f64,
    /// One for each event of a group.
    pub influences: Vec<f64>,
}

impl Statistic {
    pub fn mean(values: &[f64], weights: &[f64]) -> Self {
        let total = weights.iter().sum::<f64>();
        let events = values.iter().zip(weights);
        let value = events.clone().map(|(x, weight)| weight * x).sum::<f64>() / total;
        Self { value, influences: events.map(|(x, weight)| weight * (x - value) / total).collect() }
    }

    /// The standard deviation.
    pub fn width(values: &[f64], weights: &[f64]) -> Self {
        let mean = Self::mean(values, weights).value;
        let variance = Self::mean(&values.iter().map(|x| (x - mean).powi(2)).collect::<Vec<_>>(), weights);
        let value = variance.value.sqrt();
        Self { value, influences: variance.influences.iter().map(|influence| influence / (2.0 * value)).collect() }
    }

    /// (self − other) / other
    pub fn relative_to(&self, other: &Self) -> Self {
        let ratio = self.value / other.value;
        let both = self.influences.iter().zip(&other.influences);
        Self {
            value: ratio - 1.0,
            influences: both.map(|(own, theirs)| (own - ratio * theirs) / other.value).collect(),
        }
    }
}

/// Sums over the events of one side in one slice.
#[derive(Clone, Copy, Default)]
struct SliceSums {
    influence: f64,
    weight: f64,
}

impl Group {
    /// Turns the influences of a statistic into its error.
    pub(super) fn with_error(&self, Statistic { value, influences }: Statistic) -> ValueWithError {
        let slice_and_side = |event: usize| (self.slices[event], self.events[event].side);
        let mut slices = HashMap::<_, SliceSums>::new();
        for (index, (influence, event)) in influences.iter().zip(&self.events).enumerate() {
            let sums = slices.entry(slice_and_side(index)).or_default();
            sums.influence += influence;
            sums.weight += event.weight;
        }
        // Each slice's share of the weight is fixed, so only what varies within a slice counts.
        let influence_within_slice = |event: usize| {
            let sums = slices[&slice_and_side(event)];
            influences[event] - sums.influence * self.events[event].weight / sums.weight
        };
        let mut variance = 0.0;
        let mut first = 0;
        for family in self.events.chunk_by(|a, b| a.family == b.family) {
            variance += (first..first + family.len()).map(influence_within_slice).sum::<f64>().powi(2);
            first += family.len();
        }
        // Influences that cancel leave a rounding error, which is no uncertainty.
        let rounding = 1e-9 * influences.iter().map(|influence| influence * influence).sum::<f64>();
        let error = if variance < rounding { 0.0 } else { variance.sqrt() };
        ValueWithError { value, error: if self.counts().contains(&1) { f64::NAN } else { error } }
    }
}
