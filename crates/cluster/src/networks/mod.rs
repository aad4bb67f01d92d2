//! The cluster finders' networks, a file each.

mod autoencoder;
mod heatmap;

use caloscope_core::{Grid, Result, invalid, refuse};
use caloscope_nn::{Builder, Graph, Init, Training, Value};

use crate::OutputDecoder;

pub const ARCHITECTURES: &[Architecture] = &[autoencoder::MODEL_1, autoencoder::MODEL_2, heatmap::HEATMAP];

#[derive(Clone, Copy)]
pub struct Architecture {
    pub name: &'static str,
    pub init: Init,
    pub training: Training,
    pub decoder: OutputDecoder,
    network: for<'a> fn(&'a Builder, OutputDecoder) -> Value<'a>,
}

impl Architecture {
    /// An autoencoder with so many bins along a crystal's side.
    pub fn with_upsampling(mut self, upsample: usize) -> Result<Self> {
        match &mut self.decoder {
            OutputDecoder::Energies(energies) if [1, 2, 4].contains(&upsample) => energies.upsample = upsample,
            OutputDecoder::Energies(_) => refuse!("--upsample must be 1, 2 or 4"),
            OutputDecoder::Slots(_) => refuse!("--upsample does not apply to {}. Leave it out", self.name),
        }
        Ok(self)
    }

    pub fn graph(&self, grid: Grid) -> Result<Graph> {
        if grid.layers > 1 {
            refuse!("{} is for one layer of crystals, and this detector has {} layers", self.name, grid.layers);
        }
        let net = Builder::new(grid.volume());
        net.finish((self.network)(&net, self.decoder))
            .map_err(|error| invalid!("{} does not fit this detector: {error}", self.name))
    }
}
