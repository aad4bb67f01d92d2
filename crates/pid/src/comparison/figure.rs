//! Errors from each event's influence on a figure, which is how far the figure would move without it.
//!
//! The variance is the sum of the squared influences. Those of one family add up first, so copies of an event do not
//! shrink an error, and an event that is in both samples cancels in their difference.

use std::collections::HashMap;

use super::Group;

/// NaN where there are too few events.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Measured {
    pub value: f64,
    pub error: f64,
}

pub struct Figure {
    pub value: f64,
    /// One for each event of a group.
    pub influences: Vec<f64>,
}

impl Figure {
    pub fn mean(values: &[f64], weights: &[f64]) -> Self {
        let (total, events) = (weights.iter().sum::<f64>(), values.iter().zip(weights));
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

impl Group {
    pub(super) fn measured(&self, Figure { value, influences }: Figure) -> Measured {
        // Each slice's share of the weight is fixed, so only what varies within a slice counts.
        let place = |event: usize| (self.slices[event], self.events[event].side);
        let mut totals = HashMap::<_, [f64; 2]>::new();
        for (event, (influence, specimen)) in influences.iter().zip(&self.events).enumerate() {
            let [influences, weights] = totals.entry(place(event)).or_default();
            (*influences, *weights) = (*influences + influence, *weights + specimen.weight);
        }
        let within = |event: usize| {
            let [total, weight] = totals[&place(event)];
            influences[event] - total * self.events[event].weight / weight
        };
        let (mut variance, mut first) = (0.0, 0);
        for family in self.events.chunk_by(|a, b| a.family == b.family) {
            variance += (first..first + family.len()).map(within).sum::<f64>().powi(2);
            first += family.len();
        }
        // What is left of influences that cancel is rounding.
        let rounding = 1e-9 * influences.iter().map(|influence| influence * influence).sum::<f64>();
        let error = if variance < rounding { 0.0 } else { variance.sqrt() };
        Measured { value, error: if self.counts().contains(&1) { f64::NAN } else { error } }
    }
}
