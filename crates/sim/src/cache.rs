//! Where the compiled driver and the libraries of showers are kept. A library is the journal of its own simulation.

use std::{fs, path::Path, thread};

use caloscope_core::{Context, Error, Progress, Result, cache_folder};

use crate::{
    geant4::{Geant4, POLL_INTERVAL, Shot, Stack},
    journal::Journal,
    names,
};

/// The [`Stack::time_bin`] of every library with times, so that detectors with any timing can share it.
pub const LIBRARY_TIME_BIN: f32 = 1.0;

/// Says why `what` will not be kept.
pub fn note_unwritable(what: &str, cause: &Error, progress: &dyn Progress) {
    progress.note(&format!(
        "The cache cannot be written ({cause}), so {what} is made for this run alone. \
         To keep it, set CALOSCOPE_CACHE to a folder of your own"
    ));
}

/// Shots that are simulated once for a geometry and a version of Geant4.
pub struct CachedShots<'a> {
    /// Starts the file's name.
    pub kind: &'a str,
    /// Whatever else the shots depend on, from [`names`].
    pub subject: &'a str,
    /// What the user sees while they are simulated.
    pub progress_title: &'a str,
    pub geant4: &'a Geant4,
    pub stack: Stack<'a>,
    pub shots: u64,
}

impl CachedShots<'_> {
    /// As event files and models store it.
    pub fn name(&self) -> String {
        names::library_name(self.kind, &self.heading())
    }

    fn heading(&self) -> String {
        names::library_heading(self.shots, self.subject, self.stack.detector.showers_id(), &self.geant4.physics())
    }

    /// Simulates the shots that are missing or damaged. Other processes that lack them wait meanwhile.
    pub fn open(&self, shot: impl Fn(u64) -> Shot, progress: &dyn Progress) -> Result<Journal> {
        let folder = cache_folder()?;
        // Hadronic settings leave most showers as they are. So they get a file of their own, but models must still take
        // it for the same library.
        let settings = self.geant4.hadronic_settings().map(|hash| format!("-{hash:016x}")).unwrap_or_default();
        // Times change no shower at all, and are kept apart for the same reason.
        let times = if self.stack.time_bin.is_some() { "-timed" } else { "" };
        let path = folder.join(self.name() + &settings + times);
        if let Some(whole) = Journal::read(&path, &self.heading()).filter(|journal| journal.shots() == self.shots) {
            return Ok(whole);
        }
        let created = fs::create_dir_all(&folder).at(folder.display());
        let mut journal = match created.and_then(|()| self.await_journal(&path, progress)) {
            Err(cause @ Error::System(_)) => {
                note_unwritable("a library", &cause, progress);
                Journal::temporary()?
            }
            journal => journal?,
        };
        let missing = journal.shots()..self.shots;
        if !missing.is_empty() {
            let pool = self.geant4.start(&self.stack, missing.end - missing.start, progress)?;
            progress.start(self.progress_title, Some(self.shots));
            pool.transport(missing, shot, |_, record| journal.append(&record), progress)?;
        }
        Ok(journal)
    }

    fn await_journal(&self, path: &Path, progress: &dyn Progress) -> Result<Journal> {
        let heading = self.heading();
        let mut has_waited = false;
        loop {
            if let Some(journal) = Journal::open(path, &heading, progress)? {
                return Ok(journal);
            }
            if !has_waited {
                progress.start("Waiting for another process that has the library", None);
                has_waited = true;
            }
            progress.reach(0)?;
            thread::sleep(POLL_INTERVAL);
        }
    }
}
