//! Gives test events a classifier's probabilities.

use caloscope_core::{Result, StableHash};
use caloscope_workflow::{Job, JobId, Outcome};
use serde::{Deserialize, Serialize};

use super::files::{JobContext, SCORES, events_of, with_model};
use crate::{device::Device, identify::identify};

#[derive(Serialize, Deserialize)]
pub struct Score {
    pub model: JobId,
    pub events: JobId,
}

impl Job for Score {
    type Device = Device;
    const KIND: &str = "score";
    const REVISION: u32 = 1;
    const OUTPUTS: &[&str] = &[SCORES];

    fn inputs(&self) -> Vec<JobId> {
        vec![self.model.clone(), self.events.clone()]
    }

    fn hash_settings(&self, hash: StableHash) -> StableHash {
        hash
    }

    fn run(&self, context: &JobContext) -> Result<Outcome> {
        with_model(&self.model, context, |model| {
            let source = events_of(&self.events, model.detector(), context);
            identify(&source, model, &context.output(SCORES), context.progress).map(drop)
        })
    }
}
