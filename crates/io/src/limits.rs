//! Limits far above real use, so that a damaged file is refused before it takes much time or memory.

use caloscope_core::{Error, Result, invalid, refuse};

/// The hits of one event.
pub const MAX_HITS: usize = 1_000_000;

/// The bytes of what must be unpacked at once: a ROOT basket, an RNTuple page, an HDF5 chunk, or one row of an array.
pub const MAX_PIECE: u64 = 1 << 28;

/// The bytes of a line of text, or of an array's description.
pub const MAX_LINE: usize = 1 << 20;

pub fn too_many_hits() -> Error {
    invalid!("an event has more than {MAX_HITS} hits, which is the limit. Check «columns», and that the file is whole")
}

/// The size that a file declares for a piece, if it is within the limit.
pub fn piece(what: &str, size: u64) -> Result<usize> {
    if size > MAX_PIECE {
        refuse!(
            "it declares {what} of {size} bytes, and the limit is {} MiB. If it is not damaged, write it in smaller parts",
            MAX_PIECE >> 20
        );
    }
    Ok(size as usize)
}
