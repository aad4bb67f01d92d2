//! Parquet: <https://parquet.apache.org/docs/file-format/>.

mod read;
mod write;

use super::{Format, Holds};

pub const FORMAT: Format = Format {
    name: "Parquet",
    extensions: &["parquet", "pq", "parq"],
    holds: Holds::Tables,
    lacks: &[],
    has_header: true,
    open: read::open,
    create: write::create,
};
