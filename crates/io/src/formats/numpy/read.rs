//! An archive is a table with a column for each array, and a lone array one with a column for each member.

use std::{fs::File, path::Path};

use caloscope_core::Result;

use super::{AXES_KEY, archive::Archive, array::Array};
use crate::{
    Header, Table,
    formats::{Opened, abreast::Abreast},
};

pub fn open_array(path: &Path) -> Result<Opened> {
    let path = path.to_owned();
    opened(vec!["array".to_owned()], move |_| Array::new(Box::new(File::open(&path)?), path.metadata()?.len()))
}

pub fn open_archive(path: &Path) -> Result<Opened> {
    let mut archive = Archive::open(path)?;
    let header = Header::from_entries(|key| archive.text(key))?;
    let axes = archive.text(AXES_KEY)?.map(|axes| axes.parse()).transpose()?;
    let mut names = archive.names();
    names.retain(|name| !name.starts_with("caloscope."));
    Ok(Opened { header, axes, ..opened(names, move |name| archive.array(name))? })
}

fn opened(names: Vec<String>, mut array: impl FnMut(&str) -> Result<Array> + 'static) -> Result<Opened> {
    let (mut columns, mut parts) = (Vec::new(), Vec::new());
    for name in &names {
        let array = array(name)?;
        for part in array.parts(if names.len() == 1 && array.is_of_records() { "" } else { name }) {
            columns.push(part.heading(array.rows()));
            parts.push((name.clone(), part));
        }
    }
    let table = Table { name: String::new(), columns };
    Ok(Opened::new(vec![table.clone()], move |_, selection| {
        Abreast::read(&table, selection, |at| array(&parts[at].0)?.pieces(parts[at].1.clone()))
    }))
}
