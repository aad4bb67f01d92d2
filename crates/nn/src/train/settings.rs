//! How a network is trained.

use std::f32::consts::PI;

use serde::{Deserialize, Serialize};

use crate::{Precision, UpdateRule};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Training {
    pub optimiser: Optimiser,
    /// The highest learning rate.
    pub rate: f32,
    pub schedule: Schedule,
    /// The most events in a step. An epoch is cut into equal batches, so that the last is not a small remainder.
    pub batch: usize,
    pub epochs: usize,
    pub seed: u64,
    /// `None` asks for the fastest that the device has. A model's file says which one that was.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub precision: Option<Precision>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Optimiser {
    /// With a momentum of 0.9 and no weight decay.
    Sgd,
    /// With a weight decay of 0.01.
    AdamW,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Schedule {
    Constant,
    /// Down to zero along half a cosine.
    Cosine,
    /// Up in a straight line over the first tenth of the steps, and then as `Cosine`.
    OneCycle,
}

impl Training {
    /// The rule for a step, counted from 0, among `steps`.
    pub fn rule(&self, step: u64, steps: u64) -> UpdateRule {
        const WARM_UP: f32 = 0.1;
        let progress = (step as f32 + 0.5) / steps as f32;
        let cosine = |progress: f32| 0.5 * (1.0 + (PI * progress).cos());
        let rate = self.rate
            * match self.schedule {
                Schedule::Constant => 1.0,
                Schedule::Cosine => cosine(progress),
                Schedule::OneCycle if progress < WARM_UP => progress / WARM_UP,
                Schedule::OneCycle => cosine((progress - WARM_UP) / (1.0 - WARM_UP)),
            };
        match self.optimiser {
            Optimiser::Sgd => UpdateRule::Sgd { rate, momentum: 0.9 },
            Optimiser::AdamW => UpdateRule::AdamW { rate, decay: 0.01, step: step + 1 },
        }
    }
}
