//! Text with a row a hit: <https://www.rfc-editor.org/rfc/rfc4180>, and what spreadsheets make of it.

mod heading;
mod read;
mod write;

use super::{Format, Holds};
use crate::Field;

pub const CSV: Format = Format {
    name: "CSV",
    extensions: &["csv", "txt"],
    holds: Holds::Tables,
    lacks: &Field::OF_PHOTON,
    has_header: false,
    open: read::open,
    create: |output, _| write::create(output, b','),
};

pub const TSV: Format =
    Format { name: "TSV", extensions: &["tsv"], create: |output, _| write::create(output, b'\t'), ..CSV };

/// Whether a spreadsheet would run this text, unless an apostrophe stands before it.
fn is_formula(text: &str) -> bool {
    text.trim_start().starts_with(['=', '+', '-', '@']) && !text.parse().is_ok_and(f64::is_finite)
}
