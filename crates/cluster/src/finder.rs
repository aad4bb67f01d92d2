//! A trained network that finds clusters.

use caloscope_core::{Cell, Grid};
use caloscope_nn::{Batch, Predictor};
use rayon::prelude::*;

use crate::{Cluster, Coding, Map};

/// An autoencoder's output is sixteen times its input, so only so many are held.
const EVENTS_AT_ONCE: usize = 128;

pub struct Finder {
    grid: Grid,
    coding: Coding,
    predictor: Box<dyn Predictor>,
}

impl Finder {
    pub fn new(grid: Grid, coding: Coding, predictor: Box<dyn Predictor>) -> Self {
        Self { grid, coding, predictor }
    }

    /// Each event's clusters, the most energetic first.
    pub fn find(&self, events: &[&[Cell]]) -> Vec<Vec<Cluster>> {
        let mut found = Vec::with_capacity(events.len());
        for events in events.chunks(EVENTS_AT_ONCE) {
            let outputs = self.outputs(events);
            found.par_extend(outputs.par_chunks(outputs.len() / events.len()).zip(events).map(|(output, cells)| {
                let mut clusters =
                    if cells.is_empty() { Vec::new() } else { self.coding.code().clusters(self.grid, cells, output) };
                clusters.sort_by(|a, b| b.energy.total_cmp(&a.energy));
                clusters
            }));
        }
        found
    }

    /// The network's answer before it is made into clusters.
    pub fn raw_output(&self, cells: &[Cell]) -> Map {
        self.coding.code().picture(self.grid, &self.outputs(&[cells]))
    }

    fn outputs(&self, events: &[&[Cell]]) -> Vec<f32> {
        let mut batch = Batch::default();
        events.iter().for_each(|cells| batch.push(self.grid.points(cells)));
        self.predictor.predict(&batch)
    }
}
