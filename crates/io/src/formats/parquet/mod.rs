//! Parquet: <https://parquet.apache.org/docs/file-format/>.

mod write;

use super::Format;

pub const FORMAT: Format = Format { extensions: &["parquet", "pq", "parq"], create: write::create, lacks: &[] };

/// Rises when an older caloscope would misread a file.
const VERSION: u32 = 1;

const VERSION_KEY: &str = "caloscope.version";
const DETECTOR_KEY: &str = "caloscope.detector";
const ORIGIN_KEY: &str = "caloscope.origin";
