//! The classifiers' networks, a file each. Each gives one logit a class.

mod compact;
mod resnet;

use caloscope_core::Detector;
use caloscope_nn::{Builder, Graph, Init, Optimiser, Result, Schedule, Training, Value};

pub const ARCHITECTURES: &[Architecture] = &[resnet::RESNET, compact::COMPACT];

#[derive(Clone, Copy)]
pub struct Architecture {
    pub name: &'static str,
    pub init: Init,
    pub training: Training,
    network: for<'a> fn(&'a Builder, &Blueprint) -> Value<'a>,
}

/// What a network is fitted to.
pub struct Blueprint<'a> {
    pub detector: &'a Detector,
    pub classes: usize,
}

impl Architecture {
    pub fn graph(&self, blueprint: &Blueprint) -> Result<Graph> {
        let net = Builder::new(blueprint.detector.grid().volume());
        net.finish((self.network)(&net, blueprint))
    }
}

/// How the identification paper trains its networks.
const fn published(batch: usize, rate: f32) -> Training {
    Training { optimiser: Optimiser::Sgd, rate, schedule: Schedule::Constant, batch, epochs: 200, seed: 1 }
}
