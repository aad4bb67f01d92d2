//! Parquet: <https://parquet.apache.org/docs/file-format/>.

mod checksums;
mod column_chunk;
mod errors;
mod list_limit;
mod range_index;
mod read;
mod write;

use super::format::{Format, Holds, Writing};

pub const FORMAT: Format = Format {
    name: "Parquet",
    extensions: &["parquet", "pq", "parq"],
    open: |path, wanted| read::open(path, wanted.columns),
    writing: Some(Writing {
        holds: Holds::Events,
        lacks: &[],
        has_header: true,
        create: |output, header, _| write::create(output, header),
    }),
};
