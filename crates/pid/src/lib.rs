//! Which particle made a shower.
//!
//! - [`ARCHITECTURES`] lists the networks, each with the settings that it trains with by default. A [`Sample`] of
//!   labelled showers is what their trainer takes.
//! - [`VARIABLES`] describe a shower in twelve numbers, on which a [`Booster`] grows [`Trees`].
//! - A [`Classifier`] runs either, and [`metrics`] measures how well it does.
//! - A [`Cut`] keeps a given share of a class. A [`Distortion`] shows events as a faulty detector would.
//! - [`comparison`] measures whether two samples of showers differ.
//!
//! ```
//! use caloscope_pid::{ARCHITECTURES, Blueprint, Design};
//!
//! let resnet = ARCHITECTURES.iter().find(|architecture| architecture.name == "resnet").unwrap();
//! let blueprint = Blueprint { geometry: &"ahcal".parse()?, classes: 2, design: Design::default(), showers: &[] };
//! assert_eq!(resnet.graph(&blueprint)?.parameters(), 14_066_306);
//! # Ok::<(), caloscope_core::Error>(())
//! ```

mod bins;
mod classifier;
pub mod comparison;
mod cut;
mod distortion;
pub mod metrics;
mod networks;
mod sample;
mod trees;
mod variables;

pub use bins::{Bins, Scale};
pub use classifier::{Classifier, MAX_CLASSES, Scorer, volume};
pub use cut::Cut;
pub use distortion::{Distortion, Varied};
pub use networks::{ARCHITECTURES, Architecture, Blueprint, Design};
pub use sample::{Labelled, Sample, normalise_weights};
pub use trees::{Booster, Boosting, Trees, variables_named};
pub use variables::{Profile, VARIABLES, Variable, measure};
