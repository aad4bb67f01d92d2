//! NumPy's arrays: <https://numpy.org/doc/stable/reference/generated/numpy.lib.format.html>.

mod archive;
mod array;
mod fortran;
mod hit_spool;
mod read;
mod write;

pub use array::item_type;

use super::format::{Format, RowContent, WriteSupport};
use crate::Field::{self, BeamEnergy, Class, Pdg, Run, Split, Time, TrueEnergy, TrueTime, TrueX, TrueY, Weight};

pub const NPZ: Format = Format {
    name: "NumPy archive",
    extensions: &["npz"],
    open: |path, _| read::open_archive(path),
    writing: Some(WriteSupport {
        row_content: RowContent::Images,
        missing_fields: &[Time, TrueX, TrueY, TrueEnergy, TrueTime],
        branch_shapes: &[crate::Shape::Single],
        has_header: true,
        create: |output, header, _| write::create_archive(output, header),
    }),
};

/// Takes the place of [`NPZ`]'s images where the cells make none, or can have several pulses.
pub const NPZ_OF_HITS: WriteSupport = WriteSupport {
    row_content: RowContent::Events,
    missing_fields: &Field::OF_TRUTH,
    branch_shapes: &[crate::Shape::Single],
    has_header: true,
    create: |output, header, _| write::create_archive_of_hits(output, header),
};

pub const NPY: Format = Format {
    name: "NumPy array",
    extensions: &["npy"],
    open: |path, _| read::open_array(path),
    writing: Some(WriteSupport {
        row_content: RowContent::Images,
        missing_fields: &[
            Field::Event,
            Run,
            Pdg,
            Class,
            BeamEnergy,
            Weight,
            Split,
            Time,
            TrueX,
            TrueY,
            TrueEnergy,
            TrueTime,
        ],
        branch_shapes: &[],
        has_header: false,
        create: |output, header, _| write::create_array(output, header),
    }),
};
