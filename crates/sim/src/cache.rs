//! Where the compiled driver and the libraries of showers are kept. A library is the journal of its own simulation.

use std::{env, fs, path::PathBuf, thread};

use caloscope_core::{Context, Progress, Result, invalid};
use xxhash_rust::xxh3::xxh3_64;

use crate::{
    geant4::{Geant4, PATIENCE, Shot, Stack},
    journal::{FORMAT, Journal},
};

/// The cache's folder, which exists.
pub fn folder() -> Result<PathBuf> {
    let chosen = env::var_os("CALOSCOPE_CACHE").filter(|folder| !folder.is_empty()).map(PathBuf::from);
    let folder = chosen
        .or_else(|| Some(dirs::cache_dir()?.join("caloscope")))
        .ok_or_else(|| invalid!("there is no home folder for the cache. Set CALOSCOPE_CACHE to a folder"))?;
    fs::create_dir_all(&folder).at(format!("the cache {} (CALOSCOPE_CACHE moves it)", folder.display()))?;
    Ok(folder)
}

/// Shots that are simulated once for a geometry and a version of Geant4.
pub struct Cached<'a> {
    /// Starts the file's name.
    pub kind: &'a str,
    /// Whatever else the shots depend on.
    pub subject: &'a str,
    /// What the user sees while they are simulated.
    pub task: &'a str,
    pub geant4: &'a Geant4,
    pub stack: Stack<'a>,
    pub shots: u64,
}

impl Cached<'_> {
    pub fn name(&self) -> String {
        format!("{}-{:016x}", self.kind, xxh3_64(self.heading().as_bytes()))
    }

    fn heading(&self) -> String {
        let Self { subject, geant4: Geant4 { version, .. }, stack, shots, .. } = self;
        let geometry = stack.detector.geometry_id();
        format!("{shots} shots of {subject}, geometry {geometry:016x}, Geant4 {version}, format {FORMAT}")
    }

    /// Simulates the shots that are missing. Other processes wait until the journal is dropped.
    pub fn open(&self, shot: impl Fn(u64) -> Shot, progress: &dyn Progress) -> Result<Journal> {
        let mut journal = self.await_journal(progress)?;
        let missing = journal.shots()..self.shots;
        if !missing.is_empty() {
            let pool = self.geant4.start(self.stack, missing.end - missing.start, progress)?;
            progress.start(self.task, Some(self.shots));
            pool.transport(missing, shot, |_, record| journal.append(&record), progress)?;
        }
        Ok(journal)
    }

    fn await_journal(&self, progress: &dyn Progress) -> Result<Journal> {
        let (path, heading) = (folder()?.join(self.name()), self.heading());
        let mut waited = false;
        loop {
            if let Some(journal) = Journal::open(&path, &heading)? {
                return Ok(journal);
            }
            if !std::mem::replace(&mut waited, true) {
                progress.start("Waiting for another process that has the library", None);
            }
            progress.reach(0)?;
            thread::sleep(PATIENCE);
        }
    }
}
