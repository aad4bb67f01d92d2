//! A trained network that gives each class's probability.

use caloscope_core::{Cell, Grid};
use caloscope_nn::{Batch, Predictor};

pub struct Classifier {
    grid: Grid,
    classes: Vec<String>,
    predictor: Box<dyn Predictor>,
}

impl Classifier {
    pub fn new(grid: Grid, classes: Vec<String>, predictor: Box<dyn Predictor>) -> Self {
        Self { grid, classes, predictor }
    }

    /// In alphabetical order.
    pub fn classes(&self) -> &[String] {
        &self.classes
    }

    /// For each event, the probability of each class; none for an event without cells.
    pub fn probabilities(&self, events: &[&[Cell]]) -> Vec<Vec<f32>> {
        let logits =
            self.predictor.predict(&batch(self.grid, events.iter().copied().filter(|cells| !cells.is_empty())));
        let mut answers = logits.chunks(self.classes.len()).map(softmax);
        events.iter().map(|cells| cells.first().and_then(|_| answers.next()).unwrap_or_default()).collect()
    }

    /// The most probable class, or `empty` without probabilities.
    pub fn verdict(&self, probabilities: &[f32]) -> &str {
        largest(probabilities).map_or("empty", |class| &self.classes[class])
    }
}

pub fn batch<'a>(grid: Grid, events: impl Iterator<Item = &'a [Cell]>) -> Batch {
    let mut batch = Batch::default();
    events.for_each(|cells| batch.push(grid.points(cells)));
    batch
}

/// Of equal values, the first.
pub fn largest(values: &[f32]) -> Option<usize> {
    (0..values.len()).rev().max_by(|&a, &b| values[a].total_cmp(&values[b]))
}

/// ln Σ exp, without overflow.
pub fn log_sum_exp(logits: &[f32]) -> f64 {
    let top = f64::from(logits.iter().copied().fold(f32::MIN, f32::max));
    top + logits.iter().map(|&logit| (f64::from(logit) - top).exp()).sum::<f64>().ln()
}

fn softmax(logits: &[f32]) -> Vec<f32> {
    let total = log_sum_exp(logits);
    logits.iter().map(|&logit| (f64::from(logit) - total).exp() as f32).collect()
}
