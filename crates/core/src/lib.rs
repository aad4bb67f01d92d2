//! What every other part of caloscope shares: detectors, events, units and statistics.
//!
//! | Subject | Start at |
//! |---|---|
//! | A calorimeter, read from TOML | [`Detector`], a list of [`Section`]s with a [`Segmentation`] and a [`Response`] each |
//! | An event as files hold it | [`Event`], [`Hit`] |
//! | An event as a model sees it | [`Geometry::deposits`], [`Deposits`], [`Cell`], [`Pulse`] |
//! | Keeping test events apart from training | [`Geometry::fingerprint`], [`SplitRatio`], [`CopyFilter`] |
//! | Quantities that are typed with a unit | [`Energy`], [`Length`], [`Units`] |
//! | Figures with their uncertainties | [`Fraction`], [`Moments`], [`Histogram`] |
//! | Results that can be reproduced | [`Seed`], [`StableHash`] |
//! | Talking to the user | [`Error`], [`Progress`], [`choices`] |
//!
//! Energies are in MeV and lengths in mm. x and y are measured from the detector's axis, z from the first
//! sensitive layer.
//!
//! ```
//! use caloscope_core::{Detector, Hit};
//!
//! let ahcal = Detector::open("ahcal")?;
//! let hit = Hit::new(20.15, -20.15, 60.0, 0.2);
//! // Each half is below the threshold, but hits in one cell add up first.
//! assert_eq!(ahcal.cells(&[hit, hit])?[0].energy, 0.4);
//! # Ok::<(), caloscope_core::Error>(())
//! ```

mod cache_folder;
mod copies;
mod deposits;
mod detector;
mod error;
mod event;
mod fingerprint;
mod geometry;
mod histogram;
mod hit_scale;
mod interval;
mod particle;
mod point_index;
mod progress;
mod random;
mod settings;
mod spelling;
mod split;
mod stable_hash;
mod symmetry;
mod units;

pub use cache_folder::cache_folder;
pub use copies::CopyFilter;
pub use deposits::Deposits;
pub use detector::{
    AngleRange, Beam, Cell, Contact, Depths, Detector, Grid, Located, Material, Multiplicity, Physics, Pileup, Place,
    Pulse, Reach, ReadoutKind, Response, Section, Segmentation, Slab, Spectrum, Surface, Timing,
};
pub use error::{Context, Error, Result, spell_options};
pub use event::{Event, Hit, Origin, Photon};
pub use geometry::Geometry;
pub use histogram::Histogram;
pub use hit_scale::HitScale;
pub use interval::{Fraction, Moments, Rejection};
pub use particle::{Particle, class_of};
pub use point_index::{PointIndex, distance};
pub use progress::{Progress, Silent};
pub use random::{Seed, Stream};
pub use settings::{fault_in_toml, lower_case_keys, parse_toml, read_text};
pub use spelling::choices;
pub use split::{Split, SplitRatio};
pub use stable_hash::StableHash;
pub use symmetry::Symmetry;
pub use units::{Angle, Birks, Density, Energy, Length, Percentage, Time, Units};
