//! Fast simulation of sampling calorimeters, by frozen showers.
//!
//! Geant4 follows the energetic particles, whose few interactions decide what a shower looks like. Each soft one is
//! handed over, and replaced by the stored shower of a particle like it. Those hold nearly all of Geant4's steps.

mod bins;
mod layout;
mod library;
mod pilots;
mod placement;
mod soft_particle;

pub use library::FrozenShowers;
pub use placement::ShowerPlacer;

use crate::geant4::SoftLimits;

/// The most kinetic energy of a particle that is replaced, in MeV. Photons stay longer with Geant4, since their rare nuclear
/// reactions decide a rejection. Most of a pion's time goes into the reactions of hadrons of a few GeV.
const HIGHEST: SoftLimits = SoftLimits { electromagnetic: 1000.0, hadronic: 6000.0 };

/// No stored shower carries more than a tenth of the beam's energy, so that no two events are alike.
pub fn soft_limits(beam_energy: f32) -> SoftLimits {
    let share = beam_energy / 10.0;
    SoftLimits { electromagnetic: HIGHEST.electromagnetic.min(share), hadronic: HIGHEST.hadronic.min(share) }
}
