//! Classifiers' probabilities for one set of events, from which all their figures follow.

use caloscope_core::{Geometry, Grid, Result};
use caloscope_pid::{
    Classifier, Cut, measure,
    metrics::{Sample, Scores, Separation, Truth},
    variables_named,
};

use crate::reading::Shower;

pub struct Entrant {
    pub name: String,
    /// Its colour, dash and marker.
    pub style: usize,
    pub scores: Scores,
    pub cuts: Vec<Cut>,
}

/// Gathers what the events are, one by one.
pub struct Tally {
    truth: Truth,
    grid: Option<Grid>,
    shapes: Vec<Shape>,
}

/// What a cut can bias.
#[derive(Clone, Copy)]
pub struct Shape {
    pub energy: f32,
    /// The layer, for an event with cells in several.
    pub start: Option<f32>,
}

pub struct Trial {
    pub sample: Sample,
    pub shapes: Vec<Shape>,
    pub signal: String,
    pub entrants: Vec<Entrant>,
}

impl Entrant {
    pub fn new(name: &str, style: usize, classifier: &Classifier) -> Self {
        Self {
            name: name.to_owned(),
            style,
            scores: Scores::new(classifier.classes()),
            cuts: classifier.cuts().to_vec(),
        }
    }
}

impl Tally {
    pub fn new(geometry: &Geometry) -> Self {
        let grid = geometry.detector().map(|detector| detector.grid()).filter(|grid| grid.layers > 1);
        Self { truth: Truth::default(), grid, shapes: Vec::new() }
    }

    pub fn add(&mut self, Shower { event, deposits, .. }: &Shower) -> Result<()> {
        let start = variables_named(&["shower_start".to_owned()])?;
        let start = self.grid.and_then(|grid| measure(&start, grid, deposits.cells()).pop());
        let cells = deposits.cells().iter().map(|cell| cell.energy);
        self.shapes.push(Shape { energy: cells.chain(deposits.points().iter().map(|hit| hit.energy)).sum(), start });
        self.truth.add(event)
    }

    pub fn finish(self, signal: impl FnOnce(&Sample) -> Result<String>, entrants: Vec<Entrant>) -> Result<Trial> {
        let sample = self.truth.weigh();
        Ok(Trial { signal: signal(&sample)?, sample, shapes: self.shapes, entrants })
    }
}

impl Trial {
    /// In alphabetical order.
    pub fn backgrounds(&self) -> Vec<String> {
        self.sample.classes().into_iter().filter(|class| *class != self.signal).collect()
    }

    pub fn separation(&self, entrant: &Entrant, background: &str) -> Separation {
        entrant.scores.separation(&self.sample, &self.signal, background)
    }
}
