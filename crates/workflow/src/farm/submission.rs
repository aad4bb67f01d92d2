//! The record of what was last handed to a scheduler.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::{self, File},
    path::{Path, PathBuf},
};

use caloscope_core::{Context, Result, invalid};
use serde::{Deserialize, Serialize};

use crate::{
    id::JobId,
    json::{read_json, write_json},
};

/// It lies among the jobs, and holds each submission's scripts and logs.
const FOLDER: &str = "farm";
const LATEST: &str = "latest.json";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Scheduler {
    Slurm,
    Htcondor,
}

/// One try at all the jobs of a plan that were not done.
#[derive(Serialize, Deserialize)]
pub struct Submission {
    pub scheduler: Scheduler,
    /// It counts the submissions to one folder, from 1.
    pub number: u32,
    /// The scheduler's own numbers for the arrays or the graph.
    pub ids: Vec<u64>,
    /// All jobs of the plan, to tell it from another.
    pub jobs: BTreeSet<JobId>,
    /// The jobs that the scheduler's queue has had no room for yet.
    #[serde(default)]
    pub unsubmitted: BTreeSet<JobId>,
    /// Which of the `ids` holds each of the others.
    #[serde(default)]
    pub submitted: BTreeMap<JobId, u64>,
    /// Where one of several Slurm clusters took the jobs, its name.
    pub cluster: Option<String>,
}

impl Submission {
    pub fn folder_of_all(root: &Path) -> PathBuf {
        root.join(FOLDER)
    }

    /// Keeps two calls at once from both submitting, until the file is dropped.
    pub fn lock(root: &Path) -> Result<File> {
        fs::create_dir_all(root.join(FOLDER)).at(root.display())?;
        let file = File::create(root.join(FOLDER).join("lock")).at(root.display())?;
        // A file system without locks is no reason to stop.
        let _ = file.lock();
        Ok(file)
    }

    pub fn latest(root: &Path) -> Result<Option<Self>> {
        let path = root.join(FOLDER).join(LATEST);
        let latest = path.exists().then(|| read_json(&path)).transpose();
        latest
            .map_err(|error| invalid!("{error}. Wait until the scheduler has none of these jobs, and delete that file"))
    }

    pub fn write(&self, root: &Path) -> Result<()> {
        write_json(&root.join(FOLDER).join(LATEST), self)
    }

    /// The folder of its scripts and logs, as seen from the folder of all jobs.
    pub fn folder(&self) -> String {
        format!("{FOLDER}/{}", self.number)
    }

    /// Stores at once that the scheduler has these jobs, so that a later refusal leaves none of them unknown.
    pub fn record<'a>(&mut self, id: u64, jobs: impl Iterator<Item = &'a JobId>, root: &Path) -> Result<()> {
        self.ids.push(id);
        for job in jobs {
            self.unsubmitted.remove(job);
            self.submitted.insert(job.clone(), id);
        }
        self.write(root)
    }
}
