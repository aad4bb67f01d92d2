//! Where overlapping photons hit a wall of crystals, and with what energy.

pub mod metrics;

/// A reconstructed photon, in mm and MeV.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cluster {
    pub x: f32,
    pub y: f32,
    pub energy: f32,
    /// A network's confidence in it, from 0 to 1.
    pub score: Option<f32>,
}
