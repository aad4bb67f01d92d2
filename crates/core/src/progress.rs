//! How long work reports to whoever asked for it, and learns that it should stop.

use crate::Result;

pub trait Progress: Sync {
    /// Begins a task of `total` events, where that is known, and ends the one before.
    fn start(&self, task: &str, total: Option<u64>);

    /// Sets how many events of the task are done. Call it several times a second: it returns
    /// [`Error::Interrupted`](crate::Error::Interrupted) once the user wants to stop, and destructors then clean up.
    fn reach(&self, done: u64) -> Result<()>;

    /// A line that the user should see.
    fn note(&self, line: &str);
}

/// Shows nothing, and never interrupts.
pub struct Silent;

impl Progress for Silent {
    fn start(&self, _: &str, _: Option<u64>) {}

    fn reach(&self, _: u64) -> Result<()> {
        Ok(())
    }

    fn note(&self, _: &str) {}
}
