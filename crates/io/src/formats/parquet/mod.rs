//! Parquet: <https://parquet.apache.org/docs/file-format/>.

mod checksums;
mod column_chunk;
mod errors;
mod list_limit;
mod range_index;
mod read;
mod write;

use super::format::{Format, RowContent, WriteSupport};

pub const FORMAT: Format = Format {
    name: "Parquet",
    extensions: &["parquet", "pq", "parq"],
    open: |path, user_names| read::open(path, user_names.columns),
    writing: Some(WriteSupport {
        row_content: RowContent::Events,
        missing_fields: &[],
        branch_shapes: &[crate::Shape::Single, crate::Shape::List],
        has_header: true,
        create: |output, header, _| write::create(output, header),
    }),
};
