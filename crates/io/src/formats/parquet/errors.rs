//! Sorts the library's errors by their cause.

use caloscope_core::Error;
use parquet::errors::ParquetError;

use crate::refusals::{damaged, unsupported};

/// Tells a damaged file from one that is valid but cannot be read here. A refusal of our own stays as it was.
pub fn to_error(error: ParquetError) -> Error {
    match error {
        ParquetError::External(cause) => cause.downcast().map_or_else(damaged, |own| *own),
        ParquetError::NYI(feature) => {
            unsupported(format_args!("this feature of Parquet: {feature}"), "Save it with pyarrow's default settings")
        }
        ParquetError::General(cause) if cause.contains("encrypted") => {
            unsupported("encrypted Parquet files", "Save it without encryption")
        }
        other => damaged(other),
    }
}
