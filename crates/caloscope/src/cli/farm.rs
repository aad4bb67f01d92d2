//! The options of the subcommands that can run on a batch farm.

use std::num::NonZeroUsize;

use caloscope_core::Result;

use super::Terminal;
use crate::studies::{Farm, Megabytes, Minutes, PlainName, Resources, Scheduler, farm};

#[derive(clap::Args)]
#[group(id = "farm")]
#[command(next_help_heading = "Batch farms")]
pub struct Options {
    /// Submit the jobs to a scheduler, and leave. All machines must see the same files
    #[arg(long, value_name = "SCHEDULER", ignore_case = true)]
    on: Option<SchedulerName>,
    /// Stay until they have ended
    #[arg(long, requires = "on")]
    wait: bool,
    /// Slurm's partition
    #[arg(long, requires = "on", value_name = "NAME")]
    partition: Option<PlainName>,
    /// Slurm's account, or HTCondor's accounting group
    #[arg(long, requires = "on", value_name = "NAME")]
    account: Option<PlainName>,
    /// For each job
    #[arg(long, requires = "on", value_name = "N", default_value = "1")]
    cpus: NonZeroUsize,
    /// For each job
    #[arg(long, requires = "on", value_name = "SIZE", default_value = "3GB")]
    memory: Megabytes,
    /// The limit for each job, such as 30min, 12h or 2d. One that reaches it resumes when it is submitted again
    #[arg(long, requires = "on")]
    time: Option<Minutes>,
    /// For each job that runs a network; it goes with --device
    #[arg(long, requires = "on", value_name = "N")]
    gpus: Option<NonZeroUsize>,
    /// The most jobs to have in the queue at once. With Slurm, --wait or the same command submits the rest
    #[arg(long, requires = "on", value_name = "N")]
    max_jobs: Option<NonZeroUsize>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum SchedulerName {
    Slurm,
    Htcondor,
}

impl Options {
    /// Gives `None` if the jobs are to run here. The device's name is in lower case.
    pub fn farm(self, device: &str, terminal: &Terminal) -> Result<Option<Farm>> {
        let Self { on, wait, partition, account, cpus, memory, time, gpus, max_jobs } = self;
        let scheduler = match on {
            None => return Ok(None),
            Some(SchedulerName::Slurm) => Scheduler::Slurm,
            Some(SchedulerName::Htcondor) => Scheduler::Htcondor,
        };
        let resources = Resources { partition, account, cpus, memory, time, gpus, max_jobs };
        Ok(Some(Farm { waits: wait, ..farm(scheduler, resources, &terminal.program, device)? }))
    }
}
