//! Files of events, and what they do not say themselves.

use std::{path::PathBuf, sync::Arc};

use caloscope_core::{Detector, Geometry, Result, refuse};
use caloscope_io::{BranchChoice, Carried, Layout, MemoryTable, Storage};

use crate::{
    Axes, CellIdEncoding, ClassNames, ColumnNames, Condition, Coordinates, EventBatches, FirstIndex, PointCloudOrder,
    ShowerBatches, SkipLog, StatedUnits,
};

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
    /// With it, the hits are read from one array that holds all their quantities.
    pub point_cloud: Option<PointCloudOrder>,
    /// With it, the hits are placed by their cell IDs.
    pub cell_id: Option<CellIdEncoding>,
    pub first_index: Option<FirstIndex>,
    pub coordinates: Option<Coordinates>,
    /// Whether every hit gets the energy 1, so that the files need none.
    pub count_hits: bool,
    /// Whether a bad event is read as one without hits, instead of being refused.
    pub skip_bad_events: bool,
    /// A table of each channel's pedestal and MIP.
    pub calibration: Option<PathBuf>,
    /// Whether the saturation of the detector's SiPMs is undone.
    pub correct_saturation: bool,
    /// Whether the hits' energies have no scale yet, so that none is checked.
    pub is_raw: bool,
    /// The cut that events must pass.
    pub condition: Option<Condition>,
    /// The classes that the files' labels stand for.
    pub class_names: Option<ClassNames>,
    /// The user's own branches that are written with the events. Without a list, all that can be.
    pub branches: Option<Vec<String>>,
    /// A table of true photons, with the columns `event`, `x`, `y` and `energy`.
    pub truth: Option<PathBuf>,
    /// The tree or group with the true photons: in `truth`, or without that in each file of events.
    pub truth_tree: Option<String>,
    /// A table with a row an event, which gives its class, weight or the like.
    pub labels: Option<PathBuf>,
    /// The tree or group with the labels: in `labels`, or without that in each file of events.
    pub labels_tree: Option<String>,
    /// Tells, after reading, which files and events were passed over, and which units were assumed.
    pub skip_log: SkipLog,
}

#[derive(Clone, Debug)]
pub struct Input {
    pub path: PathBuf,
    /// The class of all its events, whatever the file says.
    pub class: Option<String>,
    /// With them, no file is read, and `path` is only their name.
    pub arrays: Option<Arc<MemoryTable>>,
}

impl Input {
    pub fn file(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), class: None, arrays: None }
    }

    pub fn in_memory(table: MemoryTable) -> Self {
        Self { path: Storage::Memory(&table).to_string().into(), class: None, arrays: Some(Arc::new(table)) }
    }

    pub fn storage(&self) -> Storage<'_> {
        self.arrays.as_deref().map_or(Storage::File(&self.path), Storage::Memory)
    }
}

impl Source {
    pub fn of(paths: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        let files = paths.into_iter().map(Input::file).collect();
        Self { files, ..Self::default() }
    }

    /// All that is read, and so must not be overwritten: the files in order, and then the tables about them.
    pub fn paths(&self) -> Vec<PathBuf> {
        let files = self.files.iter().filter(|input| input.arrays.is_none());
        let tables = [&self.truth, &self.labels, &self.calibration].into_iter().flatten();
        files.map(|input| &input.path).chain(tables).cloned().collect()
    }

    /// Opens and checks every file. The detector is this source's, else the files', else the model's.
    pub fn showers(&self, model_detector: Option<&Geometry>) -> Result<ShowerBatches> {
        let events = EventBatches::open(self, model_detector)?;
        let Some(detector) = events.geometry().cloned() else {
            let known = Detector::built_in_names().collect::<Vec<_>>().join(", ");
            let path = self.files[0].path.display();
            refuse!(
                "{path} does not say which detector it is from. Add «detector» with {known}, points or a .toml file"
            );
        };
        Ok(ShowerBatches::new(events, detector))
    }

    /// The detector, where the source or its files name one, and whether the events have true photons.
    pub fn peek(&self) -> Result<(Option<Geometry>, bool)> {
        // A calibration needs the detector, which may yet come from a model.
        let is_raw = self.is_raw || self.calibration.is_some();
        let events =
            EventBatches::open(&Self { calibration: None, correct_saturation: false, is_raw, ..self.clone() }, None)?;
        Ok((events.geometry().cloned(), events.fields().contains(&caloscope_io::Field::TrueEnergy)))
    }

    pub(crate) fn layout(&self) -> Layout {
        Layout {
            detector: self.detector.as_ref().and_then(Geometry::detector).cloned(),
            receiver: None,
            tree: self.tree.clone(),
            collections: self.collections.clone(),
            columns: self.columns.clone(),
            units: self.units,
            axes: self.axes,
            point_cloud: self.point_cloud.clone(),
            cell_id: self.cell_id.clone(),
            first_index: self.first_index,
            coordinates: self.coordinates,
            count_hits: self.count_hits,
            branches: BranchChoice {
                needed: self.condition.iter().flat_map(Condition::names).cloned().collect(),
                carried: Carried::None,
            },
        }
    }
}
