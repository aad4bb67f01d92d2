//! The cluster finders' networks, a file each.

mod autoencoder;
mod heatmap;
mod heatmap_image;

use caloscope_core::{Error, Grid, Result, invalid, refuse};
use caloscope_nn::{Builder, Graph, Init, Training, Value};
use caloscope_task::{
    Options,
    train::{Cost, NetworkSize},
};
pub use heatmap::HEATMAP;
pub use heatmap_image::HEATMAP_IMAGE;

use crate::{
    OutputDecoder,
    decoding::{EnergyMapDecoder, SlotDecoder},
    seeded,
};

pub const ARCHITECTURES: &[Architecture] = &[autoencoder::MODEL_1, autoencoder::MODEL_2, HEATMAP, HEATMAP_IMAGE];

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
    Slots(SlotDecoder, NetworkSize),
    /// Slots for photons in each seed. The network sees one seed's window, and no image of the wall.
    Seeds(NetworkSize),
}

impl Design {
    /// This design, with the changes that the options ask for.
    pub fn changed_by(self, options: &mut Options) -> Result<Self> {
        match self {
            Self::Autoencoder(energies) => match options.take("upsample")?.unwrap_or(energies.upsample) {
                upsample @ (1 | 2 | 4) => Ok(Self::Autoencoder(EnergyMapDecoder { upsample, ..energies })),
                _ => Err(Error::setting("upsample", "«upsample» must be 1, 2 or 4")),
            },
            Self::Slots(slots, size) => Ok(Self::Slots(slots, size.changed_by(options)?)),
            Self::Seeds(size) => Ok(Self::Seeds(size.changed_by(options)?)),
        }
    }

    pub fn add_to(self, options: Options) -> Options {
        match self {
            Self::Autoencoder(energies) => options.with("upsample", energies.upsample),
            Self::Slots(_, size) | Self::Seeds(size) => size.add_to(options),
        }
    }

    /// For a network that sees the image of the wall.
    pub fn decoder(self) -> Option<OutputDecoder> {
        match self {
            Self::Autoencoder(energies) => Some(OutputDecoder::Energies(energies)),
            Self::Slots(slots, _) => Some(OutputDecoder::Slots(slots)),
            Self::Seeds(_) => None,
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
        let net = Builder::new(if self.design.decoder().is_some() { grid.volume() } else { seeded::VOLUME });
        net.finish((self.network)(&net, self.design))
            .map_err(|error| invalid!("{} does not fit this detector: {error}", self.name))
    }
}
