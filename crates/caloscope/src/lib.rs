//! Turns a calorimeter's cell energies into physics: which particle made a shower, and where and with what energy
//! overlapping photons hit.
//!
//! Each command is a module with one function of its name. Most take a [`reading::Source`] of events, a [`Target`] to
//! write and a [`Progress`] to report to. [`model`] opens what [`train`] wrote, to run on a [`device`].
//!
//! ```no_run
//! use caloscope::{Silent, Target, device::Device, identify::identify, model::{Job, Model}, reading::Source};
//!
//! let model = Model::built_in(Job::Identify, &Device::default())?;
//! let target = Target { path: "scores.csv".into(), force: false };
//! let identified = identify(&Source::of(["showers.parquet"]), &model, &target, &Silent)?;
//! println!("{:?}", identified.classes);
//! # Ok::<(), caloscope::Error>(())
//! ```

pub mod bench;
mod bundled;
pub mod cli;
pub mod cluster;
pub mod compare;
pub mod convert;
pub mod demo;
pub mod device;
pub mod display;
pub mod evaluate;
pub mod export;
pub mod identify;
pub mod inspect;
pub mod keep;
pub mod model;
pub mod reading;
mod results;
pub mod simulate;
pub mod study;
pub mod train;
pub mod variables;

pub use caloscope_core::{Detector, Error, Geometry, Progress, Result, Seed, Silent};
pub use caloscope_io::Target;
