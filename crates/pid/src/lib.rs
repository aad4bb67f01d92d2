//! Which particle made a shower.
//!
//! - [`ARCHITECTURES`] lists the networks, each with the settings that it trains with by default.
//! - A [`Sample`] of labelled showers is what the trainer takes, and a [`Classifier`] runs the result.
//! - [`metrics`] measures how well it does.
//!
//! ```
//! use caloscope_core::Detector;
//! use caloscope_pid::{ARCHITECTURES, Blueprint};
//!
//! let resnet = ARCHITECTURES.iter().find(|architecture| architecture.name == "resnet").unwrap();
//! let graph = resnet.graph(&Blueprint { detector: &Detector::open("ahcal")?, classes: 2 })?;
//! assert_eq!(graph.parameters(), 14_066_306);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod classifier;
pub mod metrics;
mod networks;
mod sample;

pub use classifier::Classifier;
pub use networks::{ARCHITECTURES, Architecture, Blueprint};
pub use sample::{Labelled, Sample};
