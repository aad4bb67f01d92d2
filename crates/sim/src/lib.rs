//! Showers from Geant4: transported in full, or put together from stored ones.
//!
//! | Module | Job |
//! |---|---|
//! | `simulation` | a run, from its request to its events |
//! | `plan`, `source` | the particles of each event |
//! | `geant4` | the C++ driver, its compilation and its processes |
//! | `journal`, `cache` | deposits on disk, so that no work is done twice |
//! | `names` | the fixed texts that name random streams and libraries |
//! | `frozen` | fast simulation of sampling calorimeters |
//! | `mixing` | fast simulation of crystals |
//! | `sums` | the sums of stored showers, by cell and time |
//! | `response` | pulses, light, gain, noise and dead cells |
//!
//! ```no_run
//! use caloscope_core::{Detector, Seed, Silent, Split};
//! use caloscope_sim::Mixer;
//!
//! let mixer = Mixer::open(&Detector::open("bgo")?, Seed::from(1), &Silent)?;
//! let (deposits, photons) = mixer.deposits(Split::Train, 0);
//! println!("{} photons lit {} crystals", photons.len(), deposits.count());
//! # Ok::<(), caloscope_core::Error>(())
//! ```

mod cache;
mod frozen;
mod geant4;
mod journal;
mod mixing;
mod names;
mod plan;
mod response;
mod simulation;
mod source;
mod sums;
mod true_calibration;
mod writing;

pub use caloscope_core::Spectrum;
pub use geant4::Geant4;
pub use mixing::{Mixer, StatedReadout, TrainingEvent};
pub use names::LIBRARY_VERSION;
pub use plan::{Request, SimulationMethod};
pub use response::Readout;
pub use simulation::Simulation;
pub use true_calibration::write_true_calibration;
pub use writing::{Simulated, check_target, simulate, simulate_some, write_events};
