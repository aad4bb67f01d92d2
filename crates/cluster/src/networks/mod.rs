//! The cluster finders' networks, a file each.

mod autoencoder;
mod heatmap;

use caloscope_core::{Error, Grid, Result, invalid, refuse};
use caloscope_nn::{Builder, Graph, Init, Training, Value};
use caloscope_task::{
    Options,
    train::{Cost, NetworkSize},
};
pub use heatmap::HEATMAP;

use crate::{
    OutputDecoder,
    decoding::{EnergyMapDecoder, SlotDecoder},
};

pub const ARCHITECTURES: &[Architecture] = &[autoencoder::MODEL_1, autoencoder::MODEL_2, HEATMAP];

#[derive(Clone, Copy)]
pub struct Architecture {
    pub name: &'static str,
    pub init: Init,
    pub training: Training,
    pub cost: Cost,
    pub design: Design,
    network: for<'a> fn(&'a Builder, Design) -> Value<'a>,
}

/// What a network's output means, and the choices that go with that.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Design {
    /// The energy in bins that are finer than the crystals.
    Autoencoder(EnergyMapDecoder),
    /// Slots for photons in each crystal.
    Heatmap(SlotDecoder, NetworkSize),
}

impl Design {
    /// This design, with the changes that the options ask for.
    pub fn changed_by(self, options: &mut Options) -> Result<Self> {
        match self {
            Self::Autoencoder(energies) => match options.take("upsample")?.unwrap_or(energies.upsample) {
                upsample @ (1 | 2 | 4) => Ok(Self::Autoencoder(EnergyMapDecoder { upsample, ..energies })),
                _ => Err(Error::setting("upsample", "«upsample» must be 1, 2 or 4")),
            },
            Self::Heatmap(slots, size) => Ok(Self::Heatmap(slots, size.changed_by(options)?)),
        }
    }

    pub fn add_to(self, options: Options) -> Options {
        match self {
            Self::Autoencoder(energies) => options.with("upsample", energies.upsample),
            Self::Heatmap(_, size) => size.add_to(options),
        }
    }

    pub fn decoder(self) -> OutputDecoder {
        match self {
            Self::Autoencoder(energies) => OutputDecoder::Energies(energies),
            Self::Heatmap(slots, _) => OutputDecoder::Slots(slots),
        }
    }
}

impl Architecture {
    pub fn named(name: &str) -> Option<&'static Self> {
        ARCHITECTURES.iter().find(|known| known.name.eq_ignore_ascii_case(name))
    }

    pub fn graph(&self, grid: Grid) -> Result<Graph> {
        if grid.layers > 1 {
            refuse!("{} is for one layer of crystals, and this grid has {} layers", self.name, grid.layers);
        }
        let net = Builder::new(grid.volume());
        net.finish((self.network)(&net, self.design))
            .map_err(|error| invalid!("{} does not fit this detector: {error}", self.name))
    }
}
