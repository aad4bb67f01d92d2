//! A detector, as its TOML file describes it. One that exists is valid.

mod cells;
mod description;

use std::{collections::BTreeMap, path::Path};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

pub use cells::Cell;
use description::Description;
pub use description::{Beam, Grid, Material, Physics, Pileup, Response, Slab};

use crate::{Context, Error, Result, choices, invalid};

const BUILT_IN: &[(&str, &str)] =
    &[("ahcal", include_str!("../../detectors/ahcal.toml")), ("bgo", include_str!("../../detectors/bgo.toml"))];

/// It is stored as its TOML text, so that event files and models carry all of it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Detector {
    description: Description,
    toml: String,
}

impl Detector {
    /// A built-in detector by its name, or the one in a TOML file.
    pub fn open(name: &str) -> Result<Self> {
        if let Some((_, toml)) = BUILT_IN.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)) {
            Self::from_toml(toml)
        } else if Path::new(name).extension().is_some() {
            Self::from_toml(&std::fs::read_to_string(name).at(name)?).at(name)
        } else {
            let known = choices(name, Self::built_in_names());
            Err(invalid!("unknown detector {name:?}. {known} A detector of your own is a .toml file."))
        }
    }

    pub fn from_toml(toml: &str) -> Result<Self> {
        Ok(Self { description: Description::parse(toml)?, toml: toml.to_owned() })
    }

    pub fn built_in_names() -> impl Iterator<Item = &'static str> {
        BUILT_IN.iter().map(|&(name, _)| name)
    }

    pub fn name(&self) -> &str {
        &self.description.name
    }

    pub fn grid(&self) -> Grid {
        self.description.grid
    }

    /// The slabs in front of the first layer.
    pub fn cover(&self) -> &[Slab] {
        &self.description.cover
    }

    /// The slabs of each layer, front to back. Exactly one is sensitive.
    pub fn layer(&self) -> &[Slab] {
        &self.description.layer
    }

    /// The materials that are not Geant4's own.
    pub fn materials(&self) -> &BTreeMap<String, Material> {
        &self.description.materials
    }

    pub fn physics(&self) -> &Physics {
        &self.description.physics
    }

    pub fn beam(&self) -> Beam {
        self.description.beam
    }

    pub fn response(&self) -> Response {
        self.description.response
    }

    /// The photons of an event, for a detector that sees many at once.
    pub fn pileup(&self) -> Option<Pileup> {
        self.description.pileup
    }

    /// The distance from one sensitive layer to the next, in mm.
    pub fn layer_spacing(&self) -> f64 {
        self.layer().iter().map(|slab| slab.thickness.0).sum()
    }

    /// Equal for detectors that differ at most in name, beam and response: those share models and shower libraries.
    pub fn geometry_id(&self) -> u64 {
        let Description { grid, cover, layer, materials, physics, .. } = &self.description;
        xxh3_64(format!("{grid:?} {cover:?} {layer:?} {materials:?} {physics:?}").as_bytes())
    }
}

impl TryFrom<String> for Detector {
    type Error = Error;
    fn try_from(toml: String) -> Result<Self> {
        Self::from_toml(&toml)
    }
}

impl From<Detector> for String {
    fn from(detector: Detector) -> Self {
        detector.toml
    }
}
