//! Varies the energy scale and the dead channels in training, so that a classifier tolerates a detector's faults.

use std::ops::RangeInclusive;

use caloscope_core::{Geometry, Seed};
use caloscope_nn::{Batch, Examples, Loss};
use caloscope_task::Distortion;
use rand::Rng;

use crate::LabelledExamples;

const ENERGY_SCALES: RangeInclusive<f32> = 0.85..=1.15;
/// A share below zero means none, so that a third of the events stay whole.
const DEAD_CHANNELS: RangeInclusive<f32> = -0.06..=0.12;

/// A sample whose events get another energy scale and other dead channels in each epoch.
pub struct VariedExamples<'a> {
    pub sample: LabelledExamples<'a>,
    pub geometry: &'a Geometry,
    pub seed: Seed,
}

impl Examples for VariedExamples<'_> {
    type Truth = Vec<(usize, f32)>;

    fn count(&self) -> usize {
        self.sample.count()
    }

    fn batch(&self, numbers: &[usize], epoch: usize) -> (Batch, Self::Truth) {
        let vary = |&number: &usize| {
            let mut random = self.seed.stream("response", (epoch * self.count() + number) as u64);
            let [energy_scale, dead_channels] = [ENERGY_SCALES, DEAD_CHANNELS].map(|range| random.random_range(range));
            let deposits = &self.sample.showers[number].deposits;
            let varied =
                Distortion { energy_scale, dead_channels, shift: 0 }.apply(self.geometry, deposits, &mut random);
            // A network is never asked about an event without hits.
            if varied.is_empty() { deposits.clone() } else { varied }
        };
        (self.sample.input.batch(&numbers.iter().map(vary).collect::<Vec<_>>()), self.sample.truth(numbers))
    }

    fn loss(&self, outputs: &[f32], truth: &Self::Truth, gradient: &mut [f32]) -> Loss {
        self.sample.loss(outputs, truth, gradient)
    }
}
