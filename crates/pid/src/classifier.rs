//! A trained model that gives each class's probability.

use caloscope_core::{Deposits, Geometry, Grid};
use caloscope_nn::{Batch, Predictor};

use crate::{Cut, Trees};

/// More than this, and a column holds something else than classes.
pub const MAX_CLASSES: usize = 256;

pub struct Classifier {
    classes: Vec<String>,
    scorer: Scorer,
    cuts: Vec<Cut>,
}

pub enum Scorer {
    Network(Option<Grid>, Box<dyn Predictor>),
    Trees(Grid, Box<Trees>),
}

impl Classifier {
    pub fn new(classes: Vec<String>, scorer: Scorer) -> Self {
        Self { classes, scorer, cuts: Vec::new() }
    }

    /// Cuts on a class that it lacks are dropped.
    pub fn with_cuts(self, cuts: &[Cut]) -> Self {
        let is_known = |cut: &&Cut| cut.class.max(cut.background.unwrap_or(0)) < self.classes.len();
        Self { cuts: cuts.iter().filter(is_known).cloned().collect(), ..self }
    }

    pub fn cuts(&self) -> &[Cut] {
        &self.cuts
    }

    /// In alphabetical order.
    pub fn classes(&self) -> &[String] {
        &self.classes
    }

    /// For each event, the probability of each class; none for an empty event.
    pub fn probabilities(&self, events: &[&Deposits]) -> Vec<Vec<f32>> {
        let lit = events.iter().copied().filter(|deposits| !deposits.is_empty());
        let logits = match &self.scorer {
            Scorer::Network(grid, predictor) => predictor.predict(&batch(*grid, lit)),
            Scorer::Trees(grid, trees) => trees.logits(*grid, &lit.map(Deposits::cells).collect::<Vec<_>>()),
        };
        let mut answers = logits.chunks(self.classes.len()).map(softmax);
        events
            .iter()
            .map(|deposits| if deposits.is_empty() { Vec::new() } else { answers.next().unwrap_or_default() })
            .collect()
    }

    /// The most probable class, or `empty` without probabilities.
    pub fn verdict(&self, probabilities: &[f32]) -> &str {
        largest(probabilities).map_or("empty", |class| &self.classes[class])
    }
}

/// The layers, rows and columns of a network's input. Points have none.
pub fn volume(geometry: &Geometry) -> [usize; 3] {
    geometry.detector().map_or([0; 3], |detector| detector.grid().volume())
}

pub fn batch<'a>(grid: Option<Grid>, events: impl Iterator<Item = &'a Deposits>) -> Batch {
    let mut batch = Batch::default();
    for deposits in events {
        match grid {
            Some(grid) => batch.push(grid.points(deposits.cells())),
            None => batch.push(deposits.points().iter().map(|hit| ([hit.z, hit.y, hit.x], hit.energy))),
        }
    }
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
