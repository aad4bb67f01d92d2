//! The way from users' files to checked and labelled showers, which every command shares.
//!
//! A [`Source`] names the files and says what they do not say themselves. It opens as [`ShowerBatches`], whose events come
//! with their cells, or as [`EventBatches`] where there may be no detector. Opening settles the detector (`detector`) and tries
//! the first events of every file (`checks`). Reading then applies the `calibration` and the user's cut (`condition`),
//! and adds labels and true photons from second tables (`joins`).
//! [`inspect`] and [`convert`] are the two commands that need nothing else.
//!
//! ```
//! # std::env::set_current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../caloscope/assets"))?;
//! let mut cells = 0;
//! for batch in caloscope_dataset::Source::of(["showers.parquet"]).showers(None)? {
//!     cells += batch?.iter().map(|shower| shower.deposits.cells().len()).sum::<usize>();
//! }
//! assert!(cells > 100_000);
//! # Ok::<(), caloscope_core::Error>(())
//! ```

mod calibration;
mod checks;
mod class_names;
mod condition;
pub mod convert;
mod copying;
mod detector;
mod events;
pub mod inspect;
mod joins;
mod options;
mod showers;
mod skipped;
mod source;

pub use calibration::{Calibration, Channel, size_of_unit};
pub use caloscope_io::{Axes, CellIdEncoding, ColumnNames, Coordinates, FirstIndex, PointCloudOrder, StatedUnits};
pub use checks::{deposits_in_memory, median};
pub use class_names::ClassNames;
pub use condition::Condition;
pub use copying::EventCopier;
pub use events::EventBatches;
pub use options::Options;
pub use showers::{Shower, ShowerBatches};
pub use skipped::{BadEvents, CutEvents, SkipLog, Skipped};
pub use source::{Input, Source};
