//! What a kind of job declares, and what it is given when it runs.

use std::path::{Path, PathBuf};

use caloscope_core::{Progress, Result, StableHash};
use caloscope_io::Target;
use serde::{Serialize, de::DeserializeOwned};

use crate::{
    id::JobId,
    receipt::{Outcome, Receipt},
};

/// One step of a plan. Its fields are stored in its folder, so that another process can run it.
pub trait Job: Serialize + DeserializeOwned {
    /// What the job computes on. The [`JobRunner`](crate::JobRunner) only hands it over.
    type Environment;

    /// Starts the job's name, in lower-case letters and hyphens.
    const KIND: &str;
    /// Raise it when a change to [`Self::run`] changes the outputs, so that stored ones are made again.
    const REVISION: u32;
    /// The files and folders that it writes.
    const OUTPUTS: &[&str];

    /// The jobs whose outputs it reads.
    fn inputs(&self) -> Vec<JobId>;

    /// Adds all that decides the outputs beside the inputs, and nothing else.
    fn hash_settings(&self, hash: StableHash) -> StableHash;

    /// After a kill it is called again, and may resume from files of its own beside the outputs.
    fn run(&self, context: &JobContext<Self::Environment>) -> Result<Outcome>;

    fn id(&self) -> JobId {
        let hash = StableHash::new(Self::KIND, Self::REVISION);
        let hash = self.inputs().iter().fold(hash, |hash, input| hash.text("input", input.as_str()));
        JobId::new(Self::KIND, self.hash_settings(hash).finish())
    }
}

/// Where a job finds its inputs, whose checksums have been verified, and where it writes.
pub struct JobContext<'a, Environment> {
    pub(crate) root: &'a Path,
    pub(crate) folder: &'a Path,
    pub environment: &'a Environment,
    /// Its notes go to the job's log.
    pub progress: &'a dyn Progress,
}

impl<Environment> JobContext<'_, Environment> {
    /// An output of one of the job's inputs.
    pub fn input(&self, job: &JobId, name: &str) -> PathBuf {
        job.folder(self.root).join(name)
    }

    /// How one of the job's inputs ended.
    pub fn outcome(&self, job: &JobId) -> Result<Outcome> {
        Ok(Receipt::read(&job.folder(self.root))?.outcome)
    }

    pub fn output(&self, name: &str) -> Target {
        Target { path: self.folder.join(name), force: true }
    }
}
