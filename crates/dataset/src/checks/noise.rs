//! Estimates the noise of one layer of crystals from its negative energies.

use super::FirstEvents;

impl FirstEvents<'_> {
    /// The share of the energy above the threshold that is noise. As much noise lies below minus the threshold.
    pub fn noise_share(&self) -> f64 {
        let Some(crystals) = self.detector().filter(|detector| detector.layers() == 1) else { return 0.0 };
        let threshold = crystals.sections()[0].response.threshold.0;
        let beyond_threshold = |sign: f32| -> f64 {
            let energies = self.hits().map(|hit| f64::from(sign * hit.energy));
            energies.filter(|&energy| energy > threshold).sum()
        };
        (beyond_threshold(-1.0) / beyond_threshold(1.0).max(f64::MIN_POSITIVE)).min(1.0)
    }
}
