//! Showers from Geant4: transported one by one, or mixed from a library.
//!
//! | Module | Job |
//! |---|---|
//! | `simulation` | a run, from its request to its events |
//! | `plan`, `spectrum`, `pileup` | the particles of each event |
//! | `geant4` | the C++ driver, its compilation and its processes |
//! | `journal`, `cache` | deposits on disk, so that no work is done twice |
//! | `mixer`, `library`, `shower` | fast simulation of crystals |
//!
//! ```no_run
//! use caloscope_core::{Detector, Seed, Silent, Split};
//! use caloscope_sim::Mixer;
//!
//! let mixer = Mixer::open(&Detector::open("bgo")?, Seed::from(1), &Silent)?;
//! let (cells, photons) = mixer.event(Split::Train, 0);
//! println!("{} photons lit {} crystals", photons.len(), cells.len());
//! # Ok::<(), caloscope_core::Error>(())
//! ```

mod cache;
mod geant4;
mod journal;
mod library;
mod mixer;
mod pileup;
mod plan;
mod shower;
mod simulation;
mod spectrum;

pub use mixer::Mixer;
pub use plan::{Method, Request};
pub use simulation::Simulation;
pub use spectrum::Spectrum;
