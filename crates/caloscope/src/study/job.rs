//! One step of a study. Its folder holds all that it needs to run in a process of its own, and all that it makes.

use std::{
    fmt,
    fs::{self, File, TryLockError},
    io::{self, Write},
    path::{Path, PathBuf},
    time::Instant,
};

use caloscope_core::{Context, Progress, Result, invalid, refuse};
use caloscope_io::Target;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use xxhash_rust::xxh3::xxh3_64;

use super::tasks::Task;
use crate::device::Device;

pub const DEFINITION: &str = "job.json";
/// Written last, so a job that has it is whole.
const RECEIPT: &str = "done.json";
const LOG: &str = "log";

/// The task's kind and a hash of its settings. Those include its inputs' names, so a change reaches all that follows.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Id(String);

impl Id {
    pub(super) fn of(task: &Task) -> Result<Self> {
        let json = serde_json::to_value(task).map_err(io::Error::from)?;
        let kind = json.as_object().and_then(|tagged| tagged.keys().next()).map_or("job", String::as_str);
        Ok(Self(format!("{kind}-{:016x}", xxh3_64(json.to_string().as_bytes()))))
    }

    pub fn kind(&self) -> &str {
        self.0.rsplit_once('-').map_or(&self.0, |(kind, _)| kind)
    }

    /// Its folder, among all jobs'.
    pub fn within(&self, jobs: &Path) -> PathBuf {
        jobs.join(&self.0)
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[derive(Serialize, Deserialize)]
pub struct Job {
    pub title: String,
    pub inputs: Vec<Id>,
    /// Files in its folder.
    pub outputs: Vec<String>,
    /// An estimate.
    pub cpu_seconds: f64,
    pub task: Task,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Done,
    /// It has no outputs, and would fail the same way again, as a training does that diverges. The study goes on.
    Failed(String),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finished {
    pub title: String,
    pub outcome: Outcome,
    /// Since it was last started.
    pub seconds: f64,
    pub threads: usize,
}

impl Job {
    pub fn finished(&self, folder: &Path) -> Option<Finished> {
        let finished: Finished = read_json(&folder.join(RECEIPT)).ok()?;
        (finished.outcome != Outcome::Done || self.outputs.iter().all(|name| folder.join(name).exists()))
            .then_some(finished)
    }
}

/// Runs the job in this folder, unless it is done. Its inputs must be.
pub fn run_job(folder: &Path, device: &Device, progress: &dyn Progress) -> Result<Finished> {
    let job: Job = read_json(&folder.join(DEFINITION))?;
    // Opened to append, and locked, so that it also keeps a second process out.
    let log = File::options().append(true).create(true).open(folder.join(LOG)).at(folder.display())?;
    if let Err(TryLockError::WouldBlock) = log.try_lock() {
        refuse!("another process is running {}. Wait for it to end", folder.display());
    }
    if let Some(finished) = job.finished(folder) {
        return Ok(finished);
    }
    let site = Site { folder: folder.canonicalize()?, device, progress: &Logged { progress, log } };
    if let Some(input) = job.inputs.iter().find(|input| !site.input(input, RECEIPT).exists()) {
        refuse!("{} needs the job {input}. Run that first", folder.display());
    }
    // Outputs are drafted under hidden names, and a kill leaves those behind.
    for entry in fs::read_dir(folder)?.flatten().filter(|entry| entry.file_name().to_string_lossy().starts_with('.')) {
        let _ = fs::remove_file(entry.path()).or_else(|_| fs::remove_dir_all(entry.path()));
    }
    let (start, title) = (Instant::now(), job.title);
    let outcome = job.task.work().run(&site)?;
    let finished =
        Finished { title, outcome, seconds: start.elapsed().as_secs_f64(), threads: rayon::current_num_threads() };
    write_json(&folder.join(RECEIPT), &finished)?;
    Ok(finished)
}

/// Where a task works.
pub struct Site<'a> {
    folder: PathBuf,
    pub device: &'a Device,
    pub progress: &'a dyn Progress,
}

impl Site<'_> {
    /// A file of an earlier job.
    pub fn input(&self, job: &Id, name: &str) -> PathBuf {
        self.folder.with_file_name(&job.0).join(name)
    }

    /// It replaces what a killed try has left.
    pub fn output(&self, name: &str) -> Target {
        Target { path: self.folder.join(name), force: true }
    }

    pub fn outcome(&self, job: &Id) -> Result<Outcome> {
        Ok(read_json::<Finished>(&self.input(job, RECEIPT))?.outcome)
    }
}

/// Sends a job's notes to its log, since those of hundreds of jobs would bury the study's own.
struct Logged<'a> {
    progress: &'a dyn Progress,
    log: File,
}

impl Progress for Logged<'_> {
    fn start(&self, task: &str, total: Option<u64>) {
        self.progress.start(task, total);
    }

    fn reach(&self, done: u64) -> Result<()> {
        self.progress.reach(done)
    }

    fn note(&self, line: &str) {
        // A disk that cannot take a note fails the job's outputs too.
        let _ = writeln!(&self.log, "{line}");
    }
}

pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    serde_json::from_slice(&fs::read(path).at(path.display())?)
        .map_err(|error| invalid!("{}: {error}. Delete its folder, and run the study again", path.display()))
}

pub fn write_json(path: &Path, content: &impl Serialize) -> Result<()> {
    let mut file = Target { path: path.to_owned(), force: true }.file(&[])?;
    file.write_all(&serde_json::to_vec_pretty(content).map_err(io::Error::from)?).at(path.display())?;
    file.finish()
}

impl fmt::Display for Finished {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.outcome {
            Outcome::Done => write!(f, "Done in {:.1} s: {}", self.seconds, self.title),
            Outcome::Failed(cause) => write!(f, "No result: {}: {cause}", self.title),
        }
    }
}
