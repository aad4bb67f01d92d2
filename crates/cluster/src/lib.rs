//! The task [`FindClusters`]: where and when particles hit a calorimeter, and with what energy.
//!
//! | Module | Content |
//! |---|---|
//! | `networks`, `decoding` | the [`ARCHITECTURES`], and what each one's output means, as a loss and as clusters |
//! | `seeded` | `heatmap`, which runs on the window around each seed |
//! | `network_finder`, `time_groups` | any other network, run on the image of each group of pulses that belong together |
//! | `classical` | the [`METHODS`] that need no network, and work on any detector |
//! | `neighbourhood`, `point_spacing` | which cells or points are near each other |
//! | [`recipes`] | each family's settings, and its training or tuning |
//! | `finder`, `runner`, `export` | a trained [`Finder`], and its model file, results and export |
//! | [`metrics`], [`evaluation`] | how well finders do, and the plots of that |
//! | `command` | [`cluster`], from files to a file |
//! | `study` | the paper's figures, and what only this task's studies show |
//!
//! ```
//! use caloscope_cluster::Architecture;
//! use caloscope_core::Detector;
//!
//! let autoencoder = Architecture::named("autoencoder-2").unwrap();
//! let grid = Detector::open("bgo")?.square_grid().unwrap();
//! assert_eq!(autoencoder.graph(grid)?.output(), [116, 116, 1]);
//! # Ok::<(), caloscope_core::Error>(())
//! ```

mod classical;
mod command;
mod crystals;
mod decoding;
pub mod evaluation;
mod examples;
mod export;
mod finder;
mod map;
pub mod metrics;
mod neighbourhood;
mod network_finder;
mod networks;
mod point_spacing;
pub mod recipes;
mod runner;
mod seeded;
mod sharing;
mod signal;
mod study;
mod task;
mod time_groups;
mod training_range;
mod wall;

pub use classical::{ClassicalFinder, ClassicalMethod, METHODS};
pub use command::{Clustered, cluster, cluster_crystals};
pub use decoding::OutputDecoder;
pub use examples::{EventWithPhotons, FinderExamples};
pub use finder::{EventClusters, Finder};
pub use map::FaceMap;
pub use networks::{ARCHITECTURES, Architecture, Design};
pub use task::FindClusters;
pub use training_range::TrainingRange;

/// A reconstructed photon or shower, in mm, MeV and ns.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cluster {
    pub x: f32,
    pub y: f32,
    /// `None` in a flat wall.
    pub z: Option<f32>,
    pub energy: f32,
    /// `None` where the detector or the hits have no times.
    pub time: Option<f32>,
    /// A network's confidence in it, from 0 to 1.
    pub score: Option<f32>,
    /// Of x, y and the energy.
    pub errors: Option<[f32; 3]>,
}

/// A cluster's part of a crystal, or with times of one of its pulses.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CrystalShare {
    /// The crystal's index in the detector.
    pub cell: u32,
    /// All that it read, in MeV.
    pub energy: f32,
    /// From 0 to 1.
    pub share: f32,
}

impl Cluster {
    pub fn new(x: f32, y: f32, energy: f32) -> Self {
        Self { x, y, z: None, energy, time: None, score: None, errors: None }
    }

    /// In the order of [`Finder::quantities`].
    pub fn numbers(self) -> impl Iterator<Item = f32> {
        let measured = [self.x, self.y].into_iter().chain(self.z).chain([self.energy]);
        measured.chain(self.score).chain(self.errors.into_iter().flatten()).chain(self.time)
    }
}
