//! The trees and columns of each file, and which of them are read.

use std::{fmt, path::PathBuf};

use caloscope_core::{Origin, Result};
use caloscope_io::{Catalogue, Contents, Form, Heading, Rows, Table};
use indicatif::HumanCount;
use serde::Serialize;

use super::write_lines;
use crate::reading::{Input, Source};

#[derive(Debug, Serialize)]
pub struct Listing {
    pub files: Vec<FileSummary>,
}

#[derive(Debug, Default, Serialize)]
pub struct FileSummary {
    pub path: PathBuf,
    pub format: &'static str,
    pub tables: Vec<Table>,
    /// The name of the table that is read.
    pub tree: Option<String>,
    pub layout: Option<&'static str>,
    /// Those of its images, after the event.
    pub axes: Option<String>,
    /// Our name and the file's name of each column that is read.
    pub columns: Vec<(&'static str, String)>,
    pub origin: Option<Origin>,
}

/// Reads no event, so it works for files whose events cannot be read.
pub fn list(source: &Source) -> Result<Listing> {
    let layout = source.layout();
    let summary = |Input { path, .. }: &Input| {
        let Catalogue { format, tables } = Catalogue::read(path, &layout)?;
        Ok(FileSummary { path: path.clone(), format, tables, ..FileSummary::default() })
    };
    Ok(Listing { files: source.files.iter().map(summary).collect::<Result<_>>()? })
}

impl FileSummary {
    pub(super) fn describe(&mut self, contents: &Contents) {
        let (layout, axes) = match contents.rows {
            Rows::Hits => ("a row a hit", None),
            Rows::Events(_) | Rows::Labels => ("a row an event", None),
            Rows::Images(_, axes) => ("images", Some(axes.to_string())),
        };
        (self.tree, self.layout, self.axes) = (Some(contents.tree.clone()), Some(layout), axes);
        let fields = contents.fields.iter();
        self.columns =
            fields.flat_map(|(field, names)| names.iter().map(|name| (field.name(), name.clone()))).collect();
        self.origin.clone_from(&contents.header.origin);
    }

    fn table_lines(&self, table: &Table) -> [(&'static str, Option<String>); 3] {
        let is_read = self.tree.as_ref() == Some(&table.name);
        let read = if is_read { &self.columns[..] } else { &[] };
        let pair =
            |(ours, theirs): &(&str, String)| if ours == theirs { theirs.clone() } else { format!("{ours}={theirs}") };
        let is_unread =
            |column: &&Heading| !column.name.is_empty() && read.iter().all(|(_, name)| *name != column.name);
        let joined = |names: Vec<String>| (!names.is_empty()).then(|| names.join(", "));
        let rows = table.rows().map(|rows| format!("{} row{}", HumanCount(rows), if rows == 1 { "" } else { "s" }));
        let title =
            joined([(!table.name.is_empty()).then(|| table.name.clone()), rows].into_iter().flatten().collect());
        [
            (if table.name.is_empty() { "Table" } else { "Tree" }, title),
            ("  Read", joined(read.iter().map(pair).collect())),
            ("  Not read", joined(table.columns.iter().filter(is_unread).map(declared).collect())),
        ]
    }
}

/// As C declares arrays.
fn declared(Heading { name, form, .. }: &Heading) -> String {
    match form {
        Form::Single | Form::Other => name.clone(),
        Form::List => format!("{name}[]"),
        Form::Array(axes) => axes.iter().fold(name.clone(), |name, length| format!("{name}[{length}]")),
    }
}

impl fmt::Display for FileSummary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let origin = self.origin.as_ref().map(|Origin { geant4, seed, library, request }| {
            let kind = if library.is_some() { "fast" } else { "full" };
            format!("{kind} simulation with Geant4 {geant4}, seed {}: {request}", seed.number)
        });
        let layout = self.layout.map(|layout| format!(", {layout}")).unwrap_or_default();
        let axes = self.axes.as_ref().map(|axes| format!(" read with the axes event,{axes}")).unwrap_or_default();
        let format = format!("{}{layout}{axes}", self.format);
        write_lines(
            f,
            [("File", Some(self.path.display().to_string())), ("Format", Some(format)), ("Origin", origin)],
        )?;
        write_lines(f, self.tables.iter().flat_map(|table| self.table_lines(table)))
    }
}

impl fmt::Display for Listing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.files.iter().try_for_each(|file| writeln!(f, "{file}"))
    }
}
