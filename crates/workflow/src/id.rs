//! The name of a job, and of its folder.

use std::{
    fmt,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

/// A job's kind and a hash of its settings and its inputs' names, so a change renames every job that follows from it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct JobId(String);

impl JobId {
    pub(crate) fn new(kind: &str, hash: u64) -> Self {
        Self(format!("{kind}-{hash:016x}"))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The job's folder, within the folder of all jobs.
    pub fn folder(&self, root: &Path) -> PathBuf {
        root.join(&self.0)
    }
}

impl fmt::Display for JobId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}
