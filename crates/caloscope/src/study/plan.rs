//! A study as a list of jobs, each after its inputs.

use std::{
    collections::HashSet,
    fs,
    path::{Path, PathBuf},
};

use caloscope_core::{Context, Result, refuse};

use super::{
    Listed,
    job::{DEFINITION, Id, Job, write_json},
    tasks::Task,
};

pub const MAX_JOBS: usize = 100_000;

#[derive(Default)]
pub struct Plan {
    jobs: Vec<(Id, Job)>,
    known: HashSet<Id>,
    /// The user's files, which nothing may overwrite.
    pub reads: Vec<PathBuf>,
}

impl Plan {
    /// A task that is there already is not added again. The last is the one that writes the report.
    pub fn add(&mut self, title: String, cpu_seconds: f64, task: Task) -> Result<Id> {
        if self.jobs.len() == MAX_JOBS {
            refuse!("it has more than {MAX_JOBS} jobs, which is the limit. Ask for fewer events, settings or seeds");
        }
        let (id, work) = (Id::of(&task)?, task.work());
        if self.known.insert(id.clone()) {
            let outputs = work.outputs().iter().map(|&name| name.to_owned()).collect();
            self.jobs.push((id.clone(), Job { title, inputs: work.inputs(), outputs, cpu_seconds, task }));
        }
        Ok(id)
    }

    pub fn list(&self, folder: &Path) -> Vec<Listed> {
        let listed = |(id, job): &(Id, Job)| Listed {
            id: id.clone(),
            title: job.title.clone(),
            inputs: job.inputs.clone(),
            estimated_cpu_seconds: job.cpu_seconds,
            was_done: job.finished(&id.within(folder)).is_some(),
        };
        self.jobs.iter().map(listed).collect()
    }

    /// Gives each job a folder, with its definition.
    pub fn write(&self, folder: &Path) -> Result<()> {
        for (id, job) in &self.jobs {
            let folder = id.within(folder);
            if !folder.join(DEFINITION).exists() {
                fs::create_dir_all(&folder).at(folder.display())?;
                write_json(&folder.join(DEFINITION), job)?;
            }
        }
        Ok(())
    }
}
