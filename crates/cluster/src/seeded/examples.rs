//! Events as the trainer takes them: a batch holds the seeds of its events.

use caloscope_core::Photon;
use caloscope_nn::{Batch, Examples, Loss};
use caloscope_sim::TrainingEvent;
use rayon::prelude::*;

use super::{
    SeedCoding,
    census::Wall,
    features::{FEATURES, Times, batch},
    outputs::{OUTPUTS, SeedOutputs},
    range::SeedRange,
    seeds::SeededEvent,
};

/// The least score of a cluster. It was chosen on simulated events of `bgo`, for at most 1.5% fakes.
const CUT: f32 = 0.6;
/// The same in `bgo-timed`, for 0.7%. A network that has seen times makes far fewer fakes with them.
const TIMED_CUT: f32 = 0.45;
/// So many events tell the range of all.
const RANGE_EVENTS: usize = 20_000;

pub struct SeedExamples<'a> {
    pub wall: &'a Wall,
    /// Events in an epoch.
    pub count: usize,
    /// The event with a number in an epoch. Mixing makes new ones for each epoch.
    pub event: &'a (dyn Fn(usize, usize) -> TrainingEvent + Sync),
}

impl SeedExamples<'_> {
    /// How to read a network that has learned from these events.
    pub fn coding(&self) -> SeedCoding {
        let of_event = |number: usize| {
            let TrainingEvent { deposits, readout, photons } = (self.event)(number, 0);
            let event = SeededEvent::new(self.wall, &readout, &deposits);
            (SeedRange::of(&event, photons.len() as f32 * self.wall.per_thousand), event.time_window.is_some())
        };
        let events = (0..self.count.min(RANGE_EVENTS)).into_par_iter().map(of_event);
        let (range, has_times) = events.reduce(Default::default, |a, b| (a.0.including(b.0), a.1 || b.1));
        let (timed_cut, times) = if has_times { (TIMED_CUT, Times::Shown) } else { (CUT, Times::Hidden) };
        SeedCoding { cut: CUT, timed_cut, range, times }
    }
}

impl Examples for SeedExamples<'_> {
    type Truth = Vec<(SeededEvent, Vec<Photon>)>;

    fn count(&self) -> usize {
        self.count
    }

    fn batch(&self, numbers: &[usize], epoch: usize) -> (Batch, Self::Truth) {
        let prepare = |&number: &usize| {
            let TrainingEvent { deposits, photons, readout } = (self.event)(number, epoch);
            let event = SeededEvent::new(self.wall, &readout, &deposits);
            (event.features(self.wall, &readout, Times::Shown), (event, photons))
        };
        let (features, truth): (Vec<_>, Self::Truth) = numbers.par_iter().map(prepare).unzip();
        // A step needs an input, even if no event has a seed. Its output has no loss.
        let filler = features.iter().all(Vec::is_empty).then_some(&[0.0; FEATURES]);
        (batch(features.iter().flatten().chain(filler)), truth)
    }

    fn loss(&self, mut outputs: &[f32], truth: &Self::Truth, mut gradient: &mut [f32]) -> Loss {
        let mut events = Vec::with_capacity(truth.len());
        for (event, photons) in truth {
            let own = ..OUTPUTS * event.seeds.len();
            let values = outputs.split_off(own).unwrap_or_default();
            let own_gradient = gradient.split_off_mut(own).unwrap_or_default();
            events.push((SeedOutputs { grid: self.wall.grid, event, values }, photons, own_gradient));
        }
        gradient.fill(0.0);
        let losses = events.into_par_iter().map(|(outputs, photons, gradient)| outputs.loss(photons, gradient));
        Loss { sum: losses.collect::<Vec<_>>().iter().sum(), mistakes: None }
    }
}
