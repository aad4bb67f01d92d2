//! Times an architecture on the study's own events, as `bench` does.

use std::{num::NonZeroUsize, time::Duration};

use caloscope_core::{Result, StableHash};
use caloscope_workflow::{Job, JobId, Outcome, write_json};
use serde::{Deserialize, Serialize};

use super::files::{EXCERPT, FIGURES, JobContext};
use crate::{
    bench::{self, Rate, bench},
    device::Device,
    train::BDT,
};

#[derive(Serialize, Deserialize)]
pub struct Time {
    pub model: String,
    /// What [`train::identity`](crate::train::identity) gives for the model.
    pub code: u64,
    /// The job that selected the training events.
    pub events: JobId,
    /// It is empty for the model's own batch size.
    pub batches: Vec<NonZeroUsize>,
    /// The times hold for one device and one number of threads.
    pub device: String,
    pub threads: usize,
}

#[derive(Serialize, Deserialize)]
pub struct Timings {
    /// The device and the threads, in words.
    pub machine: String,
    /// There is one for each batch size.
    pub rates: Vec<Rates>,
}

#[derive(Serialize, Deserialize)]
pub struct Rates {
    pub training: Rate,
    pub inference: Rate,
}

impl Job for Time {
    type Device = Device;
    const KIND: &str = "time";
    const REVISION: u32 = 1;
    const OUTPUTS: &[&str] = &[FIGURES];

    fn inputs(&self) -> Vec<JobId> {
        vec![self.events.clone()]
    }

    fn hash_settings(&self, hash: StableHash) -> StableHash {
        let Self { model, code, batches, device, threads, events: _ } = self;
        let hash = batches.iter().fold(hash, |hash, batch| hash.integer("batch", batch.get() as u64));
        hash.text("model", model).integer("code", *code).text("device", device).integer("threads", *threads as u64)
    }

    fn run(&self, context: &JobContext) -> Result<Outcome> {
        let settings = bench::Settings {
            models: vec![self.model.clone()],
            batches: self.batches.clone(),
            duration: Duration::from_millis(300),
            showers: Some(context.input(&self.events, EXCERPT)),
            device: if self.model == BDT { Device::default() } else { context.device.clone() },
        };
        let bench::Benchmark { device, threads, rows } = bench(&settings, context.progress)?;
        let rates = rows.into_iter().map(|row| Rates { training: row.training, inference: row.inference }).collect();
        let timings = Timings { machine: format!("{device} with --threads {threads}"), rates };
        write_json(&context.output(FIGURES).path, &timings)?;
        Ok(Outcome::Done)
    }
}
