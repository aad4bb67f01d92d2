//! Hands jobs to a batch scheduler. A job's folder says whether it is done, so the scheduler is asked only whether a
//! submission has ended. All machines must see the same files.

mod htcondor;
mod resources;
mod slurm;

use std::{
    collections::HashSet,
    env,
    ffi::{OsStr, OsString},
    fmt, fs,
    io::ErrorKind,
    os::unix::{ffi::OsStrExt, fs::PermissionsExt},
    path::{Path, PathBuf},
    process::Command,
    thread,
    time::Duration,
};

use caloscope_core::{Context, Error, Progress, Result, choices, refuse};
pub use resources::{Megabytes, Minutes, Resources};
use serde::{Deserialize, Serialize};

use super::{
    Id, Listed, Plan,
    job::{read_json, write_json},
};
use crate::device::Device;

/// Among the jobs: each submission's files, and the schedulers' logs.
const FOLDER: &str = "farm";
const LATEST: &str = "latest.json";
const WRAPPER: &str = "run.sh";
/// What a job needs to find Geant4, its data, the cache and a GPU's libraries. The rest may hold secrets.
const VARIABLES: [&str; 8] =
    ["PATH", "HOME", "LD_LIBRARY_PATH", "CXX", "CALOSCOPE_CACHE", "XDG_CACHE_HOME", "PYTHONPATH", "GEANT4_DATA_DIR"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Scheduler {
    Slurm,
    Htcondor,
}

#[derive(Clone, Debug)]
pub struct Farm {
    pub scheduler: Scheduler,
    pub resources: Resources,
    /// As `--device` takes it. The machine that submits need not have it.
    pub device: String,
    /// The command that starts caloscope.
    pub program: Vec<OsString>,
    /// Whether to stay until the submission has ended.
    pub waits: bool,
}

#[derive(Serialize, Deserialize)]
struct Submission {
    scheduler: Scheduler,
    number: u32,
    /// The scheduler's names for it.
    ids: Vec<u64>,
    jobs: HashSet<Id>,
}

/// How far unfinished work is.
#[derive(Debug, Serialize)]
pub struct Queued {
    pub jobs: usize,
    pub done: usize,
    /// By this call. None are while an earlier submission runs.
    pub submitted: usize,
    /// The scheduler's.
    pub ids: Vec<u64>,
    pub logs: String,
}

/// The jobs of one submission, and where its files go.
struct Batch<'a> {
    /// Each after its inputs.
    jobs: Vec<&'a Listed>,
    /// The folder of all jobs, where they run.
    root: &'a Path,
    /// From there.
    folder: String,
    resources: &'a Resources,
}

impl Farm {
    /// Submits the jobs that are not done, unless an earlier submission still runs. Gives `None` once all are done.
    pub(super) fn advance(&self, plan: &Plan, root: &Path, progress: &dyn Progress) -> Result<Option<Queued>> {
        let root = &root.canonicalize().at(root.display())?;
        fs::create_dir_all(root.join(FOLDER)).at(root.display())?;
        // So that two calls at once do not both submit. A file system without locks is no reason to stop.
        let lock = fs::File::create(root.join(FOLDER).join("lock")).at(root.display())?;
        let _ = lock.lock();
        let path = root.join(FOLDER).join(LATEST);
        let latest: Option<Submission> = path.exists().then(|| read_json(&path)).transpose()?;
        // Asked first, since a job may finish in between.
        let is_running = latest.as_ref().map_or(Ok(false), Submission::is_running)?;
        let listed = plan.list(root);
        let missing: Vec<&Listed> = listed.iter().filter(|job| !job.was_done).collect();
        let (submitted, submission) = match latest {
            _ if missing.is_empty() => return Ok(None),
            Some(Submission { ids, jobs, .. }) if is_running && missing.iter().any(|job| !jobs.contains(&job.id)) => {
                refuse!(
                    "the scheduler still has {ids:?}, which went to this output with other settings. Cancel that or wait for it"
                )
            }
            Some(latest) if is_running => (0, latest),
            latest => (missing.len(), self.submit(missing, root, latest.map_or(1, |last| last.number + 1))?),
        };
        drop(lock);
        let done = || plan.list(root).iter().filter(|job| job.was_done).count();
        let logs = root.join(FOLDER).join(submission.number.to_string()).display().to_string();
        if !self.waits {
            return Ok(Some(Queued { jobs: listed.len(), done: done(), submitted, ids: submission.ids, logs }));
        }
        progress.start("Waiting for the scheduler", None);
        let mut reported = 0;
        for turn in 1_u32.. {
            if !submission.is_running()? {
                break;
            }
            let done = done();
            if std::mem::replace(&mut reported, done) != done {
                progress.note(&format!("{done} of {} jobs are done", listed.len()));
            }
            // Ever less often, up to a minute, since schedulers dislike being polled.
            (0..10 * turn.min(60))
                .try_for_each(|_| progress.reach(0).map(|()| thread::sleep(Duration::from_millis(100))))?;
        }
        match plan.list(root).iter().find(|job| !job.was_done) {
            Some(Listed { id, title, .. }) => Err(Error::System(format!(
                "{} jobs did not finish, first {id} ({title}). Their logs are in {logs}. The same command submits them again",
                listed.len() - done()
            ))),
            None => Ok(None),
        }
    }

