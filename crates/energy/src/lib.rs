//! The task [`MeasureEnergy`]: how much energy a shower had.
//!
//! | Module | Content |
//! |---|---|
//! | `graphs` | the models that are graphs: the weighted sums, `compact`, and the last step of any other network |
//! | [`recipes`] | each family's settings, and its training |
//! | `spectrum`, `calibration` | what keeps a training's spectrum out of its answers, and makes their errors hold |
//! | `meter`, `command` | a trained [`Meter`], and [`measure`] from files to files |
//! | [`metrics`], [`evaluation`] | resolution, linearity, tails and pulls, and their plots |
//!
//! ```
//! use caloscope_energy::metrics::Window90;
//!
//! // The one event that leaked is outside the narrowest 90%.
//! let energies = [2.0, 9.0, 9.0, 9.0, 10.0, 10.0, 10.0, 11.0, 11.0, 11.0];
//! assert_eq!(Window90::of(&energies).mean, 10.0);
//! ```

mod beam_energies;
mod calibration;
mod command;
pub mod evaluation;
mod examples;
mod graphs;
mod groups;
mod meter;
pub mod metrics;
pub mod recipes;
mod spectrum;
mod task;

pub use beam_energies::BeamEnergies;
pub use calibration::Measurement;
pub use command::{Measured, measure};
use meter::COLUMNS;
pub use meter::Meter;
pub use task::MeasureEnergy;
