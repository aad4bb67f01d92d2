//! The options of the subcommands that can run on a batch farm.

use std::num::NonZeroUsize;

use crate::study::{Farm, Megabytes, Minutes, Resources, Scheduler};

use super::Terminal;

#[derive(clap::Args)]
#[group(id = "farm")]
#[command(next_help_heading = "Batch farms")]
pub struct Options {
    /// Submit the jobs to a scheduler, and leave. All machines must see the same files
    #[arg(long, value_name = "SCHEDULER", ignore_case = true)]
    on: Option<Scheduler>,
    /// Stay until they have ended
    #[arg(long, requires = "on")]
    wait: bool,
    /// Slurm's partition
    #[arg(long, requires = "on", value_name = "NAME")]
    partition: Option<String>,
    /// Slurm's account, or HTCondor's accounting group
    #[arg(long, requires = "on", value_name = "NAME")]
    account: Option<String>,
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
}

impl Options {
    pub fn farm(self, device: &str, terminal: &Terminal) -> Option<Farm> {
        let Self { on, wait, partition, account, cpus, memory, time, gpus } = self;
        let resources = Resources { partition, account, cpus, memory, time, gpus };
        Some(Farm {
            scheduler: on?,
            resources,
            device: device.to_lowercase(),
            program: terminal.program.clone(),
            waits: wait,
        })
    }
}
