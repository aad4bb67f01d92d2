//! Text with a row a hit: <https://www.rfc-editor.org/rfc/rfc4180>, and what spreadsheets make of it.

mod heading;
mod numbered;
mod read;
mod write;

use super::{Format, Holds, Writing};
use crate::Field;

pub const CSV: Format = Format { name: "CSV", extensions: &["csv", "txt"], open: read::open, writing: Some(WRITING) };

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

/// Whether a spreadsheet would run this text, unless an apostrophe stands before it.
fn is_formula(text: &str) -> bool {
    text.trim_start().starts_with(['=', '+', '-', '@']) && !text.parse().is_ok_and(f64::is_finite)
}
