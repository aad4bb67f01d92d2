//! Events with their true photons, as the trainer takes them.

use caloscope_core::{Cell, Grid, Photon};
use caloscope_nn::{Batch, Examples, Loss};
use rayon::prelude::*;

use crate::Coding;

pub type TrueEvent = (Vec<Cell>, Vec<Photon>);

pub struct Sample<'a> {
    pub grid: Grid,
    pub coding: Coding,
    /// Events in an epoch.
    pub count: usize,
    /// The event with a number in an epoch. Mixing makes new ones for each epoch.
    pub event: &'a (dyn Fn(usize, usize) -> TrueEvent + Sync),
}

impl Sample<'_> {
    /// The coding, with what it needs to know of the detector measured on these events.
    pub fn calibrated(&self) -> Coding {
        let Coding::Heat(mut heat) = self.coding else { return self.coding };
        let (mut deposited, mut incident) = (0.0, 0.0);
        for (cells, photons) in (0..self.count).map(|number| (self.event)(number, 0)) {
            deposited += cells.iter().map(|cell| f64::from(cell.energy)).sum::<f64>();
            incident += photons.iter().map(|photon| f64::from(photon.energy)).sum::<f64>();
        }
        if deposited > 0.0 && incident > 0.0 {
            heat.containment = (deposited / incident) as f32;
        }
        Coding::Heat(heat)
    }
}

impl Examples for Sample<'_> {
    type Truth = Vec<Vec<Photon>>;

    fn count(&self) -> usize {
        self.count
    }

    fn batch(&self, numbers: &[usize], epoch: usize) -> (Batch, Self::Truth) {
        let events: Vec<TrueEvent> = numbers.par_iter().map(|&number| (self.event)(number, epoch)).collect();
        let mut batch = Batch::default();
        events.iter().for_each(|(cells, _)| batch.push(self.grid.points(cells)));
        (batch, events.into_iter().map(|(_, photons)| photons).collect())
    }

    fn loss(&self, outputs: &[f32], truth: &Self::Truth, gradient: &mut [f32]) -> Loss {
        let len = outputs.len() / truth.len();
        let events = outputs.par_chunks(len).zip(gradient.par_chunks_mut(len)).zip(truth);
        let losses =
            events.map(|((output, gradient), photons)| self.coding.code().loss(self.grid, photons, output, gradient));
        Loss { sum: losses.collect::<Vec<_>>().iter().sum(), mistakes: None }
    }
}
