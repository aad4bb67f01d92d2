//! Hands jobs to a batch scheduler. A job's folder says whether it is done, so the scheduler is asked only what it still
//! has. All machines must see the same files.

mod batch;
mod htcondor;
mod resources;
mod script;
mod slurm;
mod submission;

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt, fs,
    path::Path,
    thread,
    time::Duration,
};

use batch::Batch;
use caloscope_core::{Context, Error, Progress, Result, refuse};
pub use resources::{Megabytes, Minutes, PlainName, Resources};
pub use script::JobCommand;
use serde::Serialize;
pub use submission::Scheduler;
use submission::Submission;

use crate::{id::JobId, plan::Plan};

#[derive(Clone, Debug)]
pub struct Farm {
    pub scheduler: Scheduler,
    pub resources: Resources,
    pub command: JobCommand,
    /// Whether to stay until the submission has ended.
    pub waits: bool,
}

/// How far a plan is that the scheduler has not finished.
#[derive(Debug, Serialize)]
pub struct Queued {
    pub jobs: usize,
    pub done: usize,
    /// How many jobs this call has submitted.
    pub submitted: usize,
    /// How many jobs the queue has had no room for yet.
    pub unsubmitted: usize,
    /// The scheduler's own numbers.
    pub ids: Vec<u64>,
    pub logs: String,
}

impl Farm {
    /// Refuses a folder of jobs whose path the scheduler cannot take. Call it before anything is written.
    pub fn check_root(&self, root: &Path) -> Result<()> {
        let path = std::path::absolute(root).at(root.display())?.display().to_string();
        let (name, signs) = match self.scheduler {
            Scheduler::Slurm => ("Slurm", slurm::FORBIDDEN_IN_PATH),
            Scheduler::Htcondor => ("HTCondor", htcondor::FORBIDDEN_IN_PATH),
        };
        if let Some(sign) = signs.iter().find(|&sign| path.contains(sign)) {
            refuse!("{name} cannot take the {sign:?} in {path}. Put the output in another place");
        }
        Ok(())
    }

    /// Submits the jobs of a written plan that are neither done nor in the queue. Gives `None` once all are done.
    pub fn advance(&self, plan: &Plan, root: &Path, progress: &dyn Progress) -> Result<Option<Queued>> {
        let root = &root.canonicalize().at(root.display())?;
        let queued = self.submit_missing(plan, root, progress)?;
        let Some(Queued { logs, .. }) = queued.as_ref().filter(|_| self.waits) else { return Ok(queued) };
        self.wait(plan, root, progress)?;
        let listed = plan.list(root, progress)?;
        let unfinished: Vec<_> = listed.iter().filter(|job| !job.was_done).collect();
        let Some(first) = unfinished.first() else { return Ok(None) };
        Err(Error::System(format!(
            "{} jobs did not finish, first {} ({}). Their logs are in {logs}. The same command submits them again",
            unfinished.len(),
            first.id,
            first.title
        )))
    }

    /// Deletes the scripts and logs of all submissions to a folder.
    pub fn remove_logs(root: &Path) -> Result<()> {
        let folder = Submission::folder_of_all(root);
        fs::remove_dir_all(&folder).at(folder.display())
    }

    fn submit_missing(&self, plan: &Plan, root: &Path, progress: &dyn Progress) -> Result<Option<Queued>> {
        let _lock = Submission::lock(root)?;
        let latest = Submission::latest(root)?;
        // The scheduler is asked before the folders, since a job may finish in between.
        let is_running = latest.as_ref().map_or(Ok(false), is_in_queue)?;
        let listed = plan.list(root, progress)?;
        let missing: BTreeSet<JobId> = listed.iter().filter(|job| !job.was_done).map(|job| job.id.clone()).collect();
        if missing.is_empty() {
            return Ok(None);
        }
        let done = listed.len() - missing.len();
        let mut submission = match latest {
            Some(latest) if is_running && missing.is_subset(&latest.jobs) => latest,
            Some(Submission { ids, .. }) if is_running => refuse!(
                "the scheduler still has {}, which went to this output with other settings. Cancel that or wait for it",
                in_words(&ids)
            ),
            ended => {
                for damage in listed.iter().filter_map(|job| job.damage.as_ref()) {
                    progress.note(&format!("{damage}. It is made again."));
                }
                Submission {
                    scheduler: self.scheduler,
                    number: ended.map_or(1, |ended| ended.number.saturating_add(1)),
                    ids: Vec::new(),
                    jobs: listed.iter().map(|job| job.id.clone()).collect(),
                    unsubmitted: missing,
                    submitted: BTreeMap::new(),
                    cluster: None,
                }
            }
        };
        let before = submission.unsubmitted.len();
        submission.write(root)?;
        self.fill_queue(plan, root, &mut submission)?;
        Ok(Some(Queued {
            jobs: listed.len(),
            done,
            submitted: before - submission.unsubmitted.len(),
            unsubmitted: submission.unsubmitted.len(),
            logs: root.join(submission.folder()).display().to_string(),
            ids: submission.ids,
        }))
    }

