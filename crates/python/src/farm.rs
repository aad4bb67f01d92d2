//! The options of the calls that can run on a batch farm.

use std::{ffi::OsString, num::NonZeroUsize};

use caloscope::{
    Result,
    studies::{Farm, Resources, Scheduler, farm},
};
use pyo3::prelude::*;

use crate::errors::{parse, wrong_value};

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct FarmOptions {
    on: String,
    wait: bool,
    partition: Option<String>,
    account: Option<String>,
    cpus: NonZeroUsize,
    memory: String,
    time: Option<String>,
    gpus: Option<NonZeroUsize>,
    max_jobs: Option<NonZeroUsize>,
    /// The command that starts caloscope there.
    program: Vec<OsString>,
}

impl FarmOptions {
    pub fn farm(self, device: &str) -> Result<Farm> {
        let scheduler = match self.on.to_lowercase().as_str() {
            "slurm" => Scheduler::Slurm,
            "htcondor" => Scheduler::Htcondor,
            other => return Err(wrong_value("on", format!("{other:?} is neither slurm nor htcondor"))),
        };
        let resources = Resources {
            partition: self.partition.map(|name| parse("partition", &name)).transpose()?,
            account: self.account.map(|name| parse("account", &name)).transpose()?,
            cpus: self.cpus,
            memory: parse("memory", &self.memory)?,
            time: self.time.map(|time| parse("time", &time)).transpose()?,
            gpus: self.gpus,
            max_jobs: self.max_jobs,
        };
        Ok(Farm { waits: self.wait, ..farm(scheduler, resources, &self.program, device)? })
    }
}
