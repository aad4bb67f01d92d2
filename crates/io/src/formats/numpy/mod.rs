//! Dense images in NumPy's files: <https://numpy.org/doc/stable/reference/generated/numpy.lib.format.html>.

mod array;
mod read;
mod write;

use super::{Format, Holds};
use crate::Field::{self, BeamEnergy, Class, Pdg, Run, Split, TrueEnergy, TrueX, TrueY, Weight};

pub const NPZ: Format = Format {
    name: "NumPy archive",
    extensions: &["npz"],
    holds: Holds::Images,
    lacks: &Field::OF_PHOTON,
    has_header: true,
    open: read::open_archive,
    create: write::create_archive,
};

pub const NPY: Format = Format {
    name: "NumPy array",
    extensions: &["npy"],
    holds: Holds::Images,
    lacks: &[Field::Event, Run, Pdg, Class, BeamEnergy, Weight, Split, TrueX, TrueY, TrueEnergy],
    has_header: false,
    open: read::open_array,
    create: write::create_array,
};

/// The array in which our archives name the axes of their images.
const AXES_KEY: &str = "caloscope.axes";
