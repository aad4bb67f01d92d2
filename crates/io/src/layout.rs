//! What the user says about a file that the file does not say itself.

use caloscope_core::{Detector, Energy};

use crate::{Axes, ColumnNames, EnergyUnit, StatedUnits};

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
}

impl Layout {
    /// For a second file about the same events, whose energies are never in MIPs.
    pub(crate) fn of_truth(&self) -> Self {
        let energy = self.units.energy.filter(|&unit| unit != EnergyUnit::Mip);
        Self { units: StatedUnits { energy, ..self.units }, ..self.clone() }
    }
}
