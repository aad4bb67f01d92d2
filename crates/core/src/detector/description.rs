//! The keys of a detector's TOML file, and their checks.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::{Birks, Density, Energy, Error, Length, Result, Time, choices, invalid, refuse};

const MAX_CELLS: usize = 1 << 24;
const MAX_PHOTONS: u32 = 10_000;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Description {
    pub name: String,
    pub grid: Grid,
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
    /// Quenches the light of the sensitive material.
    pub birks: Birks,
    /// Later deposits are not read.
    pub time_window: Option<Time>,
}

impl Default for Physics {
    fn default() -> Self {
        Self { list: "QGSP_BERT".to_owned(), birks: Birks(0.0), time_window: None }
    }
}

/// Single particles arrive along z, spread evenly over a square around the axis.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Beam {
    pub half_width: Length,
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Response {
    /// The most probable deposit of a muon in a cell.
    pub mip: Option<Energy>,
    /// Cells with less energy are dropped.
    pub threshold: Energy,
}

/// From 0 to `max_photons` photons arrive along z, evenly over the face. Their energies are Gaussian, and are
/// drawn again when not positive.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pileup {
    pub max_photons: u32,
    pub mean_energy: Energy,
    pub energy_spread: Energy,
}

impl Description {
    pub fn parse(toml: &str) -> Result<Self> {
        let description: Self = toml::from_str(toml).map_err(|error| explain(&error, toml))?;
        description.check()?;
        Ok(description)
    }

    fn check(&self) -> Result<()> {
        let Grid { layers, rows, columns, pitch } = self.grid;
        if !(1..=MAX_CELLS).contains(&layers.saturating_mul(rows).saturating_mul(columns)) {
            refuse!("the grid has {layers} × {rows} × {columns} cells. It needs from 1 to {MAX_CELLS}");
        }
        if self.layer.iter().filter(|slab| slab.sensitive).count() != 1 || self.cover.iter().any(|s| s.sensitive) {
            refuse!("exactly one slab of `layer`, and none of `cover`, needs `sensitive = true`");
        }
        if self.pileup.is_some_and(|pileup| !(1..=MAX_PHOTONS).contains(&pileup.max_photons) || layers != 1) {
            refuse!("`pileup` needs a grid of one layer, and `max_photons` from 1 to {MAX_PHOTONS}");
        }
        let positive = [("pitch", pitch.0)]
            .into_iter()
            .chain(self.cover.iter().chain(&self.layer).map(|slab| ("thickness", slab.thickness.0)))
            .chain(self.materials.values().map(|material| ("density", material.density.0)))
            .chain(self.physics.time_window.map(|window| ("time_window", window.0)))
            .chain(self.response.mip.map(|mip| ("mip", mip.0)))
            .chain(self.pileup.map(|pileup| ("mean_energy", pileup.mean_energy.0)));
        for (key, value) in positive {
            if value <= 0.0 {
                refuse!("`{key}` is {value}, but must be above zero");
            }
        }
        for (key, value) in [
            ("birks", self.physics.birks.0),
            ("half_width", self.beam.half_width.0),
            ("threshold", self.response.threshold.0),
            ("energy_spread", self.pileup.map_or(0.0, |pileup| pileup.energy_spread.0)),
        ] {
            if value < 0.0 {
                refuse!("`{key}` is {value}, but must not be negative");
            }
        }
        for (name, material) in &self.materials {
            let fractions = material.mass_fractions.values();
            if !fractions.clone().all(|&share| share > 0.0) || (fractions.sum::<f64>() - 1.0).abs() > 1e-3 {
                refuse!("the `mass_fractions` of {name} must be above zero and add up to 1");
            }
        }
        Ok(())
    }
}

/// Gives the line, and for an unknown key the nearest known one.
fn explain(error: &toml::de::Error, toml: &str) -> Error {
    let line = 1 + toml.bytes().take(error.span().map_or(0, |span| span.start)).filter(|&b| b == b'\n').count();
    // serde quotes the unknown key first, and then each known one.
    let mut quoted = error.message().split('`').skip(1).step_by(2);
    match quoted.next() {
        Some(key) if error.message().starts_with("unknown field") => {
            invalid!("line {line}: unknown key {key:?}. {}", choices(key, quoted))
        }
        _ => invalid!("line {line}: {}", error.message()),
    }
}

#[cfg(test)]
mod tests {
    use crate::Detector;

    #[test]
    fn faults_in_a_file_are_named() {
        let ahcal = String::from(Detector::open("ahcal").unwrap());
        for (right, wrong, message) in [
            ("pitch =", "pich =", "line 18: unknown key \"pich\". Did you mean \"pitch\"?"),
            ("\"40.3 mm\"", "40.3", "has no unit"),
            ("\"20 mm\"", "\"-20 mm\"", "`thickness` is -20"),
            (", sensitive = true", "", "sensitive = true"),
            ("rows = 18", "rows = 18000000", "cells"),
        ] {
            let error = Detector::from_toml(&ahcal.replace(right, wrong)).unwrap_err().to_string();
            assert!(error.contains(message), "{error}");
        }
    }
}
