//! The way from users' files to checked showers, which every command shares.

mod crystals;
mod events;
mod labels;
mod options;
mod scale;
mod showers;
mod skipped;
mod truth;

use std::path::PathBuf;

use caloscope_core::{Detector, Geometry, Result, refuse};
use caloscope_io::Layout;
pub use caloscope_io::{Axes, ColumnNames, StatedUnits};
pub use events::Events;
pub use options::Options;
pub use scale::check_energy_scale;
pub use showers::{Shower, Showers};
pub use skipped::{BadEvents, SkipLog, Skipped};

/// Files of events, and what they do not say themselves.
#[derive(Clone, Debug, Default)]
pub struct Source {
    pub files: Vec<Input>,
    /// Takes precedence over the detector that a file names.
    pub detector: Option<Geometry>,
    /// A ROOT tree or an HDF5 group.
    pub tree: Option<String>,
    /// EDM4hep's collections of calorimeter hits.
    pub collections: Vec<String>,
    pub columns: ColumnNames,
    pub units: StatedUnits,
    pub axes: Option<Axes>,
    /// A table of true photons, with the columns `event`, `x`, `y` and `energy`.
    pub truth: Option<PathBuf>,
    /// A table with a row an event, which gives its class, weight or the like.
    pub labels: Option<PathBuf>,
    /// Tells, after reading, which files and events were passed over.
    pub skip_log: SkipLog,
}

#[derive(Clone, Debug)]
pub struct Input {
    pub path: PathBuf,
    /// The class of all its events, whatever the file says.
    pub class: Option<String>,
}

impl Source {
    pub fn of(paths: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        let files = paths.into_iter().map(|path| Input { path: path.into(), class: None }).collect();
        Self { files, ..Self::default() }
    }

    /// All that is read, and so must not be overwritten: the files in order, and then the tables about them.
    pub fn paths(&self) -> Vec<PathBuf> {
        self.files.iter().map(|input| input.path.clone()).chain(self.truth.clone()).chain(self.labels.clone()).collect()
    }

    pub fn layout(&self) -> Layout {
        let Self { detector, tree, collections, columns, units, axes, .. } = self.clone();
        let detector = detector.as_ref().and_then(Geometry::detector).cloned();
        Layout { detector, mip: None, tree, collections, columns, units, axes }
    }

    /// Opens and checks every file. The detector is this source's, else the files', else the model's.
    ///
    /// ```
    /// # std::env::set_current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../caloscope/assets"))?;
    /// let mut cells = 0;
    /// for batch in caloscope_dataset::Source::of(["showers.parquet"]).showers(None)? {
    ///     cells += batch?.iter().map(|shower| shower.deposits.cells().len()).sum::<usize>();
    /// }
    /// assert!(cells > 100_000);
    /// # Ok::<(), caloscope_core::Error>(())
    /// ```
    pub fn showers(&self, model_detector: Option<&Geometry>) -> Result<Showers> {
        let events = Events::open(self, model_detector)?;
        let Some(detector) = events.geometry().cloned() else {
            let known = Detector::built_in_names().collect::<Vec<_>>().join(", ");
            let path = self.files[0].path.display();
            refuse!(
                "{path} does not say which detector it is from. Add --detector with {known}, points or a .toml file"
            );
        };
        Ok(Showers::new(events, detector))
    }
}
