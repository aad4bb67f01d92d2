//! Two particles at once: the sum of two simulated events.

use caloscope_core::{Event, Length, Result, Seed, StableHash, refuse};
use caloscope_io::Header;
use caloscope_workflow::{Job, JobId, Outcome};
use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};

use super::files::Environment;
use super::{
    files::{EVENTS, JobContext, write_events},
    hashing::seed_identity,
};
use caloscope_dataset::Source;

#[derive(Serialize, Deserialize)]
pub struct Pairs {
    /// Each of their events is used at most once, so that none can be in two splits.
    pub shards: Vec<JobId>,
    /// The least distance between the two showers' centres of gravity.
    pub apart: Length,
    pub seed: Seed,
}

impl Job for Pairs {
    type Environment = Environment;
    const KIND: &str = "pairs";
    const REVISION: u32 = 1;
    const OUTPUTS: &[&str] = &[EVENTS];

    fn inputs(&self) -> Vec<JobId> {
        self.shards.clone()
    }

    fn hash_settings(&self, hash: StableHash) -> StableHash {
        hash.number("apart", self.apart.0).integer("seed", seed_identity(self.seed))
    }

    fn run(&self, context: &JobContext) -> Result<Outcome> {
        let showers = Source::of(self.shards.iter().map(|shard| context.input(shard, EVENTS))).showers(None)?;
        let Some(detector) = showers.geometry().detector().cloned() else {
            refuse!("pairs need a detector with cells")
        };
        let mut events = Vec::new();
        for batch in showers {
            events.extend(batch?.into_iter().map(|shower| shower.event).filter(|event| !event.hits.is_empty()));
        }
        events.shuffle(&mut self.seed.stream("pairs", 0));

        let mut unpaired = Vec::<([f32; 2], Event)>::new();
        let mut pairs = Vec::new();
        for event in events {
            let [x, y] = centre_of_gravity(&event);
            let is_far = |([x0, y0], _): &([f32; 2], Event)| f64::from((x - x0).hypot(y - y0)) >= self.apart.0;
            let Some(place) = unpaired.iter().position(is_far) else {
                unpaired.push(([x, y], event));
                continue;
            };
            let (_, partner) = unpaired.swap_remove(place);
            let both = [partner.hits, event.hits].concat();
            let hits = match detector.pulses(&both)? {
                Some(pulses) => detector.hits_of_pulses(&pulses),
                None => detector.hits(&detector.cells(&both)?),
            };
            pairs.push(Event { number: pairs.len() as i64, hits, ..Event::default() });
        }
        if pairs.is_empty() {
            refuse!("no two showers are {} apart. Give the sample a wider `beam`", self.apart);
        }
        write_events(&pairs, &Header { detector: Some(detector), origin: None }, &context.output(EVENTS))?;
        Ok(Outcome::Done)
    }
}

fn centre_of_gravity(event: &Event) -> [f32; 2] {
    let total: f32 = event.hits.iter().map(|hit| hit.energy).sum();
    [0, 1].map(|axis| event.hits.iter().map(|hit| hit.energy * [hit.x, hit.y][axis]).sum::<f32>() / total)
}
