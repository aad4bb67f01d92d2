//! Where overlapping photons hit a wall of crystals, and with what energy.
//!
//! - [`ARCHITECTURES`] lists the networks, each with its [`OutputDecoder`]: what its output means, as a loss and as clusters.
//! - A [`FinderExamples`] of events with true photons is what the trainer takes, and a [`Finder`] runs the result.
//! - [`METHODS`] lists the [`Classical`] finders, which need no network.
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

mod classical;
mod crystals;
mod decoding;
mod examples;
mod finder;
mod map;
pub mod metrics;
mod networks;
mod sharing;
mod training_range;

pub use classical::{Classical, ClassicalMethod, METHODS};
pub use decoding::OutputDecoder;
pub use examples::{FinderExamples, TrueEvent};
pub use finder::Finder;
pub use map::Map;
pub use networks::{ARCHITECTURES, Architecture};
pub use training_range::TrainingRange;

/// A reconstructed photon, in mm and MeV.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cluster {
    pub x: f32,
    pub y: f32,
    pub energy: f32,
    /// A network's confidence in it, from 0 to 1.
    pub score: Option<f32>,
    /// The standard deviations of x, y and the energy.
    pub errors: Option<[f32; 3]>,
}

impl Cluster {
    pub fn new(x: f32, y: f32, energy: f32) -> Self {
        Self { x, y, energy, score: None, errors: None }
    }

    /// In the order of [`Finder::quantities`].
    pub fn numbers(self) -> impl Iterator<Item = f32> {
        [self.x, self.y, self.energy].into_iter().chain(self.score).chain(self.errors.into_iter().flatten())
    }
}
