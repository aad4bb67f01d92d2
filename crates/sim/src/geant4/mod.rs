//! Geant4, as child processes that take shots and give deposits.

mod blocks;
mod boxes;
mod compilation;
mod installation;
mod pool;
mod record;
mod report;
mod shot;
mod stack;
mod tally;
mod worker;

use std::{thread, time::Duration};

use caloscope_core::{Error, Progress};

pub use installation::Geant4;
pub use record::{Arrival, Deposit, Record, SoftTime, Spot};
pub use shot::{Primary, Shot, SoftLimits, Track};
pub use stack::{DriverTask, SectionStack, Stack};

/// How long to wait for other processes before looking whether the user wants to stop.
pub const POLL_INTERVAL: Duration = Duration::from_millis(100);

/// Ctrl-C reaches a child at the same moment as us, and then its death is no failure.
fn unless_interrupted(failure: Error, progress: &dyn Progress, done: u64) -> Error {
    thread::sleep(POLL_INTERVAL);
    progress.reach(done).err().unwrap_or(failure)
}

/// The end of a program's output, indented to follow an error.
fn last_messages(log: &[u8]) -> String {
    let log = String::from_utf8_lossy(log);
    let lines: Vec<_> = log.lines().filter(|line| !line.trim().is_empty()).collect();
    lines[lines.len().saturating_sub(15)..].iter().flat_map(|line| ["\n    ", line]).collect()
}
