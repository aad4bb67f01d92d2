//! Text with a row a hit: <https://www.rfc-editor.org/rfc/rfc4180>, and what spreadsheets make of it.

mod formula;
mod header_line;
mod numbered;
mod read;
mod write;

use super::format::{Format, RowContent, WriteSupport};
use crate::{Field, Shape};

pub const CSV: Format = Format { name: "CSV", extensions: &["csv", "txt"], open: read::open, writing: Some(WRITING) };

pub const TSV: Format = Format {
    name: "TSV",
    extensions: &["tsv"],
    writing: Some(WriteSupport { create: |output, _, _| write::create(output, b'\t'), ..WRITING }),
    ..CSV
};

const WRITING: WriteSupport = WriteSupport {
    row_content: RowContent::Hits,
    missing_fields: &Field::OF_TRUTH,
    branch_shapes: &[Shape::Single],
    has_header: false,
    create: |output, _, _| write::create(output, b','),
};
