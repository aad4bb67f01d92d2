//! Lets the user stop the matching of even one large event.

use caloscope_core::{Progress, Result, Silent};

/// A step takes about a microsecond, and at most a millisecond.
const STEPS_BETWEEN_CHECKS: u64 = 512;

/// Counts small steps of work, and now and then asks whether to go on.
pub struct InterruptCheck<'a> {
    progress: &'a dyn Progress,
    events_done: u64,
    steps: u64,
}

impl<'a> InterruptCheck<'a> {
    /// `progress` goes on showing `events_done`.
    pub fn new(progress: &'a dyn Progress, events_done: u64) -> Self {
        Self { progress, events_done, steps: 0 }
    }

    pub fn never() -> Self {
        Self::new(&Silent, 0)
    }

    pub(super) fn step(&mut self) -> Result<()> {
        self.steps += 1;
        if self.steps.is_multiple_of(STEPS_BETWEEN_CHECKS) { self.progress.reach(self.events_done) } else { Ok(()) }
    }
}
