//! Triggers without a particle, in which a detector reads only its own noise.

use caloscope_core::{Detector, Event, Result, Seed, StableHash, refuse};
use caloscope_io::Header;
use caloscope_sim::Readout;
use caloscope_workflow::{Job, JobId, Outcome};
use serde::{Deserialize, Serialize};

use super::files::Environment;
use super::{
    files::{EVENTS, JobContext, write_events},
    hashing::seed_identity,
};

#[derive(Serialize, Deserialize)]
pub struct Noise {
    pub detector: Detector,
    pub events: u64,
    pub seed: Seed,
}

impl Noise {
    /// Gives those of the first `count` triggers that have a hit. It is an error if none has.
    pub fn triggers(&self, count: u64) -> Result<Vec<Event>> {
        let readout = Readout::new(&self.detector);
        let event = |number: u64| {
            let hits = readout.noise_trigger(&mut self.seed.stream("noise", number));
            Event { number: number as i64, hits, ..Event::default() }
        };
        let events: Vec<_> = (0..count).map(event).filter(|event| !event.hits.is_empty()).collect();
        if events.is_empty() {
            refuse!("{} has no noise above its threshold. Give the sample a `detector` that has", self.detector.name());
        }
        Ok(events)
    }
}

impl Job for Noise {
    type Environment = Environment;
    const KIND: &str = "noise";
    const REVISION: u32 = 1;
    const OUTPUTS: &[&str] = &[EVENTS];

    fn inputs(&self) -> Vec<JobId> {
        Vec::new()
    }

    fn hash_settings(&self, hash: StableHash) -> StableHash {
        let Self { detector, events, seed } = self;
        hash.integer("detector", detector.identity()).integer("events", *events).integer("seed", seed_identity(*seed))
    }

    fn run(&self, context: &JobContext) -> Result<Outcome> {
        let header = Header { detector: Some(self.detector.clone()), origin: None };
        write_events(&self.triggers(self.events)?, &header, &context.output(EVENTS))?;
        Ok(Outcome::Done)
    }
}
