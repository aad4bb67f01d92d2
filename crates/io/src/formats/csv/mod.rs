//! Text with a row a hit: <https://www.rfc-editor.org/rfc/rfc4180>, and what spreadsheets make of it.

mod formula;
mod header_line;
mod numbered;
mod read;
mod write;

use super::format::{Format, Holds, Writing};
use crate::Field;

pub const CSV: Format = Format {
    name: "CSV",
    extensions: &["csv", "txt"],
    open: |path, wanted| read::open(path, wanted.columns),
    writing: Some(WRITING),
};

pub const TSV: Format = Format {
    name: "TSV",
    extensions: &["tsv"],
    writing: Some(Writing { create: |output, _, _| write::create(output, b'\t'), ..WRITING }),
    ..CSV
};

const WRITING: Writing = Writing {
    holds: Holds::Hits,
    lacks: &Field::OF_PHOTON,
    has_header: false,
    create: |output, _, _| write::create(output, b','),
};
