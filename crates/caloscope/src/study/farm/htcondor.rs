//! HTCondor: one DAGMan graph, with a node for each job.

use std::{collections::HashSet, process::Command};

use caloscope_core::{Error, Result};

use super::{Batch, Resources, WRAPPER, ask, runs_network};

/// It reads these as macros, or as the end of a path.
pub const FORBIDDEN: &[&str] = &["$(", "$$", "\"", "\n"];

pub fn submit(batch: &Batch) -> Result<u64> {
    let (Resources { account, cpus, memory, time, gpus, .. }, folder) = (batch.resources, &batch.folder);
    // A held job would keep the graph waiting for ever.
    let mut common = format!(
        "executable = {folder}/{WRAPPER}\nshould_transfer_files = NO\ntransfer_executable = false\n\
         output = {folder}/$(JOB).out\nerror = {folder}/$(JOB).log\n\
         request_cpus = {cpus}\nrequest_memory = {}\nperiodic_remove = JobStatus == 5\n",
        memory.0
    );
    common.extend(account.iter().map(|account| format!("accounting_group = {account}\n")));
    common.extend(time.iter().map(|time| format!("allowed_execute_duration = {}\n", 60 * time.0)));
    let gpus = gpus.map(|gpus| format!("request_gpus = {gpus}\n")).unwrap_or_default();
    let plain = batch.write("plain.sub", format!("{common}arguments = $(JOB)\nqueue\n"))?;
    let network = batch.write("network.sub", format!("{common}{gpus}arguments = $(JOB) device\nqueue\n"))?;
    // DAGMan would meet a refusal only later, and keep it to its own log. So each kind is tried now, as a held job.
    for description in [&plain, &network] {
        let trial = submitted(Command::new("condor_submit").current_dir(batch.root).args([
            "JOB=trial",
            "hold=true",
            description,
        ]))?;
        // Else it removes itself.
        let _ = ask(Command::new("condor_rm").arg(trial.to_string()));
    }

    // Else DAGMan gives up at any warning, such as that of a log in /tmp.
    let settings = batch.write("dagman.config", "DAGMAN_USE_STRICT = 0\n")?;
    let (mut graph, mut known) = (format!("CONFIG {settings}\n"), HashSet::new());
    for job in &batch.jobs {
        graph += &format!("JOB {} {}\n", job.id, if runs_network(&job.id) { &network } else { &plain });
        graph.extend(
            job.inputs
                .iter()
                .filter(|input| known.contains(input))
                .map(|input| format!("PARENT {input} CHILD {}\n", job.id)),
        );
        known.insert(&job.id);
    }
    let graph = batch.write("study.dag", graph)?;
    submitted(Command::new("condor_submit_dag").current_dir(batch.root).args([
        "-force",
        "-batch-name",
        "caloscope",
        &graph,
    ]))
}

/// The cluster that a command makes.
fn submitted(command: &mut Command) -> Result<u64> {
    let answer = ask(command)?;
    let id = answer.rsplit_once("cluster ").and_then(|(_, rest)| rest.split('.').next()?.parse().ok());
    id.ok_or_else(|| Error::System(format!("HTCondor answered {answer:?}, which names no cluster")))
}

/// Those of these graphs that have not ended.
pub fn running(ids: &[u64]) -> Result<String> {
    ask(Command::new("condor_q").args(ids.iter().map(u64::to_string)).args(["-af", "ClusterId"]))
}
