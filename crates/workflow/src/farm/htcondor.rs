//! HTCondor gets one DAGMan graph, with a node for each job.

use std::{collections::HashSet, process::Command};

use caloscope_core::{Error, Result};

use super::{
    batch::{Batch, ask, numbers_in},
    resources::Resources,
    submission::Submission,
};

/// HTCondor reads these as macros, or as the end of a path.
pub const FORBIDDEN_IN_PATH: &[&str] = &["$(", "$$", "\"", "\n"];

pub fn submit(batch: &Batch, submission: &mut Submission) -> Result<()> {
    let for_cpu = write_description(batch, "cpu", false)?;
    let for_gpu = write_description(batch, "gpu", true)?;
    try_description(batch, &for_cpu)?;
    try_description(batch, &for_gpu)?;

    // Without this, DAGMan gives up at any warning, such as that of a log in /tmp.
    let settings = batch.write("dagman.config", "DAGMAN_USE_STRICT = 0\n")?;
    let mut graph = format!("CONFIG {settings}\n");
    let mut nodes = HashSet::new();
    for job in &batch.jobs {
        graph += &format!("JOB {} {}\n", job.id, if job.cost.wants_gpu { &for_gpu } else { &for_cpu });
        for input in job.inputs.iter().filter(|input| nodes.contains(input)) {
            graph += &format!("PARENT {input} CHILD {}\n", job.id);
        }
        nodes.insert(&job.id);
    }
    let mut command = Command::new("condor_submit_dag");
    command.current_dir(batch.root).args(["-force", "-batch-name", "caloscope"]);
    command.args(batch.resources.max_jobs.iter().flat_map(|limit| ["-maxjobs".to_owned(), limit.to_string()]));
    let id = cluster_made_by(command.arg(batch.write("jobs.dag", graph)?))?;
    submission.record(id, nodes.into_iter(), batch.root)
}

/// The number of the submission's graph, unless that has ended.
pub fn queue(submission: &Submission) -> Result<Vec<u64>> {
    let ids = submission.ids.iter().map(u64::to_string);
    Ok(numbers_in(&ask(Command::new("condor_q").args(ids).args(["-af", "ClusterId"]))?))
}

/// Writes a submit description and its script, and gives the description's path.
fn write_description(batch: &Batch, name: &str, wants_gpu: bool) -> Result<String> {
    let Resources { account, cpus, memory, time, gpus, partition: _, max_jobs: _ } = batch.resources;
    let script = batch.write_script(&format!("{name}.sh"), "job=$1", wants_gpu)?;
    let mut lines = vec![
        format!("executable = {script}"),
        "arguments = $(JOB)".to_owned(),
        // With NO, a job matches only machines that state the submit node's `FileSystemDomain`, and many pools that
        // share their files state none. So HTCondor may copy the script, which finds everything else by itself.
        "should_transfer_files = IF_NEEDED".to_owned(),
        "transfer_output_files = \"\"".to_owned(),
        format!("error = {}/htcondor-$(JOB).log", batch.folder),
        format!("request_cpus = {cpus}"),
        format!("request_memory = {}", memory.0),
        // A held job would keep the graph waiting for ever.
        "periodic_remove = JobStatus == 5".to_owned(),
    ];
    lines.extend(account.iter().map(|account| format!("accounting_group = {account}")));
    lines.extend(time.iter().map(|time| format!("allowed_execute_duration = {}", 60 * time.0)));
    lines.extend(gpus.iter().filter(|_| wants_gpu).map(|gpus| format!("request_gpus = {gpus}")));
    batch.write(&format!("{name}.sub"), lines.join("\n") + "\nqueue\n")
}

/// DAGMan would meet a refusal only later, and keep it to its own log. So a description is tried now, as a held job.
fn try_description(batch: &Batch, description: &str) -> Result<()> {
    let mut command = Command::new("condor_submit");
    let trial = cluster_made_by(command.current_dir(batch.root).args(["JOB=trial", "hold=true", description]))?;
    // If this fails, `periodic_remove` takes the job away.
    let _ = ask(Command::new("condor_rm").arg(trial.to_string()));
    Ok(())
}

fn cluster_made_by(command: &mut Command) -> Result<u64> {
    let answer = ask(command)?;
    let id = answer.rsplit_once("cluster ").and_then(|(_, rest)| rest.split('.').next()?.parse().ok());
    id.ok_or_else(|| Error::System(format!("HTCondor answered {answer:?}, which names no cluster")))
}
