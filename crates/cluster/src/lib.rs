//! The task [`FindClusters`]: where overlapping photons hit a wall of crystals, and with what energy.
//!
//! | Module | Content |
//! |---|---|
//! | `networks`, `decoding` | the [`ARCHITECTURES`], and what each one's output means, as a loss and as clusters |
//! | `classical` | the [`METHODS`] that need no network |
//! | [`recipes`] | each family's settings, and its training or tuning |
//! | `finder`, `runner` | a trained [`Finder`], and its model file, results and export |
//! | [`metrics`], [`evaluation`] | how well finders do, and the plots of that |
//! | `command` | [`cluster`], from files to a file |
//! | `study` | the paper's figures, and what only this task's studies show |
//!
//! ```
//! use caloscope_cluster::Architecture;
//! use caloscope_core::Detector;
//!
//! let autoencoder = Architecture::named("autoencoder-2").unwrap();
//! assert_eq!(autoencoder.graph(Detector::open("bgo")?.grid())?.output(), [116, 116, 1]);
//! # Ok::<(), caloscope_core::Error>(())
//! ```

mod classical;
mod command;
mod crystals;
mod decoding;
pub mod evaluation;
mod examples;
mod finder;
mod map;
pub mod metrics;
mod networks;
pub mod recipes;
mod runner;
mod sharing;
mod study;
mod task;
mod training_range;

pub use classical::{ClassicalFinder, ClassicalMethod, METHODS};
pub use command::{Clustered, cluster};
pub use decoding::OutputDecoder;
pub use examples::{EventWithPhotons, FinderExamples};
pub use finder::{EventClusters, Finder};
pub use map::FaceMap;
pub use networks::{ARCHITECTURES, Architecture, Design};
pub use task::FindClusters;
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