    /// Submits what the queue now has room for, and gives whether any job is still left after that.
    fn fill_queue(&self, plan: &Plan, root: &Path, submission: &mut Submission) -> Result<bool> {
        let jobs: Vec<_> = plan.jobs.iter().filter(|job| submission.unsubmitted.contains(&job.id)).collect();
        if jobs.is_empty() {
            return Ok(false);
        }
        let folder = submission.folder();
        let batch = Batch { jobs, root, folder, resources: &self.resources, command: &self.command };
        match submission.scheduler {
            Scheduler::Slurm => slurm::submit(&batch, submission)?,
            Scheduler::Htcondor => htcondor::submit(&batch, submission)?,
        }
        Ok(!submission.unsubmitted.is_empty())
    }

    fn wait(&self, plan: &Plan, root: &Path, progress: &dyn Progress) -> Result<()> {
        progress.start("Waiting for the scheduler", None);
        let mut reported = 0;
        let mut seconds = 0;
        while self.poll(plan, root)? {
            let finished = plan.count_finished(root);
            if finished != reported {
                progress.note(&format!("{finished} of {} jobs are done", plan.jobs.len()));
                reported = finished;
            }
            // The pause grows to a minute, since schedulers dislike being asked often.
            seconds = 60.min(seconds + 1);
            for _ in 0..10 * seconds {
                progress.reach(0)?;
                thread::sleep(Duration::from_millis(100));
            }
        }
        Ok(())
    }

    /// Gives whether there is still something to wait for.
    fn poll(&self, plan: &Plan, root: &Path) -> Result<bool> {
        let _lock = Submission::lock(root)?;
        // It is read anew, since another call may have submitted more in the meantime.
        let Some(mut submission) = Submission::latest(root)? else { return Ok(false) };
        Ok(self.fill_queue(plan, root, &mut submission)? || is_in_queue(&submission)?)
    }
}

fn is_in_queue(submission: &Submission) -> Result<bool> {
    if submission.ids.is_empty() {
        return Ok(false);
    }
    let queue = match submission.scheduler {
        Scheduler::Slurm => slurm::queue(submission)?,
        Scheduler::Htcondor => htcondor::queue(submission)?,
    };
    Ok(queue.iter().any(|id| submission.ids.contains(id)))
}

fn in_words(ids: &[u64]) -> String {
    ids.iter().map(u64::to_string).collect::<Vec<_>>().join(", ")
}

impl fmt::Display for Queued {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { jobs, done, submitted, unsubmitted, ids, logs } = self;
        if ids.is_empty() {
            writeln!(f, "{done} of {jobs} jobs are done, and your other jobs fill the queue.")?;
        } else if *submitted == 0 {
            writeln!(f, "{done} of {jobs} jobs are done, and the scheduler still has {}.", in_words(ids))?;
        } else {
            writeln!(f, "Submitted {submitted} of {jobs} jobs, as {}.", in_words(ids))?;
        }
        if *unsubmitted > 0 {
            writeln!(f, "{unsubmitted} more wait for room in the queue.")?;
        }
        writeln!(f, "Their logs are in {logs}")?;
        write!(f, "The same command reports progress, submits what is missing, and at the end writes the output.")
    }
}
