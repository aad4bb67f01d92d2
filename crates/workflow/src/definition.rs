//! A job as its folder stores it.

use std::path::Path;

use caloscope_core::{Error, Result, invalid};
use serde::{Deserialize, Serialize};

use crate::{
    id::JobId,
    json::{read_json, write_json},
};

const FILE: &str = "job.json";
pub const PLAN_AGAIN: &str = "Run the command that made the job again, with this caloscope";

/// What a job asks of the machine that runs it.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Cost {
    /// A rough estimate.
    pub cpu_seconds: f64,
    pub wants_gpu: bool,
}

impl Cost {
    pub fn on_cpu(cpu_seconds: f64) -> Self {
        Self { cpu_seconds, wants_gpu: false }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Definition {
    pub id: JobId,
    pub kind: String,
    pub title: String,
    pub inputs: Vec<JobId>,
    pub outputs: Vec<String>,
    pub cost: Cost,
    /// The fields of the job's own type.
    pub settings: serde_json::Value,
}

impl Definition {
    pub fn read(folder: &Path) -> Result<Self> {
        read_json(&folder.join(FILE)).map_err(|error| match error {
            Error::Invalid(cause) => invalid!("{cause}. {PLAN_AGAIN}"),
            other => other,
        })
    }

    pub fn write(&self, folder: &Path) -> Result<()> {
        write_json(&folder.join(FILE), self)
    }
}