    /// Refuses what the scheduler cannot take, before anything is written.
    pub(super) fn check(&self, folder: &Path) -> Result<()> {
        let whole = std::path::absolute(folder).at(folder.display())?.display().to_string();
        let (name, signs) = match self.scheduler {
            Scheduler::Slurm => ("Slurm", slurm::FORBIDDEN),
            Scheduler::Htcondor => ("HTCondor", htcondor::FORBIDDEN),
        };
        if let Some(sign) = signs.iter().find(|&sign| whole.contains(sign)) {
            refuse!("{name} cannot take the {sign:?} in {whole}. Give -o another place");
        }
        if self.scheduler == Scheduler::Htcondor && self.resources.partition.is_some() {
            refuse!("HTCondor has no partitions. Leave out --partition");
        }
        if !Device::NAMES.contains(&self.device.as_str()) {
            refuse!("unknown device {:?}. {}", self.device, choices(&self.device, Device::NAMES));
        }
        if self.resources.gpus.is_some() != ["cuda", "wgpu"].contains(&self.device.as_str()) {
            refuse!("--gpus and --device cuda or wgpu go together. Give both or neither");
        }
        self.resources.check()
    }

    fn submit(&self, jobs: Vec<&Listed>, root: &Path, number: u32) -> Result<Submission> {
        let batch = Batch { jobs, root, folder: format!("{FOLDER}/{number}"), resources: &self.resources };
        fs::create_dir_all(root.join(&batch.folder)).at(root.display())?;
        let wrapper = batch.write(WRAPPER, self.wrapper())?;
        fs::set_permissions(root.join(wrapper), fs::Permissions::from_mode(0o755)).at(root.display())?;
        let jobs = batch.jobs.iter().map(|job| job.id.clone()).collect();
        let mut submission = Submission { scheduler: self.scheduler, number, ids: Vec::new(), jobs };
        // Each id is stored at once, so that a refusal half way leaves no job unknown.
        let mut record = |id: u64| {
            submission.ids.push(id);
            write_json(&root.join(FOLDER).join(LATEST), &submission)
        };
        match self.scheduler {
            Scheduler::Slurm => slurm::submit(&batch, &mut record)?,
            Scheduler::Htcondor => record(htcondor::submit(&batch)?)?,
        }
        Ok(submission)
    }

    /// A script that runs the job which its first argument names, on the device if there is a second.
    fn wrapper(&self) -> Vec<u8> {
        let mut script = b"#!/bin/sh\n".to_vec();
        for (name, value) in env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value))) {
            let is_geant4_data = name.starts_with("G4") && name.bytes().all(|letter| letter.is_ascii_alphanumeric());
            // Jobs run in another folder.
            let whole = std::path::absolute(&value).ok().filter(|_| name == "CALOSCOPE_CACHE");
            let value = whole.map_or(value, OsString::from);
            if is_geant4_data || VARIABLES.contains(&name.as_str()) {
                script.extend([format!("export {name}=").as_bytes(), &quoted(&value), b"\n"].concat());
            }
        }
        script.extend(b"exec");
        self.program.iter().for_each(|word| script.extend([b" ", &quoted(word)[..]].concat()));
        script.extend(
            format!(" job \"$1\" --threads {} ${{2:+--device {}}}\n", self.resources.cpus, self.device).as_bytes(),
        );
        script
    }
}

impl Submission {
    fn is_running(&self) -> Result<bool> {
        let running = match self.scheduler {
            Scheduler::Slurm => slurm::running()?,
            Scheduler::Htcondor => htcondor::running(&self.ids)?,
        };
        Ok(running.split_whitespace().any(|id| id.parse().is_ok_and(|id| self.ids.contains(&id))))
    }
}

impl Batch<'_> {
    /// Gives its path from the root.
    fn write(&self, name: &str, content: impl AsRef<[u8]>) -> Result<String> {
        let path: PathBuf = self.root.join(&self.folder).join(name);
        fs::write(&path, content).at(path.display())?;
        Ok(format!("{}/{name}", self.folder))
    }
}

/// Whether a job runs a network, and so gets the device and the GPUs.
fn runs_network(job: &Id) -> bool {
    ["train", "score", "stress", "time", "clustering-report"].contains(&job.kind())
}

/// As one word of a shell.
fn quoted(word: &OsStr) -> Vec<u8> {
    let pieces: Vec<&[u8]> = word.as_bytes().split(|&letter| letter == b'\'').collect();
    [b"'", &pieces.join(&b"'\\''"[..])[..], b"'"].concat()
}

/// A scheduler's answer, or its own message as the error.
fn ask(command: &mut Command) -> Result<String> {
    let name = command.get_program().display().to_string();
    match command.output() {
        Ok(output) if output.status.success() => Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
        Ok(output) => {
            let message =
                String::from_utf8_lossy(&[output.stderr, output.stdout].concat()).trim().replace('\n', "\n    ");
            Err(Error::System(format!("{name} refused:\n    {message}")))
        }
        Err(error) if error.kind() == ErrorKind::NotFound => {
            Err(Error::System(format!("{name} is not on the PATH. Run this on one of the farm's submit nodes")))
        }
        Err(error) => Err(error).at(name),
    }
}

impl fmt::Display for Queued {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { jobs, done, submitted, ids, logs } = self;
        let ids = ids.iter().map(u64::to_string).collect::<Vec<_>>().join(", ");
        match submitted {
            0 => writeln!(f, "{done} of {jobs} jobs are done, and the scheduler still has {ids}.")?,
            _ => writeln!(f, "Submitted {submitted} of {jobs} jobs, as {ids}.")?,
        }
        writeln!(f, "Their logs are in {logs}")?;
        write!(f, "The same command reports progress, submits again what has failed, and at the end writes the output.")
    }
}
