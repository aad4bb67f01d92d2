//! The main figures in a part of the face.

use caloscope_core::{Fraction, Moments};

use super::{Binned, Distribution, matching::EnergyPoint};

/// The inner region has at least so many crystals between it and any edge or hole.
pub const INNER_DISTANCE: u32 = 2;

#[derive(Clone, Debug)]
pub struct Region {
    pub efficiency: Fraction,
    pub fakes: Fraction,
    /// Δx in mm and ΔE in MeV.
    pub residuals: [Moments; 2],
    /// Against the energy that clusters should have.
    pub responses: Binned<Responses>,
}

#[derive(Clone, Debug, Default)]
pub struct Responses {
    /// Those that the clusters should have, in MeV.
    pub energies: Moments,
    /// Reconstructed over that energy, less one.
    pub deviations: Distribution,
}

impl Region {
    pub(super) fn new(responses: Binned<Responses>) -> Self {
        Self { efficiency: Fraction::default(), fakes: Fraction::default(), residuals: Default::default(), responses }
    }

    /// A photon, with its cluster and the energy that this should have.
    pub(super) fn add_photon(&mut self, photon: &EnergyPoint, found: Option<(&EnergyPoint, f64)>) {
        self.efficiency.add(found.is_some(), 1.0);
        let Some((cluster, expected_energy)) = found else { return };
        self.residuals[0].add(photon.x - cluster.x);
        self.residuals[1].add(expected_energy - cluster.energy);
        self.responses.fill(expected_energy, |Responses { energies, deviations }| {
            energies.add(expected_energy);
            deviations.add(cluster.energy / expected_energy - 1.0);
        });
    }
}
