//! The trees and columns of each file, and which of them are read.

use std::{fmt, path::PathBuf};

use caloscope_core::{Origin, Result};
use caloscope_io::{Catalogue, Contents, Field, Form, Heading, Quantity, Rows, Table};
use indicatif::HumanCount;
use serde::Serialize;

use super::lines::write_lines;
use crate::{Input, Source};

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
    /// The axes of its images, after the event.
    pub axes: Option<String>,
    /// Our name and the file's name of each column that is read.
    pub columns: Vec<(&'static str, String)>,
    pub units: Vec<UnitSummary>,
    pub origin: Option<Origin>,
}

/// The unit in which a quantity is read.
#[derive(Debug, Serialize)]
pub struct UnitSummary {
    pub quantity: &'static str,
    pub unit: String,
    /// Whether neither the user nor the file has said so.
    pub is_assumed: bool,
}

/// Reads no event, so it works for files whose events cannot be read.
pub fn list(source: &Source) -> Result<Listing> {
    let layout = source.layout();
    let summary = |input: &Input| {
        let Catalogue { format, tables } = Catalogue::read(input.storage(), &layout)?;
        Ok(FileSummary { path: input.path.clone(), format, tables, ..FileSummary::default() })
    };
    Ok(Listing { files: source.files.iter().map(summary).collect::<Result<_>>()? })
}

impl FileSummary {
    pub(super) fn describe(&mut self, contents: &Contents, source: &Source) {
        if contents.events() == Some(0) {
            return;
        }
        self.tree = Some(contents.tree.clone());
        self.layout = Some(match contents.rows {
            Rows::Hits => "a row a hit",
            Rows::Events | Rows::Labels => "a row an event",
            Rows::CountedHits => "hits end to end",
            Rows::Images(_) => "images",
            Rows::PointClouds => "point clouds",
        });
        if let Rows::Images(Some(axes)) = contents.rows {
            self.axes = Some(axes.to_string());
        }
        let fields = contents.fields.iter();
        self.columns =
            fields.flat_map(|(field, names)| names.iter().map(|name| (field.name(), name.clone()))).collect();
        self.columns.extend(contents.branches.names.iter().map(|name| ("where", name.clone())));
        self.units = units_of(contents, source);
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

fn units_of(contents: &Contents, source: &Source) -> Vec<UnitSummary> {
    let quantities = [
        (Quantity::HitEnergy, Field::Energy),
        (Quantity::HitPosition, Field::X),
        (Quantity::HitTime, Field::Time),
        (Quantity::BeamEnergy, Field::BeamEnergy),
        (Quantity::TrueEnergy, Field::TrueEnergy),
        (Quantity::TruePosition, Field::TrueX),
        (Quantity::TrueTime, Field::TrueTime),
    ];
    let summary = |(quantity, _): (Quantity, Field)| {
        let is_calibrated = quantity == Quantity::HitEnergy && source.calibration.is_some();
        UnitSummary {
            quantity: quantity.name(),
            unit: if is_calibrated {
                "the calibration's counts".to_owned()
            } else {
                contents.units.of(quantity).to_string()
            },
            is_assumed: !is_calibrated && source.units.of(quantity).is_none() && contents.header.detector.is_none(),
        }
    };
    quantities.into_iter().filter(|(_, field)| contents.fields.contains_key(field)).map(summary).collect()
}

/// A column's name with its axes, as C declares arrays.
fn declared(Heading { name, form, .. }: &Heading) -> String {
    match form {
        Form::Single | Form::Other | Form::Unreadable(_) => name.clone(),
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
        let unit_text = |UnitSummary { quantity, unit, is_assumed }: &UnitSummary| {
            format!("{quantity} in {unit}{}", if *is_assumed { " (assumed)" } else { "" })
        };
        let units = (!self.units.is_empty()).then(|| self.units.iter().map(unit_text).collect::<Vec<_>>().join(", "));
        let path = self.path.display().to_string();
        write_lines(f, [("File", Some(path)), ("Format", Some(format)), ("Units", units), ("Origin", origin)])?;
        write_lines(f, self.tables.iter().flat_map(|table| self.table_lines(table)))
    }
}

impl fmt::Display for Listing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.files.iter().try_for_each(|file| writeln!(f, "{file}"))
    }
}
