//! A list of jobs, each after its inputs.

use std::{
    collections::{HashMap, HashSet},
    fs, io,
    path::Path,
};

use caloscope_core::{Context, Progress, Result, refuse};
use serde::Serialize;

use crate::{
    definition::{Cost, Definition},
    id::JobId,
    job::Job,
    receipt::{RECEIPT, Receipt, StoredOutputs, checksum_of_inputs},
};

pub const MAX_JOBS: usize = 100_000;

#[derive(Default)]
pub struct Plan {
    pub(crate) jobs: Vec<Definition>,
    ids: HashSet<JobId>,
}

/// A job of a plan, and whether it still has to run.
#[derive(Debug, Serialize)]
pub struct ListedJob {
    pub id: JobId,
    pub title: String,
    pub inputs: Vec<JobId>,
    pub estimated_cpu_seconds: f64,
    /// Whether it was finished before this call, with intact outputs that follow from its inputs as they are now.
    pub was_done: bool,
    /// If it had finished but one of its files was damaged, words that name the file.
    pub damage: Option<String>,
}

impl Plan {
    /// A job that is there already is not added again.
    pub fn add<J: Job>(&mut self, title: impl Into<String>, cost: Cost, job: &J) -> Result<JobId> {
        if self.jobs.len() == MAX_JOBS {
            refuse!("it has more than {MAX_JOBS} jobs, which is the limit. Ask for less");
        }
        let id = job.id();
        if self.ids.insert(id.clone()) {
            self.jobs.push(Definition {
                id: id.clone(),
                kind: J::KIND.to_owned(),
                title: title.into(),
                inputs: job.inputs(),
                outputs: J::OUTPUTS.iter().map(|&name| name.to_owned()).collect(),
                cost,
                settings: serde_json::to_value(job).map_err(io::Error::from)?,
            });
        }
        Ok(id)
    }

    /// Gives each job a folder within `root`, with its definition.
    pub fn write(&self, root: &Path) -> Result<()> {
        for job in &self.jobs {
            let folder = job.id.folder(root);
            fs::create_dir_all(&folder).at(folder.display())?;
            job.write(&folder)?;
        }
        Ok(())
    }

    /// Verifies all that is stored within `root`, and changes nothing.
    pub fn list(&self, root: &Path, progress: &dyn Progress) -> Result<Vec<ListedJob>> {
        let mut done = HashMap::<&JobId, Receipt>::new();
        let mut listed = Vec::new();
        for job in &self.jobs {
            progress.reach(0)?;
            let mut damage = None;
            match StoredOutputs::verify(&job.id.folder(root)) {
                StoredOutputs::Nothing => {}
                StoredOutputs::Damaged(words) => damage = Some(words),
                StoredOutputs::Intact(receipt) => {
                    let inputs: Option<Vec<&Receipt>> = job.inputs.iter().map(|input| done.get(input)).collect();
                    if inputs.map(checksum_of_inputs) == Some(receipt.inputs) {
                        done.insert(&job.id, receipt);
                    }
                }
            }
            listed.push(ListedJob {
                id: job.id.clone(),
                title: job.title.clone(),
                inputs: job.inputs.clone(),
                estimated_cpu_seconds: job.cost.cpu_seconds,
                was_done: done.contains_key(&job.id),
                damage,
            });
        }
        Ok(listed)
    }

    /// How many jobs have finished. It reads no output, so it is cheap enough to show progress.
    pub(crate) fn count_finished(&self, root: &Path) -> usize {
        self.jobs.iter().filter(|job| job.id.folder(root).join(RECEIPT).exists()).count()
    }
}
