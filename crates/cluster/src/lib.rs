//! Where overlapping photons hit a wall of crystals, and with what energy.
//!
//! - [`ARCHITECTURES`] lists the networks, each with its [`Coding`]: what its output means, as a loss and as clusters.
//! - A [`Sample`] of events with true photons is what the trainer takes, and a [`Finder`] runs the result.
//! - [`metrics`] measures how well it does.
//!
//! ```
//! use caloscope_cluster::ARCHITECTURES;
//! use caloscope_core::Detector;
//!
//! let autoencoder = ARCHITECTURES.iter().find(|architecture| architecture.name == "autoencoder-2").unwrap();
//! assert_eq!(autoencoder.graph(Detector::open("bgo")?.grid())?.output(), [116, 116, 1]);
//! # Ok::<(), caloscope_core::Error>(())
//! ```

mod coding;
mod finder;
mod map;
pub mod metrics;
mod networks;
mod sample;
mod sharing;

pub use coding::Coding;
pub use finder::Finder;
pub use map::Map;
pub use networks::{ARCHITECTURES, Architecture};
pub use sample::{Sample, TrueEvent};

/// A reconstructed photon, in mm and MeV.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cluster {
    pub x: f32,
    pub y: f32,
    pub energy: f32,
    /// A network's confidence in it, from 0 to 1.
    pub score: Option<f32>,
}
