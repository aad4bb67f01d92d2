//! Text with a row a hit: <https://www.rfc-editor.org/rfc/rfc4180>, and what spreadsheets make of it.

mod write;

use super::Format;
use crate::Field;

pub const CSV: Format =
    Format { extensions: &["csv", "txt"], create: |output, _| write::create(output, b','), lacks: &Field::OF_PHOTON };

pub const TSV: Format = Format { extensions: &["tsv"], create: |output, _| write::create(output, b'\t'), ..CSV };

/// Whether a spreadsheet would run this text, unless an apostrophe stands before it.
fn is_formula(text: &str) -> bool {
    text.trim_start().starts_with(['=', '+', '-', '@']) && !text.parse().is_ok_and(f64::is_finite)
}
