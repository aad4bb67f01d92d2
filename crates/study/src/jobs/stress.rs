//! Tests a model on events as a detector with a fault would have seen them.

use std::sync::Arc;

use caloscope_core::{Result, StableHash};
use caloscope_task::{
    Distortion, Options, TrainedModel,
    evaluate::{Entry, Figure, HeldOutEvents},
};
use caloscope_workflow::{Job, JobId, Outcome, write_json};
use serde::{Deserialize, Serialize};

use super::{
    files::{Environment, FIGURES, JobContext, events_of, with_model},
    hashing::with_options,
};

#[derive(Serialize, Deserialize)]
pub struct Stress {
    pub model: JobId,
    pub events: JobId,
    /// About so many of the events are used, the same ones for every model.
    pub max_events: u64,
    /// The task's own, for judging.
    pub options: Options,
    pub distortions: Vec<Distortion>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StressResult {
    pub distortion: Distortion,
    pub figures: Vec<Figure>,
}

impl Stress {
    fn measure(&self, model: TrainedModel, context: &JobContext) -> Result<Vec<StressResult>> {
        let source = events_of(&self.events, model.detector(), context);
        let task = model.task();
        let entries = [Entry::of_model("", 0, Arc::new(model))];
        let measure = |&distortion: &Distortion| {
            let events = HeldOutEvents::new(&source, source.showers(None)?, &entries, context.progress);
            let judgement = task.judge(&mut events.distorted(distortion, self.max_events), self.options.clone())?;
            Ok(StressResult { distortion, figures: judgement.key_figures(0) })
        };
        self.distortions.iter().map(measure).collect()
    }
}

impl Job for Stress {
    type Environment = Environment;
    const KIND: &str = "stress";
    const REVISION: u32 = 1;
    const OUTPUTS: &[&str] = &[FIGURES];

    fn inputs(&self) -> Vec<JobId> {
        vec![self.model.clone(), self.events.clone()]
    }

    fn hash_settings(&self, hash: StableHash) -> StableHash {
        let add_distortion = |hash: StableHash, &Distortion { energy_scale, dead_channels, shift }| {
            hash.number("energy_scale", energy_scale.into())
                .number("dead_channels", dead_channels.into())
                .number("shift", shift.into())
        };
        let hash = self.distortions.iter().fold(hash, add_distortion);
        with_options(hash.integer("events", self.max_events), &self.options)
    }

    fn run(&self, context: &JobContext) -> Result<Outcome> {
        with_model(&self.model, context, |model| {
            write_json(&context.output(FIGURES).path, &self.measure(model, context)?)
        })
    }
}
