//! The settings of the classical methods, and what a detector or an event says about them.

use caloscope_core::{Detector, ReadoutKind, Result, Section, refuse};
use serde::{Deserialize, Serialize};

/// In MeV.
const MAX_ENERGY: f32 = 1e7;
/// In cells.
pub const MAX_RADIUS: f32 = 20.0;
/// In mm.
const MAX_LENGTH: f32 = 1e4;
/// PADME's own ratio of seed to threshold.
const SEED_OVER_THRESHOLD: f64 = 10.0;

/// Energies are in MeV. Model files store these fields by name.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct ClassicalSettings {
    /// The least energy, or density, that starts a cluster. Without it, each event's hits tell.
    pub seed: Option<f32>,
    /// Cells with less energy are ignored.
    pub hit: f32,
    pub radius: Distance,
    pub density_radius: Distance,
    /// How far into a shower's tail its position is weighted.
    pub log_weight: f32,
    /// Multiplies each cluster's energy, to make up for what clusters miss.
    pub scale: f32,
    /// In ns: how close in time two pulses must be to be neighbours. Without it, the detector's resolution tells.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub window: Option<f32>,
    /// How near two peaks of density must be to make one shower, where that is not the usual.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub link: Option<Distance>,
    /// In mm: how far apart neighbouring points are. Without it, each event's points tell.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pitch: Option<f32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Distance {
    Cells(f32),
    Length { mm: f32 },
}

/// What a method needs in one layer of one event. Energies are in MeV and radii in cells.
pub struct LayerSettings {
    pub seed: f32,
    pub radius: f32,
    pub density_radius: f32,
    pub log_weight: f32,
}

impl Distance {
    /// In cells of so many mm.
    pub fn in_cells(self, pitch: f64) -> f32 {
        match self {
            Self::Cells(cells) => cells,
            Self::Length { mm } => (f64::from(mm) / pitch) as f32,
        }
    }
}

impl ClassicalSettings {
    /// What a method has for the settings that it does not name.
    pub const NONE: Self = Self {
        seed: None,
        hit: 0.0,
        radius: Distance::Cells(0.0),
        density_radius: Distance::Cells(0.0),
        log_weight: 0.0,
        scale: 1.0,
        window: None,
        link: None,
        pitch: None,
    };

    pub fn check(&self, method: &str) -> Result<()> {
        let distance = |key, distance| match distance {
            Distance::Cells(cells) => (key, cells, MAX_RADIUS, "20 cells"),
            Distance::Length { mm } => (key, mm, MAX_LENGTH, "10 m"),
        };
        for (key, value, most, limit) in [
            ("seed", self.seed.unwrap_or(0.0), MAX_ENERGY, "10 TeV"),
            ("hit", self.hit, MAX_ENERGY, "10 TeV"),
            distance("radius", self.radius),
            distance("density_radius", self.density_radius),
            distance("link", self.link.unwrap_or(Distance::Cells(0.0))),
            ("log_weight", self.log_weight, 20.0, "20"),
            ("scale", self.scale, 1e3, "1000"),
            ("window", self.window.unwrap_or(0.0), 1e6, "1 ms"),
        ] {
            if !(0.0..=most).contains(&value) {
                refuse!("the `{key}` of {method} must be from zero to {limit}");
            }
        }
        if self.pitch.is_some_and(|mm| !(1e-3..=MAX_LENGTH).contains(&mm)) {
            refuse!("the `pitch` of {method} must be from 1 um to 10 m");
        }
        Ok(())
    }

    /// For a layer whose cells are `pitch` mm apart.
    pub fn in_layer(&self, seed: f32, pitch: f64) -> LayerSettings {
        let [radius, density_radius] = [self.radius, self.density_radius].map(|distance| distance.in_cells(pitch));
        LayerSettings { seed, radius, density_radius, log_weight: self.log_weight }
    }
}

/// Whether the settings that were tuned on `bgo` apply: it has those crystals, and states no other photon energies, no weight
/// and no timing, which would keep its photons from piling up.
pub fn has_bgo_photons(detector: &Detector) -> bool {
    let spectrum = |detector: &Detector| detector.pileup().map(|pileup| [pileup.mean_energy.0, pileup.energy_spread.0]);
    let is_plain = detector.timing().is_none() && is_analogue(detector) && detector.sections()[0].weight == 1.0;
    is_plain
        && Detector::open("bgo").is_ok_and(|bgo| {
            detector.geometry_id() == bgo.geometry_id()
                && (detector.pileup().is_none() || spectrum(detector) == spectrum(&bgo))
        })
}

pub fn is_analogue(detector: &Detector) -> bool {
    detector.sections().iter().all(|section| section.response.readout == ReadoutKind::Analogue)
}

/// The lowest threshold of any section, with its weight.
pub fn hit_from(detector: &Detector) -> f32 {
    let threshold = |section: &Section| section.response.threshold.0 as f32 * section.weight as f32;
    detector.sections().iter().map(threshold).fold(f32::INFINITY, f32::min)
}

/// A seed in MeV that neither noise nor the fringe of a shower is likely to reach, if the detector says enough. Cells that
/// tell only which threshold they passed might never reach it.
pub fn seed_from(detector: &Detector) -> Option<f32> {
    let in_section = |Section { response, weight, .. }: &Section| {
        let above_fringes = match detector.pileup().filter(|_| detector.layers() == 1) {
            Some(pileup) => (pileup.mean_energy.0 / 10.0).max(weight * response.threshold.0),
            None => weight * SEED_OVER_THRESHOLD * response.threshold.0,
        };
        above_fringes.max(weight * 5.0 * response.noise.0)
    };
    let seed = detector.sections().iter().map(in_section).fold(0.0, f64::max);
    (seed > 0.0 && is_analogue(detector)).then_some(seed as f32)
}

/// A seed that follows from one event's energies. Most hits are the fringes of showers, so their median stands for a threshold.
pub fn seed_from_hits(energies: impl Iterator<Item = f32>) -> f32 {
    let mut energies: Vec<f32> = energies.collect();
    let Some(middle) = energies.len().checked_sub(1).map(|last| last / 2) else { return 0.0 };
    SEED_OVER_THRESHOLD as f32 * *energies.select_nth_unstable_by(middle, f32::total_cmp).1
}
