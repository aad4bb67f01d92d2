//! Parquet: <https://parquet.apache.org/docs/file-format/>.

mod pages;
mod read;
mod write;

use super::{Format, Holds, Writing};

pub const FORMAT: Format = Format {
    name: "Parquet",
    extensions: &["parquet", "pq", "parq"],
    open: |path, _| read::open(path),
    writing: Some(Writing {
        holds: Holds::Events,
        lacks: &[],
        has_header: true,
        create: |output, header, _| write::create(output, header),
    }),
};
