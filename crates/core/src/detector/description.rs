//! The keys of a detector's TOML file.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{Beam, Outline};
use crate::{Birks, Density, Energy, Length, Percentage, Time};

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Description {
    pub name: String,
    pub grid: Grid,
    #[serde(default)]
    pub cells: Outline,
    #[serde(default)]
    pub cover: Vec<Slab>,
    pub layer: Vec<Slab>,
    #[serde(default)]
    pub materials: BTreeMap<String, Material>,
    #[serde(default)]
    pub physics: Physics,
    #[serde(default)]
    pub beam: Beam,
    #[serde(default)]
    pub response: Response,
    pub pileup: Option<Pileup>,
}

/// Square cells, centred on the detector's axis. Columns run along x, rows along y and layers along z.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Grid {
    pub layers: usize,
    pub rows: usize,
    pub columns: usize,
    pub pitch: Length,
}

/// A sheet of one material that spans the detector's face.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Slab {
    pub material: String,
    pub thickness: Length,
    #[serde(default)]
    pub sensitive: bool,
}

/// A mixture of Geant4's own materials.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Material {
    pub density: Density,
    pub mass_fractions: BTreeMap<String, f64>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Physics {
    /// One of Geant4's reference physics lists.
    pub list: String,
    /// Birks' constant, which quenches the light of the sensitive material.
    pub birks: Birks,
    /// Deposits after this time are not read out.
    pub time_window: Option<Time>,
}

impl Default for Physics {
    fn default() -> Self {
        Self { list: "QGSP_BERT".to_owned(), birks: Birks(0.0), time_window: None }
    }
}

/// How deposits become signals. `threshold` and `dead` apply to every event that is read, the rest only in simulation.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Response {
    /// The most probable deposit of a muon in a cell.
    pub mip: Option<Energy>,
    /// Cells with less energy are dropped.
    pub threshold: Energy,
    pub photoelectrons_per_mip: Option<f64>,
    pub photoelectrons_per_mev: Option<f64>,
    pub sipm_pixels: Option<u32>,
    /// The Gaussian noise of each cell.
    pub noise: Energy,
    /// How far each cell's gain is from its calibration, the same in every event.
    pub gain_spread: Percentage,
    /// The dead cells, each as `[layer, row, column]`.
    pub dead: Vec<[usize; 3]>,
    /// The percentage of cells that are dead, picked at random.
    pub dead_fraction: Percentage,
    /// Picks the gains, and the cells of `dead_fraction`.
    pub seed: u64,
}

impl Response {
    /// Photoelectrons per MeV.
    pub fn light_yield(&self) -> Option<f64> {
        self.photoelectrons_per_mev.or_else(|| Some(self.photoelectrons_per_mip? / self.mip?.0))
    }
}

/// From 0 to `max_photons` photons arrive evenly over the face. Their energies are Gaussian, and are drawn again
/// when not positive.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pileup {
    pub max_photons: u32,
    pub mean_energy: Energy,
    pub energy_spread: Energy,
    /// They come from a point on the axis this far from the face, or else along z.
    pub target_distance: Option<Length>,
}
