//! Slurm gets an array for each kind of job at each depth, which starts after the arrays that hold its inputs.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    env,
    process::Command,
};

use caloscope_core::{Error, Result};

use super::{
    batch::{Batch, ask, numbers_in},
    resources::Resources,
    submission::Submission,
};
use crate::{definition::Definition, id::JobId};

/// Slurm reads these as patterns in a log's path.
pub const FORBIDDEN_IN_PATH: &[&str] = &["%", "\\", "\n"];
/// The default of Slurm's `MaxArraySize` is 1,001.
const LARGEST_ARRAY: usize = 1000;

/// Variables that start so stand for options of squeue, which would hide jobs that are in the queue.
const HIDDEN_FROM_SQUEUE: &[&str] = &["SQUEUE_", "SLURM_CLUSTERS"];
/// Variables that start so would make sbatch wait, contradict the memory and the GPUs that we ask for, or move its
/// files. The others, such as `SBATCH_ACCOUNT` and `SBATCH_QOS`, are a site's or a user's defaults, and apply.
const HIDDEN_FROM_SBATCH: &[&str] = &[
    "SBATCH_WAIT",
    "SBATCH_MEM_PER_",
    "SBATCH_GPUS",
    "SBATCH_GRES",
    "SBATCH_CPUS_PER_GPU",
    "SBATCH_TRES_PER_TASK",
    "SBATCH_INPUT",
    "SBATCH_ERROR",
];

/// Submits as many of the jobs as the queue has room for.
pub fn submit(batch: &Batch, submission: &mut Submission) -> Result<()> {
    let queue = queue(submission)?;
    // `MaxSubmitJobs` counts each of the user's jobs that waits or runs, also those within arrays.
    let room = batch.resources.max_jobs.map_or(usize::MAX, |limit| limit.get().saturating_sub(queue.len()));
    let mut unfinished: BTreeSet<u64> = queue.into_iter().collect();
    for jobs in arrays(&batch.jobs[..room.min(batch.jobs.len())]) {
        // Slurm forgets an array soon after its end, so only those that are still there can be waited for.
        let arrays_of_inputs = jobs.iter().flat_map(|job| &job.inputs).filter_map(|id| submission.submitted.get(id));
        let after: BTreeSet<u64> = arrays_of_inputs.filter(|array| unfinished.contains(array)).copied().collect();

        let names: Vec<&str> = jobs.iter().map(|job| job.id.as_str()).collect();
        let choose_job = format!("set -- {}\nshift \"$SLURM_ARRAY_TASK_ID\"\njob=$1", names.join(" "));
        let name = format!("array-{}.sh", submission.ids.len());
        let script = batch.write_script(&name, &choose_job, jobs[0].cost.wants_gpu)?;

        let mut command = sbatch(batch, &jobs, &after);
        command.args(submission.cluster.iter().map(|cluster| format!("--clusters={cluster}"))).arg(script);
        let answer = ask(&mut command).map_err(advise_on_limits)?;
        let (id, cluster) = parse_answer(&answer)?;
        submission.cluster = cluster;
        submission.record(id, jobs.iter().map(|job| &job.id), batch.root)?;
        unfinished.insert(id);
    }
    Ok(())
}

/// For each of the user's jobs that has not ended, the number of its array.
pub fn queue(submission: &Submission) -> Result<Vec<u64>> {
    let mut command = command_without("squeue", HIDDEN_FROM_SQUEUE);
    command.args(["--me", "--all", "--array", "--noheader", "--format=%F"]);
    command.args(submission.cluster.iter().map(|cluster| format!("--clusters={cluster}")));
    Ok(numbers_in(&ask(&mut command)?))
}

/// Groups jobs that are alike and do not need each other. Each group comes after those with its inputs.
fn arrays<'a>(jobs: &[&'a Definition]) -> Vec<Vec<&'a Definition>> {
    let mut depths = HashMap::<&JobId, usize>::new();
    let mut groups = BTreeMap::<(usize, &str, bool), Vec<&Definition>>::new();
    for job in jobs {
        let depth = job.inputs.iter().filter_map(|input| depths.get(input)).max().map_or(0, |depth| depth + 1);
        depths.insert(&job.id, depth);
        groups.entry((depth, &job.kind, job.cost.wants_gpu)).or_default().push(job);
    }
    groups.values().flat_map(|group| group.chunks(LARGEST_ARRAY)).map(<[_]>::to_vec).collect()
}

fn sbatch(batch: &Batch, jobs: &[&Definition], after: &BTreeSet<u64>) -> Command {
    let Resources { partition, account, cpus, memory, time, gpus, max_jobs: _ } = batch.resources;
    let mut command = command_without("sbatch", HIDDEN_FROM_SBATCH);
    command.current_dir(batch.root).args(["--parsable", "--open-mode=append"]).args([
        format!("--job-name=caloscope-{}", jobs[0].kind),
        format!("--array=0-{}", jobs.len() - 1),
        format!("--output={}/slurm-%A.log", batch.folder),
        format!("--cpus-per-task={cpus}"),
        format!("--mem={}M", memory.0),
    ]);
    command.args(partition.iter().map(|partition| format!("--partition={partition}")));
    command.args(account.iter().map(|account| format!("--account={account}")));
    command.args(time.iter().map(|time| format!("--time={}", time.0)));
    command.args(gpus.iter().filter(|_| jobs[0].cost.wants_gpu).map(|gpus| format!("--gres=gpu:{gpus}")));
    if !after.is_empty() {
        // Any end will do, so that one failure holds up only the jobs that need its outputs. Those stop at once.
        let arrays: Vec<String> = after.iter().map(u64::to_string).collect();
        command.arg(format!("--dependency=afterany:{}", arrays.join(":")));
    }
    command
}

fn command_without(program: &str, prefixes: &[&str]) -> Command {
    let mut command = Command::new(program);
    for (name, _) in env::vars_os() {
        if prefixes.iter().any(|prefix| name.as_encoded_bytes().starts_with(prefix.as_bytes())) {
            command.env_remove(name);
        }
    }
    command
}

/// sbatch answers with the array's number, and after a semicolon with its cluster if it had a choice of those.
fn parse_answer(answer: &str) -> Result<(u64, Option<String>)> {
    // A site's own wrapper may print a greeting first.
    let mut parts = answer.trim().lines().last().unwrap_or_default().split(';');
    let id = parts.next().and_then(|id| id.parse().ok());
    let id = id.ok_or_else(|| Error::System(format!("sbatch answered {answer:?}, which is no job's number")))?;
    Ok((id, parts.next().map(str::to_owned)))
}

fn advise_on_limits(error: Error) -> Error {
    let message = error.to_string();
    // These are parts of Slurm's words for `MaxSubmitJobs`, `GrpSubmitJobs` and `MaxArraySize`.
    if !["SubmitJob", "Invalid job array specification"].iter().any(|words| message.contains(words)) {
        return error;
    }
    Error::System(format!(
        "{message}\nThis farm limits the jobs in its queue or in an array. Give that limit, or less, as «max_jobs». \
         What was submitted goes on"
    ))
}
