//! The cluster finders' networks, a file each.

mod autoencoder;
mod heatmap;

use caloscope_core::Grid;
use caloscope_nn::{Builder, Graph, Init, Result, Training, Value};

use crate::Coding;

pub const ARCHITECTURES: &[Architecture] = &[autoencoder::MODEL_2, heatmap::HEATMAP];

#[derive(Clone, Copy)]
pub struct Architecture {
    pub name: &'static str,
    pub init: Init,
    pub training: Training,
    pub coding: Coding,
    network: for<'a> fn(&'a Builder) -> Value<'a>,
}

impl Architecture {
    pub fn graph(&self, grid: Grid) -> Result<Graph> {
        let net = Builder::new(grid.volume());
        net.finish((self.network)(&net))
    }
}
