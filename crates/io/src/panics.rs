//! Decoding libraries panic on some damaged files. Here that becomes an error like any other.

use std::{
    cell::Cell,
    panic::{self, AssertUnwindSafe},
    sync::Once,
};

use caloscope_core::Result;

use crate::formats::damaged;

thread_local!(static DECODING: Cell<bool> = const { Cell::new(false) });

/// Runs `decode`, and prints nothing if it panics. Panics elsewhere are reported as before.
pub fn contain<T>(decode: impl FnOnce() -> Result<T>) -> Result<T> {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !DECODING.get() {
                report(panic);
            }
        }));
    });
    let outer = DECODING.replace(true);
    let result = panic::catch_unwind(AssertUnwindSafe(decode));
    DECODING.set(outer);
    result.unwrap_or_else(|_| Err(damaged("its bytes contradict each other")))
}
