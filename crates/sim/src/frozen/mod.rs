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

/// The most kinetic energy of a particle that is replaced, in MeV.
const SOFT_LIMIT: f32 = 1000.0;

/// No stored shower carries more than a tenth of the beam's energy, so that no two events are alike.
pub fn soft_limit(beam_energy: f32) -> f32 {
    SOFT_LIMIT.min(beam_energy / 10.0)
}
