//! Times an architecture on the study's own events, as `bench` does.

use std::{num::NonZeroUsize, time::Duration};

use caloscope_core::{Result, StableHash};
use caloscope_task::{
    bench::{BenchSettings, Rate, bench},
    device::Device,
};
use caloscope_workflow::{Job, JobId, Outcome, write_json};
use serde::{Deserialize, Serialize};

use super::{
    files::{EXCERPT, Environment, FIGURES, JobContext},
    recipe::StoredRecipe,
};

#[derive(Serialize, Deserialize)]
pub struct Time {
    /// With the model's default settings.
    pub recipe: StoredRecipe,
    pub uses_device: bool,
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
    /// The device, the threads and the precision, in words.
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
    type Environment = Environment;
    const KIND: &str = "time";
    const REVISION: u32 = 1;
    const OUTPUTS: &[&str] = &[FIGURES];

    fn inputs(&self) -> Vec<JobId> {
        vec![self.events.clone()]
    }

    fn hash_settings(&self, hash: StableHash) -> StableHash {
        let Self { recipe, batches, device, threads, events: _, uses_device: _ } = self;
        let hash = batches.iter().fold(hash, |hash, batch| hash.integer("batch", batch.get() as u64));
        recipe.add_to(hash).text("device", device).integer("threads", *threads as u64)
    }

    fn run(&self, context: &JobContext) -> Result<Outcome> {
        let settings = BenchSettings {
            models: vec![self.recipe.choice()],
            batches: self.batches.clone(),
            duration: Duration::from_millis(300),
            showers: Some(context.input(&self.events, EXCERPT)),
            device: if self.uses_device { context.environment.device.clone() } else { Device::default() },
            precision: None,
        };
        let benchmark = bench(context.environment.registry, &settings, context.progress)?;
        let machine = benchmark.machine();
        let rates =
            benchmark.rows.into_iter().map(|row| Rates { training: row.training, inference: row.inference }).collect();
        let timings = Timings { machine, rates };
        write_json(&context.output(FIGURES).path, &timings)?;
        Ok(Outcome::Done)
    }
}
