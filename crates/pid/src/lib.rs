//! The task [`Identify`]: which particle made a shower.
//!
//! | Module | Content |
//! |---|---|
//! | [`recipes`] | each family's settings, and its training |
//! | `classifier`, `cut` | a trained [`Classifier`], and its working points |
//! | `training_range` | whether an event is like those that it learned from |
//! | [`composition`] | each class's share of a beam |
//! | `tagging`, `blend` | learning from labels that are imperfect, or lack classes |
//! | [`metrics`], [`evaluation`] | how well classifiers do, and the plots of that |
//! | [`comparison`] | whether two samples of showers differ |
//! | [`commands`] | `identify`, `keep`, `variables` and `compare`, from files to files |
//! | `study` | the paper's figures, and what only this task's studies show |
//!
//! Its models, the networks and the boosted trees, are those of [`caloscope_shower`].

mod bins;
mod blend;
mod classifier;
pub mod commands;
pub mod comparison;
pub mod composition;
mod cut;
pub mod evaluation;
mod examples;
pub mod metrics;
mod mirrored;
pub mod recipes;
mod study;
mod tagging;
mod task;
mod training_range;
mod validation;
mod varied;

use bins::{BinScale, HistogramBins};
pub use classifier::{Classifier, MAX_CLASSES, Scores};
pub use cut::Cut;
use examples::{LabelledExamples, LabelledShower};
pub use task::Identify;
