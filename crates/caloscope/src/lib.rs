//! Turns a calorimeter's cell energies into physics: which particle made a shower, and where and with what energy
//! overlapping photons hit.
//!
//! Each command is a module with one function of its name. Most take a [`reading::Source`] of events, a [`Target`] to
//! write and a [`Progress`] to report to. [`model`] opens what [`train`] wrote, to run on a [`device`].
//!
//! | To | Call, each with an example |
//! |---|---|
//! | get events | [`reading::Source::showers`], [`simulate::simulate`] |
//! | measure them | [`identify::identify`], [`cluster::cluster`], [`variables::variables`] |
//! | make a model | [`train::train`], [`export::export`] |
//! | look | [`evaluate::evaluate`], [`display::display`] |

pub mod bench;
mod bundled;
pub mod cli;
pub mod cluster;
pub mod compare;
pub mod demo;
pub mod device;
pub mod display;
pub mod evaluate;
pub mod export;
pub mod figure;
pub mod identify;
pub mod keep;
pub mod model;
mod results;
pub mod simulate;
pub mod study;
pub mod train;
pub mod variables;

pub use caloscope_core::{Detector, Error, Geometry, Progress, Result, Seed, Silent};
pub use caloscope_dataset as reading;
pub use caloscope_dataset::{convert, inspect};
pub use caloscope_io::Target;
