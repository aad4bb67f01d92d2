//! The typical size of hits and showers. Without a grid, only this can reveal that a file is read in a wrong unit.

use serde::{Deserialize, Serialize};

use crate::{Hit, Moments};

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct HitScale {
    /// The median energy of a hit, in MeV.
    pub energy: f32,
    /// The hits' RMS distance from their common centre, in mm.
    pub spread: f32,
}

impl HitScale {
    /// `None` if no hit has any energy.
    pub fn of<'a>(hits: impl Iterator<Item = &'a Hit>) -> Option<Self> {
        let mut energies = Vec::new();
        let mut axes = [Moments::default(); 3];
        for hit in hits.filter(|hit| hit.energy > 0.0) {
            energies.push(hit.energy);
            axes.iter_mut().zip([hit.x, hit.y, hit.z]).for_each(|(axis, at)| axis.add(at.into()));
        }
        let middle = energies.len().checked_sub(1)? / 2;
        let spread = axes.iter().map(|axis| axis.sigma().powi(2)).sum::<f64>().sqrt() as f32;
        Some(Self { energy: *energies.select_nth_unstable_by(middle, f32::total_cmp).1, spread })
    }
}
