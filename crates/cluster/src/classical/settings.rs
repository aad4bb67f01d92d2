//! The settings of the classical methods, and what a detector says about them.

use caloscope_core::{Detector, Result, refuse};
use serde::{Deserialize, Serialize};

/// In MeV.
const MAX_ENERGY: f32 = 1e7;
/// In crystals.
const MAX_RADIUS: f32 = 20.0;

/// Energies are in MeV and radii in crystals. Model files store these fields by name.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct ClassicalSettings {
    /// The least energy, or density, that starts a cluster.
    pub seed: f32,
    /// Crystals with less energy are ignored.
    pub hit: f32,
    pub radius: f32,
    pub density_radius: f32,
    /// How far into a shower's tail its position is weighted.
    pub log_weight: f32,
    /// Multiplies each cluster's energy, to make up for what clusters miss.
    pub scale: f32,
}

impl ClassicalSettings {
    pub fn check(&self, method: &str) -> Result<()> {
        for (key, value, most, limit) in [
            ("seed", self.seed, MAX_ENERGY, "10 TeV"),
            ("hit", self.hit, MAX_ENERGY, "10 TeV"),
            ("radius", self.radius, MAX_RADIUS, "20 crystals"),
            ("density_radius", self.density_radius, MAX_RADIUS, "20 crystals"),
            ("log_weight", self.log_weight, 20.0, "20"),
            ("scale", self.scale, 1e3, "1000"),
        ] {
            if !(0.0..=most).contains(&value) {
                refuse!("the `{key}` of {method} must be from zero to {limit}");
            }
        }
        Ok(())
    }
}

/// Whether the settings that were tuned on `bgo` apply: it has those crystals, and states no other photon energies.
pub fn has_bgo_photons(detector: &Detector) -> bool {
    let spectrum = |detector: &Detector| detector.pileup().map(|pileup| [pileup.mean_energy.0, pileup.energy_spread.0]);
    Detector::open("bgo").is_ok_and(|bgo| {
        detector.geometry_id() == bgo.geometry_id()
            && (detector.pileup().is_none() || spectrum(detector) == spectrum(&bgo))
    })
}

/// A seed in MeV that neither noise nor the fringe of a shower is likely to reach, if the detector says enough.
pub fn seed_from(detector: &Detector) -> Option<f32> {
    let response = detector.response();
    let above_fringes = match detector.pileup() {
        Some(pileup) => (pileup.mean_energy.0 / 10.0).max(response.threshold.0),
        // PADME's own ratio of seed to threshold.
        None => 10.0 * response.threshold.0,
    };
    let seed = above_fringes.max(5.0 * response.noise.0);
    (seed > 0.0).then_some(seed as f32)
}
