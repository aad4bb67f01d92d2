//! Runs a model on test events, and stores its results for the report.

use caloscope_core::{Result, StableHash};
use caloscope_task::results::ResultTable;
use caloscope_workflow::{Job, JobId, Outcome};
use serde::{Deserialize, Serialize};

use super::files::{Environment, JobContext, RESULTS, events_of, with_model};

#[derive(Serialize, Deserialize)]
pub struct Score {
    pub model: JobId,
    pub events: JobId,
}

impl Job for Score {
    type Environment = Environment;
    const KIND: &str = "score";
    const REVISION: u32 = 1;
    const OUTPUTS: &[&str] = &[RESULTS];

    fn inputs(&self) -> Vec<JobId> {
        vec![self.model.clone(), self.events.clone()]
    }

    fn hash_settings(&self, hash: StableHash) -> StableHash {
        hash
    }

    fn run(&self, context: &JobContext) -> Result<Outcome> {
        with_model(&self.model, context, |model| {
            let showers = events_of(&self.events, model.detector(), context).showers(None)?;
            let mut results = ResultTable::new(model.runner().columns());
            context.progress.start("Testing", showers.total());
            for batch in showers {
                results
                    .extend(&model.runner().results(&batch?.iter().map(|shower| &shower.deposits).collect::<Vec<_>>()));
                context.progress.reach(results.event_count() as u64)?;
            }
            results.save(&context.output(RESULTS).path)
        })
    }
}
