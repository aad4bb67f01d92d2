//! Long work reports its progress through this trait, and learns from it when to stop.

use crate::Result;

pub trait Progress: Sync {
    /// Begins a stage of the work, and ends the one before. `total` is its number of events, where that is known.
    fn start(&self, stage: &str, total: Option<u64>);

    /// Sets how many events of the stage are done. Call it several times a second: it returns
    /// [`Error::Interrupted`](crate::Error::Interrupted) once the user wants to stop, and destructors then clean up.
    fn reach(&self, done: u64) -> Result<()>;

    /// Shows the user a line of text.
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
