//! The record of what reading has passed over, and of what it had to assume.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use serde::Serialize;

/// What was passed over. A command may read a file several times, and each file and event still counts once.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Skipped {
    /// Files without entries, which were given among others.
    pub empty_files: BTreeSet<PathBuf>,
    /// For each file, the events that were read as events without hits.
    pub bad_events: BTreeMap<PathBuf, BadEvents>,
    /// For each file that was read to its end with a cut.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub cut_events: BTreeMap<PathBuf, CutEvents>,
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct CutEvents {
    pub passed: u64,
    pub failed: u64,
}

#[derive(Clone, Debug, Serialize)]
pub struct BadEvents {
    pub count: u64,
    /// What is wrong with the first of them.
    pub first: String,
}

impl Skipped {
    pub fn is_empty(&self) -> bool {
        self.empty_files.is_empty() && self.bad_events.is_empty() && self.cut_events.is_empty()
    }

    /// A sentence for the user about each file.
    fn notes(&self) -> Vec<String> {
        let files = self.empty_files.iter().map(|path| format!("{} has no entries, and was skipped", path.display()));
        let events = self.bad_events.iter().map(|(path, BadEvents { count, first })| match count {
            1 => format!("{}: 1 bad event was read as an event without hits. It is {first}", path.display()),
            _ => {
                format!("{}: {count} bad events were read as events without hits. The first is {first}", path.display())
            }
        });
        let cuts = self.cut_events.iter().map(|(path, CutEvents { passed, failed })| {
            format!("{}: {passed} of {} events pass «where»", path.display(), passed + failed)
        });
        files.chain(events).chain(cuts).collect()
    }
}

/// Collects what the readers of a [`Source`](crate::Source) skip or assume. All its clones share one record.
#[derive(Clone, Default)]
pub struct SkipLog(Arc<Mutex<Record>>);

#[derive(Default)]
struct Record {
    skipped: Skipped,
    assumptions: BTreeSet<String>,
}

impl SkipLog {
    /// What has been skipped so far.
    pub fn skipped(&self) -> Skipped {
        self.lock().skipped.clone()
    }

    /// All of the record so far, as sentences for the user.
    pub fn notes(&self) -> Vec<String> {
        let record = self.lock();
        record.assumptions.iter().cloned().chain(record.skipped.notes()).collect()
    }

    pub(crate) fn add_assumptions(&self, notes: impl IntoIterator<Item = impl Into<String>>) {
        self.lock().assumptions.extend(notes.into_iter().map(Into::into));
    }

    pub(crate) fn add_empty_file(&self, path: &Path) {
        self.lock().skipped.empty_files.insert(path.to_owned());
    }

    pub(crate) fn add_cut_events(&self, path: &Path, events: CutEvents) {
        self.lock().skipped.cut_events.insert(path.to_owned(), events);
    }

    /// `count` includes this event and those before it in its file.
    pub(crate) fn add_bad_event(&self, path: &Path, count: u64, fault: impl FnOnce() -> String) {
        let bad_events = &mut self.lock().skipped.bad_events;
        let events = bad_events.entry(path.to_owned()).or_insert_with(|| BadEvents { count, first: fault() });
        events.count = events.count.max(count);
    }

    fn lock(&self) -> MutexGuard<'_, Record> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The record is a result of reading, and no part of what a source asks for.
impl std::fmt::Debug for SkipLog {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("SkipLog")
    }
}
