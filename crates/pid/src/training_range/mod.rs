//! Whether an event is like those that a classifier has learned from.
//!
//! A network's own probabilities cannot tell, since it is as sure of a shower that runs backwards as of any other. So each
//! class has a region in twelve numbers that describe a shower, and an event in no region is out of range.

mod mixture;
mod summary;

use caloscope_core::Moments;
use caloscope_nn::Examples;
use mixture::Gaussian;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use summary::NUMBERS;
pub use summary::{ShowerSummary, summaries};

/// The share of a class's own events that its region may leave out.
const LEFT_OUT: f64 = 0.001;
const EVENTS_PER_GAUSSIAN: usize = 100;
const MAX_GAUSSIANS: usize = 12;
/// More events of a class would slow the fit, and hardly change it.
const MAX_EVENTS: usize = 20_000;
/// No Gaussian is narrower than this share of a number's spread among all events, since some take only a few values.
const LEAST_WIDTH: f64 = 0.07;
/// A region from n events is widened by this over √n, since new events lie further out than those that it was fitted to.
const WIDENING: f32 = 15.0;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct TrainingRange(Vec<Region>);

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Region {
    class: usize,
    gaussians: Vec<Gaussian>,
    /// The greatest distance from the nearest Gaussian.
    limit: f32,
}

impl TrainingRange {
    /// Of examples whose truth is each event's class and weight.
    pub fn of(examples: &impl Examples<Truth = Vec<(usize, f32)>>) -> Self {
        let mut by_class = Vec::<Vec<ShowerSummary>>::new();
        let mut moments = [Moments::default(); NUMBERS];
        for numbers in Vec::from_iter(0..examples.count()).chunks(1024) {
            let (batch, truth) = examples.batch(numbers, 0);
            for (summary, (class, weight)) in summaries(&batch).zip(truth) {
                if weight > 0.0 && summary.iter().all(|number| number.is_finite()) {
                    by_class.resize(by_class.len().max(class + 1), Vec::new());
                    by_class[class].push(summary);
                    moments.iter_mut().zip(summary).for_each(|(moments, number)| moments.add(number.into()));
                }
            }
        }
        let least_variances = moments.map(|moments| (LEAST_WIDTH * moments.sigma()).powi(2) + 1e-4);
        let classes = by_class.par_iter().enumerate().filter(|(_, summaries)| !summaries.is_empty());
        Self(classes.map(|(class, summaries)| Region::around(class, summaries, &least_variances)).collect())
    }

    /// Adds another's regions for some of its classes.
    pub fn extend(&mut self, other: &Self, is_wanted: impl Fn(usize) -> bool) {
        self.0.extend(other.0.iter().filter(|region| is_wanted(region.class)).cloned());
    }

    /// `likeliest` is the event's most probable class, whose regions are tried first to save time.
    pub fn holds(&self, summary: &ShowerSummary, likeliest: usize) -> bool {
        let own = self.0.iter().filter(|region| region.class == likeliest);
        own.chain(self.0.iter().filter(|region| region.class != likeliest)).any(|region| region.holds(summary))
    }
}

impl Region {
    fn around(class: usize, summaries: &[ShowerSummary], least_variances: &[f64; NUMBERS]) -> Self {
        let some: Vec<_> = summaries.iter().copied().step_by(summaries.len().div_ceil(MAX_EVENTS)).collect();
        let count = (some.len() / EVENTS_PER_GAUSSIAN).clamp(1, MAX_GAUSSIANS);
        let gaussians = mixture::fit(&some, count, least_variances);
        let distance = |summary| gaussians.iter().map(|gaussian| gaussian.distance(summary)).fold(f32::MAX, f32::min);
        let mut distances: Vec<_> = some.iter().map(distance).collect();
        distances.sort_by(|a, b| b.total_cmp(a));
        let furthest = distances[(LEFT_OUT * some.len() as f64) as usize].max(NUMBERS as f32);
        Self { class, limit: furthest * (1.0 + WIDENING / (some.len() as f32).sqrt()), gaussians }
    }

    fn holds(&self, summary: &ShowerSummary) -> bool {
        self.gaussians.iter().any(|gaussian| gaussian.distance(summary) <= self.limit)
    }
}
