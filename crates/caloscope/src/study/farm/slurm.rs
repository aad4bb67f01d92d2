//! Slurm: an array for each kind of job at each depth, after the arrays that hold its inputs.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    process::Command,
};

use caloscope_core::{Error, Result};

use super::{Batch, Id, Listed, Resources, WRAPPER, ask, runs_network};

/// It reads these as patterns in a log's path.
pub const FORBIDDEN: &[&str] = &["%", "\\", "\n"];
/// Slurm's default limit is 1,001.
const LARGEST_ARRAY: usize = 1000;

pub fn submit(batch: &Batch, record: &mut dyn FnMut(u64) -> Result<()>) -> Result<()> {
    let (mut depths, mut stages) = (HashMap::<&Id, usize>::new(), BTreeMap::<(usize, &str), Vec<&Listed>>::new());
    for job in &batch.jobs {
        let depth = job.inputs.iter().filter_map(|input| depths.get(input)).max().map_or(0, |depth| depth + 1);
        depths.insert(&job.id, depth);
        stages.entry((depth, job.id.kind())).or_default().push(job);
    }
    let Resources { partition, account, cpus, memory, time, gpus } = batch.resources;
    let mut array_of = HashMap::<&Id, u64>::new();
    for (number, jobs) in stages.values().flat_map(|jobs| jobs.chunks(LARGEST_ARRAY)).enumerate() {
        let (kind, has_network) = (jobs[0].id.kind(), runs_network(&jobs[0].id));
        let names: Vec<String> = jobs.iter().map(|job| job.id.to_string()).collect();
        let script = format!(
            "#!/bin/sh\nset -- {}\nshift \"$SLURM_ARRAY_TASK_ID\"\nexec {folder}/{WRAPPER} \"$1\" {} >{folder}/\"$1\".log 2>&1\n",
            names.join(" "),
            if has_network { "device" } else { "" },
            folder = batch.folder,
        );
        let before: BTreeSet<u64> =
            jobs.iter().flat_map(|job| &job.inputs).filter_map(|input| array_of.get(input).copied()).collect();
        // After any end, so that one failure holds up no job but those that need it. They stop at once.
        let after = before.iter().fold("--dependency=afterany".to_owned(), |option, array| format!("{option}:{array}"));
        let mut command = Command::new("sbatch");
        command.current_dir(batch.root).args(["--parsable", "--open-mode=append"]).args([
            format!("--job-name=caloscope-{kind}"),
            format!("--array=0-{}", jobs.len() - 1),
            format!("--output={}/slurm-%A.log", batch.folder),
            format!("--cpus-per-task={cpus}"),
            format!("--mem={}M", memory.0),
        ]);
        command.args(partition.iter().map(|partition| format!("--partition={partition}")));
        command.args(account.iter().map(|account| format!("--account={account}")));
        command.args(time.iter().map(|time| format!("--time={}", time.0)));
        command.args(gpus.iter().filter(|_| has_network).map(|gpus| format!("--gres=gpu:{gpus}")));
        command.args((!before.is_empty()).then_some(after)).arg(batch.write(&format!("array-{number}.sh"), script)?);
        let answer = ask(&mut command)?;
        let id = answer.trim().split(';').next().and_then(|id| id.parse().ok());
        let id = id.ok_or_else(|| Error::System(format!("sbatch answered {answer:?}, which is no job's number")))?;
        record(id)?;
        array_of.extend(jobs.iter().map(|job| (&job.id, id)));
    }
    Ok(())
}

/// The numbers of the user's arrays that have not ended.
pub fn running() -> Result<String> {
    ask(Command::new("squeue").args(["--me", "--all", "--noheader", "--format=%F"]))
}
