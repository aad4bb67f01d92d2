//! What the user says about a file that the file does not say itself.

use caloscope_core::{Detector, Energy};

use crate::{Axes, CellIdEncoding, ColumnNames, Coordinates, FirstIndex, PointCloudOrder, StatedUnits};

#[derive(Clone, Debug, Default)]
pub struct Layout {
    /// Places the cells of images and of cell indices, instead of the detector that their file names.
    pub detector: Option<Detector>,
    /// The size of a MIP, where a detector that places no cells gives it.
    pub mip: Option<Energy>,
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
}

impl Layout {
    /// For a second table about the same events, to which nothing applies that says how the hits are stored.
    pub(crate) fn for_second_table(&self, tree: Option<&str>) -> Self {
        Self {
            detector: self.detector.clone(),
            tree: tree.map(str::to_owned),
            columns: self.columns.clone(),
            units: self.units,
            ..Self::default()
        }
    }
}
