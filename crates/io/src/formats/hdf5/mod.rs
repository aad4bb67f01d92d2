//! HDF5: <https://support.hdfgroup.org/documentation/hdf5/latest/_f_m_t3.html>. A group is a table of its datasets,
//! and a dataset of records is a table by itself.

mod dataset;
mod datatype;
mod file;
mod groups;

use std::path::Path;

use caloscope_core::Result;

use super::{
    format::{Format, OpenedFile, UserNames},
    zipper::ColumnZipper,
};

pub const FORMAT: Format = Format { name: "HDF5", extensions: &["h5", "hdf5", "hdf", "he5"], open, writing: None };

fn open(path: &Path, user_names: UserNames) -> Result<OpenedFile> {
    let (tables, columns): (Vec<_>, Vec<_>) = groups::list_tables(path, user_names.table)?.into_iter().unzip();
    Ok(OpenedFile::new(tables.clone(), move |table, selection| {
        ColumnZipper::start(&tables[table], selection, |column| columns[table][column].stream())
    }))
}
