//! An archive is a table with a column for each array, and a lone array one with a column for each member.

use std::{fs::File, path::Path};

use caloscope_core::Result;

use super::{
    archive::{AXES_KEY, Archive},
    array::NpyArray,
};
use crate::{
    Field, Header, Table,
    formats::{format::OpenedFile, zipper::ColumnZipper},
};

pub fn open_array(path: &Path) -> Result<OpenedFile> {
    let path = path.to_owned();
    open_table(vec!["array".to_owned()], move |_| NpyArray::new(Box::new(File::open(&path)?), path.metadata()?.len()))
}

pub fn open_archive(path: &Path) -> Result<OpenedFile> {
    let mut archive = Archive::open(path)?;
    let header = Header::from_entries(|key| archive.text(key))?;
    let axes = archive.text(AXES_KEY)?.map(|axes| axes.parse()).transpose()?;
    let mut names = archive.names();
    names.retain(|name| !name.starts_with("caloscope."));
    let is_ours = header.detector.is_some();
    let hit_counts = Some(Field::HitCount.name()).filter(|&counts| is_ours && names.iter().any(|name| name == counts));
    Ok(OpenedFile { header, axes, hit_counts, ..open_table(names, move |name| archive.array(name))? })
}

fn open_table(names: Vec<String>, mut open: impl FnMut(&str) -> Result<NpyArray> + 'static) -> Result<OpenedFile> {
    let mut headings = Vec::new();
    let mut columns = Vec::new();
    for name in &names {
        let array = open(name)?;
        // The members of a file's only array need no prefix to tell them from others.
        let prefix = if names.len() == 1 && array.has_records() { "" } else { name };
        for column in array.columns(prefix) {
            headings.push(column.heading(array.rows()));
            columns.push((name.clone(), column));
        }
    }
    let table = Table { name: String::new(), columns: headings };
    Ok(OpenedFile::new(vec![table.clone()], move |_, selection| {
        ColumnZipper::start(&table, selection, |index| {
            let (array_name, column) = &columns[index];
            open(array_name)?.stream(column.clone())
        })
    }))
}
