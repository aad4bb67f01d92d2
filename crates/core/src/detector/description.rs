//! The keys of a detector's TOML file.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{
    Beam, Material, Pileup, Slab, Timing,
    outline::Outline,
    response::ResponseKeys,
    segmentation::{CylinderKeys, HexagonKeys, PolarKeys, RectangleKeys, ShapeKeys, TableKeys},
};
use crate::{Birks, Energy, Error, Length, Result, Time, invalid};

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Description {
    pub name: String,
    pub file_unit: Option<EnergyUnit>,
    #[serde(default)]
    pub section: Vec<SectionKeys>,
    /// A detector that is one section of rectangles may give these four keys at the top.
    pub grid: Option<RectangleKeys>,
    pub cells: Option<Outline>,
    pub cover: Option<Vec<Slab>>,
    pub layer: Option<Vec<Slab>>,
    #[serde(default)]
    pub materials: BTreeMap<String, Material>,
    #[serde(default)]
    pub physics: Physics,
    #[serde(default)]
    pub beam: Beam,
    #[serde(default)]
    pub response: ResponseKeys,
    pub timing: Option<Timing>,
    pub pileup: Option<Pileup>,
}

/// A unit by its name, such as `GeV`.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct EnergyUnit(pub Energy);

impl TryFrom<String> for EnergyUnit {
    type Error = Error;
    fn try_from(name: String) -> Result<Self> {
        format!("1 {name}").parse().map(Self).map_err(|_| invalid!("{name:?} is none of eV, keV, MeV, GeV and TeV"))
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct SectionKeys {
    pub name: Option<String>,
    pub grid: Option<RectangleKeys>,
    pub hexagons: Option<HexagonKeys>,
    pub polar: Option<PolarKeys>,
    pub cylinder: Option<CylinderKeys>,
    pub table: Option<TableKeys>,
    pub cells: Outline,
    pub cover: Vec<Slab>,
    pub layer: Option<Vec<Slab>>,
    pub layer_spacing: Option<Length>,
    pub gap_before: Option<Length>,
    pub z: Option<Length>,
    pub birks: Option<Birks>,
    pub weight: Option<f64>,
    pub response: ResponseKeys,
}

impl SectionKeys {
    /// Each shape of cell by its key. A section gives exactly one.
    pub(super) fn shapes(&self) -> Vec<(&'static str, Option<&dyn ShapeKeys>)> {
        fn shape(keys: &Option<impl ShapeKeys>) -> Option<&dyn ShapeKeys> {
            keys.as_ref().map(|keys| keys as &dyn ShapeKeys)
        }
        vec![
            ("grid", shape(&self.grid)),
            ("hexagons", shape(&self.hexagons)),
            ("polar", shape(&self.polar)),
            ("cylinder", shape(&self.cylinder)),
            ("table", shape(&self.table)),
        ]
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Physics {
    /// One of Geant4's reference physics lists.
    pub list: String,
    /// Birks' constant, which quenches the light of the sensitive slabs of each section that gives none.
    pub birks: Birks,
    /// Deposits after this time are not read out.
    pub time_window: Option<Time>,
    /// Photons of more energy cause no nuclear reactions, as in the Geant4 of the identification paper.
    pub photonuclear_limit: Option<Energy>,
}

impl Default for Physics {
    fn default() -> Self {
        Self { list: "QGSP_BERT".to_owned(), birks: Birks(0.0), time_window: None, photonuclear_limit: None }
    }
}
