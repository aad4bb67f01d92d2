//! A detector, as its TOML file describes it. It is checked when it is read, so every [`Detector`] is valid.

mod beam;
mod cells;
mod check;
mod description;
mod identity;
mod outline;

use std::{collections::BTreeMap, path::Path, sync::Arc};

use serde::{Deserialize, Serialize};

pub use beam::Beam;
pub use cells::Cell;
use check::DescriptionChecker;
use description::Description;
pub use description::{Grid, Material, Physics, Pileup, Response, Slab};
use outline::Outline;

use crate::{Context, Error, Length, Result, choices, fault_in_toml, invalid, parse_toml};

const BUILT_IN: &[(&str, &str)] = &[
    ("ahcal", include_str!("../../detectors/ahcal.toml")),
    ("ahcal-beam", include_str!("../../detectors/ahcal-beam.toml")),
    ("bgo", include_str!("../../detectors/bgo.toml")),
    ("padme", include_str!("../../detectors/padme.toml")),
];

/// A calorimeter's geometry, physics, beam and response.
///
/// It is stored as its TOML text, so that event files and models carry all of it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Detector {
    description: Description,
    /// Whether each cell of a layer exists.
    face: Arc<[bool]>,
    /// The indices of the cells that are listed as dead, sorted.
    dead: Arc<[u32]>,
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
        let mut description: Description = parse_toml(toml)?;
        DescriptionChecker { toml }.check(&mut description)?;
        let face = description.cells.face(description.grid);
        if !face.contains(&true) {
            return Err(fault_in_toml(toml, &["cells"], "every cell is left out"));
        }
        let mut dead: Vec<u32> = description.response.dead.iter().map(|&cell| description.grid.index(cell)).collect();
        dead.sort_unstable();
        dead.dedup();
        Ok(Self { description, face: face.into(), dead: dead.into(), toml: toml.to_owned() })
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

    /// Whether each cell of a layer exists, with axes `[row, column]`.
    pub fn face(&self) -> &[bool] {
        &self.face
    }

    /// Whether a cell of the grid exists, and is not left out by the outline or a hole.
    pub fn has_cell(&self, index: u32) -> bool {
        self.face[(index % self.face.len() as u32) as usize]
    }

    /// The empty space between neighbouring cells.
    pub fn gap(&self) -> Length {
        self.description.cells.gap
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

    pub fn response(&self) -> &Response {
        &self.description.response
    }

    /// How photons pile up in an event, for a detector that sees many at once.
    pub fn pileup(&self) -> Option<Pileup> {
        self.description.pileup
    }

    /// The distance from one sensitive layer to the next, in mm.
    pub fn layer_spacing(&self) -> f64 {
        self.layer().iter().map(|slab| slab.thickness.0).sum()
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
