//! ROOT's files, with their TTrees and RNTuples: <https://root.cern/doc/master/header.html> and the pages beside it.
//!
//! `hep-root` parses keys and ROOT's own trees. What it lacks is here: Geant4's trees, RNTuples, and writing.

mod baskets;
mod file;
mod geant4;
mod leaves;
mod ntuple;
mod tree;
mod write;
mod zip;

use std::{path::Path, sync::Arc};

use caloscope_core::{Context, Result};
use file::RootFile;
use hep_root::file::{is_rntuple, is_tree};

use super::{
    Format, Holds, Opened, Writing,
    abreast::{Abreast, Pieces},
};
use crate::{Header, Heading, Table};

pub const FORMAT: Format = Format {
    name: "ROOT",
    extensions: &["root"],
    open: |path, _| open(path),
    writing: Some(Writing { holds: Holds::Events, lacks: &[], has_header: true, create: write::create }),
};

/// A column, and how to start reading it.
type Readable = (Heading, Box<dyn Fn() -> Result<Pieces>>);

fn open(path: &Path) -> Result<Opened> {
    let file = Arc::new(RootFile::open(path)?);
    let header = Header::from_entries(|name| file.text(name))?;
    let (mut tables, mut starts) = (Vec::new(), Vec::new());
    for (name, key) in file.keys() {
        let columns = match &*key.class_name {
            class if is_tree(class) => tree::columns(&file, key),
            class if is_rntuple(class) => ntuple::columns(&file, key),
            _ => continue,
        };
        let (columns, start): (_, Vec<_>) = columns.at(format_args!("tree {name:?}"))?.into_iter().unzip();
        tables.push(Table { name: name.clone(), columns });
        starts.push(start);
    }
    let opened = Opened::new(tables.clone(), move |table, selection| {
        Abreast::read(&tables[table], selection, |column| starts[table][column]())
    });
    Ok(Opened { header, ..opened })
}
