//! What the user says about a file that the file does not say itself.

use caloscope_core::{Detector, Units};

use crate::{Axes, ColumnNames};

#[derive(Clone, Debug, Default)]
pub struct Layout {
    /// Places the cells of images, instead of the detector that their file names.
    pub detector: Option<Detector>,
    pub columns: ColumnNames,
    pub units: Units,
    pub axes: Option<Axes>,
}
