//! Two particles at once: the sum of two simulated events.

use caloscope_core::{Event, Length, Result, Seed, refuse};
use caloscope_io::Header;
use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};

use super::{EVENTS, Id, Outcome, Site, Work};
use crate::reading::Source;

#[derive(Serialize, Deserialize)]
pub struct Pairs {
    /// Each of their events is used at most once, so that none can be in two splits.
    pub shards: Vec<Id>,
    /// The least distance between the two showers' centres of gravity.
    pub apart: Length,
    pub seed: Seed,
}

impl Work for Pairs {
    fn inputs(&self) -> Vec<Id> {
        self.shards.clone()
    }

    fn outputs(&self) -> &'static [&'static str] {
        &[EVENTS]
    }

    fn run(&self, site: &Site) -> Result<Outcome> {
        let showers = Source::of(self.shards.iter().map(|shard| site.input(shard, EVENTS))).showers(None)?;
        let detector = showers.geometry().grid_for("a pair")?.clone();
        let mut events = Vec::new();
        for batch in showers {
            events.extend(batch?.into_iter().map(|shower| shower.event).filter(|event| !event.hits.is_empty()));
        }
        events.shuffle(&mut self.seed.stream("pairs", 0));

        let (mut waiting, mut pairs) = (Vec::<([f32; 2], Event)>::new(), Vec::new());
        for event in events {
            let [x, y] = centre(&event);
            let is_far = |([x0, y0], _): &([f32; 2], Event)| f64::from((x - x0).hypot(y - y0)) >= self.apart.0;
            let Some(partner) = waiting.iter().position(is_far) else {
                waiting.push(([x, y], event));
                continue;
            };
            let hits = detector.hits(&detector.cells(&[waiting.swap_remove(partner).1.hits, event.hits].concat())?);
            pairs.push(Event { number: pairs.len() as i64, hits, ..Event::default() });
        }
        if pairs.is_empty() {
            refuse!("no two showers are {} apart. Give the sample a wider `beam`", self.apart);
        }
        site.write_events(EVENTS, &Header { detector: Some(detector), origin: None }, &pairs).map(|()| Outcome::Done)
    }
}

fn centre(event: &Event) -> [f32; 2] {
    let total: f32 = event.hits.iter().map(|hit| hit.energy).sum();
    [0, 1].map(|axis| event.hits.iter().map(|hit| hit.energy * [hit.x, hit.y][axis]).sum::<f32>() / total)
}
