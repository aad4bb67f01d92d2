//! What the user says about a file that the file does not say itself.

use caloscope_core::{Detector, ReadoutKind};

use crate::{
    Axes, BranchChoice, CellIdEncoding, ColumnNames, Coordinates, Field, FirstIndex, PointCloudOrder, StatedUnits,
    times::TimeUse,
};

#[derive(Clone, Debug, Default)]
pub struct Layout {
    /// Places the cells of images and of cell indices, instead of the detector that their file names.
    pub detector: Option<Detector>,
    /// The detector that the events go to, if that is another, such as a model's. It places no cells, but it says what a
    /// MIP or a level is, and whether times are used.
    pub receiver: Option<Detector>,
    /// A ROOT tree or an HDF5 group. Without one, the only one that has hits.
    pub tree: Option<String>,
    /// EDM4hep's collections of calorimeter hits. Without any, the only one.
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
    /// Whether every hit gets the energy 1, so that the file needs none.
    pub count_hits: bool,
    pub branches: BranchChoice,
}

impl Layout {
    /// The detector whose response and timing apply.
    pub(crate) fn receiver(&self) -> Option<&Detector> {
        self.receiver.as_ref().or(self.detector.as_ref())
    }

    /// Whether the times of true photons are left unread.
    pub fn ignores_true_times(&self) -> bool {
        TimeUse::of(Field::TrueTime, self) == TimeUse::Ignored
    }

    /// How each section is read out; nothing without a detector.
    fn readouts(&self) -> impl Iterator<Item = &ReadoutKind> {
        self.receiver().into_iter().flat_map(Detector::sections).map(|section| &section.response.readout)
    }

    /// Whether every cell only says that it was hit.
    pub(crate) fn is_binary(&self) -> bool {
        self.receiver().is_some() && self.readouts().all(|readout| *readout == ReadoutKind::Binary)
    }

    /// Whether some cells only say which threshold they passed.
    pub(crate) fn has_levels(&self) -> bool {
        self.readouts().any(|readout| *readout != ReadoutKind::Analogue)
    }

    /// For a second table about the same events, to which nothing applies that says how the hits are stored.
    pub(crate) fn for_second_table(&self, tree: Option<&str>) -> Self {
        Self {
            detector: self.detector.clone(),
            receiver: self.receiver.clone(),
            tree: tree.map(str::to_owned),
            columns: self.columns.clone(),
            units: self.units,
            ..Self::default()
        }
    }
}
