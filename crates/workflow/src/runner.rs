//! Runs jobs in this process.

use std::{
    fmt,
    fs::{self, File, TryLockError},
    io::Write,
    path::Path,
    time::Instant,
};

use caloscope_core::{Context, Progress, Result, invalid, refuse};
use serde::Serialize;

use crate::{
    definition::{Definition, PLAN_AGAIN},
    job::{Job, JobContext},
    plan::ListedJob,
    receipt::{Outcome, RECEIPT, Receipt, StoredOutputs, checksum_of_inputs, checksums_of_outputs},
};

const LOG: &str = "log";

/// Lets a [`JobRunner`] run the stored jobs of one type.
pub struct JobKind<Environment> {
    name: &'static str,
    outputs: &'static [&'static str],
    is_described_by: fn(&Definition) -> bool,
    run: fn(&Definition, &JobContext<Environment>) -> Result<Outcome>,
}

impl<Environment> JobKind<Environment> {
    pub const fn of<J: Job<Environment = Environment>>() -> Self {
        Self {
            name: J::KIND,
            outputs: J::OUTPUTS,
            is_described_by: |definition| {
                let job = J::deserialize(&definition.settings);
                job.is_ok_and(|job| job.id() == definition.id && job.inputs() == definition.inputs)
            },
            run: |definition, context| J::deserialize(&definition.settings).map_err(std::io::Error::from)?.run(context),
        }
    }
}

pub struct JobRunner<'a, Environment> {
    pub kinds: &'a [JobKind<Environment>],
    pub environment: &'a Environment,
    /// How many threads the jobs will use, which is recorded beside their time.
    pub threads: usize,
    pub progress: &'a dyn Progress,
}

#[derive(Clone, Debug, Serialize)]
pub struct FinishedJob {
    pub title: String,
    pub outcome: Outcome,
    /// The time since the job was last started.
    pub seconds: f64,
    pub threads: usize,
    /// Whether it was finished before this call.
    pub was_done: bool,
}

impl<Environment> JobRunner<'_, Environment> {
    /// Runs the jobs that are not done, in order. A job whose inputs come out as they were is marked as done instead.
    pub fn run_missing(&self, jobs: &mut [ListedJob], root: &Path) -> Result<()> {
        let count = jobs.iter().filter(|job| !job.was_done).count();
        for (job, number) in jobs.iter_mut().filter(|job| !job.was_done).zip(1..) {
            self.progress.note(&format!("Job {number} of {count}: {}", job.title));
            let finished = self.run(&job.id.folder(root)).at(&job.title)?;
            job.was_done = finished.was_done;
            if let Outcome::Failed(cause) = finished.outcome {
                self.progress.note(&format!("It has no result, and the other jobs go on: {cause}"));
            }
        }
        Ok(())
    }

    /// Runs the job in this folder, unless it is done. Its inputs must be done.
    pub fn run(&self, folder: &Path) -> Result<FinishedJob> {
        let definition = Definition::read(folder)?;
        let kind = self.kind_of(&definition, folder)?;
        let log = lock_log(folder)?;
        let whole_path = folder.canonicalize().at(folder.display())?;
        let root = whole_path.parent().unwrap_or(&whole_path);
        let inputs = self.verify_inputs(&definition, root)?;
        match StoredOutputs::verify(folder) {
            StoredOutputs::Intact(receipt) if receipt.inputs == inputs => {
                return Ok(FinishedJob { was_done: true, ..FinishedJob::new(definition, receipt) });
            }
            StoredOutputs::Intact(_) => self.progress.note("Its inputs have changed, so it runs again."),
            StoredOutputs::Damaged(words) => self.progress.note(&format!("{words}. It is made again.")),
            StoredOutputs::Nothing => {}
        }
        remove_earlier_outputs(folder, kind.outputs)?;

        let progress = LoggedProgress { progress: self.progress, log };
        let context = JobContext { root, folder: &whole_path, environment: self.environment, progress: &progress };
        let start = Instant::now();
        let outcome = (kind.run)(&definition, &context)?;
        let outputs = checksums_of_outputs(folder, if outcome == Outcome::Done { kind.outputs } else { &[] })?;
        let seconds = start.elapsed().as_secs_f64();
        let receipt = Receipt { outcome, seconds, threads: self.threads, inputs, outputs };
        receipt.write(folder)?;
        Ok(FinishedJob::new(definition, receipt))
    }

    /// Refuses settings that do not give the job's name, since their outputs would be stored under a wrong one.
    fn kind_of(&self, definition: &Definition, folder: &Path) -> Result<&JobKind<Environment>> {
        let kind = self.kinds.iter().find(|kind| kind.name == definition.kind && (kind.is_described_by)(definition));
        kind.ok_or_else(|| {
            invalid!("{}: job.json was changed, or is from another caloscope. {PLAN_AGAIN}", folder.display())
        })
    }

    /// Gives the checksum of all inputs.
    fn verify_inputs(&self, definition: &Definition, root: &Path) -> Result<u64> {
        let mut receipts = Vec::new();
        for input in &definition.inputs {
            self.progress.reach(0)?;
            match StoredOutputs::verify(&input.folder(root)) {
                StoredOutputs::Intact(receipt) => receipts.push(receipt),
                StoredOutputs::Nothing => refuse!("{} needs the job {input}. Run that first", definition.id),
                StoredOutputs::Damaged(words) => refuse!("{words}. Run the job {input} again first"),
            }
        }
        Ok(checksum_of_inputs(&receipts))
    }
}

/// The lock on the log keeps a second process out of the folder.
fn lock_log(folder: &Path) -> Result<File> {
    let log = File::options().append(true).create(true).open(folder.join(LOG)).at(folder.display())?;
    if let Err(TryLockError::WouldBlock) = log.try_lock() {
        refuse!("another process is running {}. Wait for it to end", folder.display());
    }
    Ok(log)
}

/// Checkpoints and journals stay, so that the job resumes from them.
fn remove_earlier_outputs(folder: &Path, outputs: &[&str]) -> Result<()> {
    let entries = fs::read_dir(folder).at(folder.display())?.flatten();
    // Outputs are drafted under hidden names, and a kill leaves those behind.
    let drafts = entries.filter(|entry| entry.file_name().as_encoded_bytes().starts_with(b".caloscope-"));
    let named = [RECEIPT].iter().chain(outputs).map(|name| folder.join(name));
    for path in named.chain(drafts.map(|entry| entry.path())).filter(|path| path.exists()) {
        let removed = if path.is_dir() { fs::remove_dir_all(&path) } else { fs::remove_file(&path) };
        removed.at(path.display())?;
    }
    Ok(())
}

/// Sends a job's notes to its log, since those of hundreds of jobs would bury everything else.
struct LoggedProgress<'a> {
    progress: &'a dyn Progress,
    log: File,
}

impl Progress for LoggedProgress<'_> {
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

impl FinishedJob {
    fn new(definition: Definition, receipt: Receipt) -> Self {
        let Receipt { outcome, seconds, threads, .. } = receipt;
        Self { title: definition.title, outcome, seconds, threads, was_done: false }
    }
}

impl fmt::Display for FinishedJob {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.outcome {
            Outcome::Done => write!(f, "Done in {:.1} s: {}", self.seconds, self.title),
            Outcome::Failed(cause) => write!(f, "No result: {}: {cause}", self.title),
        }
    }
}
