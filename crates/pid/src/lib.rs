//! The task [`Identify`]: which particle made a shower.
//!
//! | Module | Content |
//! |---|---|
//! | `networks`, `trees`, `variables` | the models: [`ARCHITECTURES`], and boosted trees on the shower [`VARIABLES`] |
//! | [`recipes`] | each family's settings, and its training |
//! | `classifier`, `cut` | a trained [`Classifier`], and its working points |
//! | [`metrics`], [`evaluation`] | how well classifiers do, and the plots of that |
//! | [`comparison`] | whether two samples of showers differ |
//! | [`commands`] | `identify`, `keep`, `variables` and `compare`, from files to files |
//! | `study` | the paper's figures, and what only this task's studies show |
//!
//! ```
//! use caloscope_pid::{ARCHITECTURES, Blueprint};
//!
//! let resnet = ARCHITECTURES.iter().find(|architecture| architecture.name == "resnet").unwrap();
//! let blueprint = Blueprint { geometry: &"ahcal".parse()?, classes: 2, design: resnet.design, showers: &[] };
//! assert_eq!(resnet.graph(&blueprint)?.parameters(), 14_066_306);
//! # Ok::<(), caloscope_core::Error>(())
//! ```

mod bins;
mod classifier;
pub mod commands;
pub mod comparison;
mod cut;
pub mod evaluation;
mod examples;
pub mod metrics;
mod networks;
pub mod recipes;
mod study;
mod task;
mod trees;
mod variables;
mod varied;

use bins::{BinScale, HistogramBins};
use classifier::ClassifierBackend;
pub use classifier::{Classifier, MAX_CLASSES, Scores};
pub use cut::Cut;
use examples::{LabelledExamples, LabelledShower};
pub use networks::{ARCHITECTURES, Architecture, Blueprint, Design};
pub use task::Identify;
use trees::Trees;
pub use variables::{Profile, VARIABLES, Variable, measure, variables_named};
