//! Decoding libraries panic on some damaged files. Here that becomes an error like any other.

use std::{
    cell::Cell,
    panic::{self, AssertUnwindSafe},
};

use caloscope_core::Result;

use crate::refusals::damaged;

thread_local!(static IS_DECODING: Cell<bool> = const { Cell::new(false) });

/// Runs `decode`, and gives an error if it panics.
pub fn contain<T>(decode: impl FnOnce() -> Result<T>) -> Result<T> {
    let was_decoding = IS_DECODING.replace(true);
    let result = panic::catch_unwind(AssertUnwindSafe(decode));
    IS_DECODING.set(was_decoding);
    result.unwrap_or_else(|_| Err(damaged("its bytes contradict each other")))
}

/// Whether a panic on this thread comes from decoding a file, and so will reach the caller as an error.
///
/// A program's panic hook can ask this, and print nothing for such a panic.
pub fn is_panic_contained() -> bool {
    IS_DECODING.get()
}
