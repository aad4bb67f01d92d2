//! ROOT's files, with their TTrees and RNTuples: <https://root.cern/doc/master/header.html> and the pages beside it.
//!
//! `hep-root` parses a file's header and its keys. Trees, RNTuples and writing are here.

mod file;
mod header;
mod listed_column;
mod ntuple;
mod tree;
mod write;
mod zip;

use std::{path::Path, sync::Arc};

use caloscope_core::{Context, Result};
use file::RootFile;
use hep_root::file::{is_rntuple, is_tree};

use super::{
    format::{Format, OpenedFile, RowContent, WriteSupport},
    zipper::ColumnZipper,
};
use crate::Table;

pub const FORMAT: Format = Format {
    name: "ROOT",
    extensions: &["root"],
    open: |path, _| open(path),
    writing: Some(WriteSupport {
        row_content: RowContent::Events,
        missing_fields: &[],
        branch_shapes: &[crate::Shape::Single, crate::Shape::List],
        has_header: true,
        create: write::create,
    }),
};

fn open(path: &Path) -> Result<OpenedFile> {
    let file = Arc::new(RootFile::open(path)?);
    let header = header::read_header(&file)?;
    let mut tables = Vec::new();
    let mut table_columns = Vec::new();
    for (name, key) in file.keys() {
        let columns = match &*key.class_name {
            class if is_tree(class) => tree::list_columns(&file, key),
            class if is_rntuple(class) => ntuple::list_columns(&file, key),
            _ => continue,
        };
        let columns = columns.at(format_args!("tree {name:?}"))?;
        let headings = columns.iter().map(|column| column.heading.clone()).collect();
        tables.push(Table { name: name.clone(), columns: headings });
        table_columns.push(columns);
    }
    let opened = OpenedFile::new(tables.clone(), move |table, selection| {
        ColumnZipper::start(&tables[table], selection, |column| (table_columns[table][column].start)())
    });
    Ok(OpenedFile { header, ..opened })
}
