//! Events with their true photons, as the trainer takes them for a network that sees the image of a wall.

use caloscope_core::{Deposits, Grid, Photon};
use caloscope_nn::{Batch, Examples, Loss};
use caloscope_sim::TrainingEvent;
use rayon::prelude::*;

use crate::{OutputDecoder, TrainingRange};

pub type EventWithPhotons = (Deposits, Vec<Photon>);

pub struct FinderExamples<'a> {
    pub grid: Grid,
    pub decoder: OutputDecoder,
    /// Events in an epoch.
    pub count: usize,
    /// The event with a number in an epoch. Mixing makes new ones for each epoch.
    pub event: &'a (dyn Fn(usize, usize) -> TrainingEvent + Sync),
}

impl FinderExamples<'_> {
    /// The range of its first events, which are enough to tell.
    pub fn range(&self) -> TrainingRange {
        (0..self.count.min(20_000))
            .fold(TrainingRange::default(), |range, number| range.including((self.event)(number, 0).deposits.cells()))
    }
}

impl Examples for FinderExamples<'_> {
    type Truth = Vec<TrainingEvent>;

    fn count(&self) -> usize {
        self.count
    }

    fn batch(&self, numbers: &[usize], epoch: usize) -> (Batch, Self::Truth) {
        let events: Self::Truth = numbers.par_iter().map(|&number| (self.event)(number, epoch)).collect();
        let mut batch = Batch::default();
        events.iter().for_each(|event| batch.push(self.grid.points(event.deposits.cells())));
        (batch, events)
    }

    fn loss(&self, outputs: &[f32], truth: &Self::Truth, gradient: &mut [f32]) -> Loss {
        let len = outputs.len() / truth.len();
        let events = outputs.par_chunks(len).zip(gradient.par_chunks_mut(len)).zip(truth);
        let losses = events.map(|((output, gradient), TrainingEvent { deposits, photons, .. })| {
            self.decoder.as_decode().loss(self.grid, (deposits.cells(), photons), output, gradient)
        });
        Loss { sum: losses.collect::<Vec<_>>().iter().sum(), mistakes: None }
    }
}
