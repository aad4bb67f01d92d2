//! Triggers without a particle, in which a detector reads only its own noise.

use caloscope_core::{Detector, Event, Result, Seed, refuse};
use caloscope_io::Header;
use caloscope_sim::Readout;
use serde::{Deserialize, Serialize};

use super::{EVENTS, Id, Outcome, Site, Work};

#[derive(Serialize, Deserialize)]
pub struct Noise {
    pub detector: Detector,
    pub events: u64,
    pub seed: Seed,
}

impl Noise {
    /// The first so many, less those without a hit. It is an error if that leaves none.
    pub fn triggers(&self, count: u64) -> Result<Vec<Event>> {
        let readout = Readout::new(&self.detector);
        let event = |number: u64| {
            let cells = readout.apply(Vec::new(), &mut self.seed.stream("noise", number));
            Event { number: number as i64, hits: self.detector.hits(&cells), ..Event::default() }
        };
        let events: Vec<_> = (0..count).map(event).filter(|event| !event.hits.is_empty()).collect();
        if events.is_empty() {
            refuse!("{} has no noise above its threshold. Give the sample a `detector` that has", self.detector.name());
        }
        Ok(events)
    }
}

impl Work for Noise {
    fn inputs(&self) -> Vec<Id> {
        Vec::new()
    }

    fn outputs(&self) -> &'static [&'static str] {
        &[EVENTS]
    }

    fn run(&self, site: &Site) -> Result<Outcome> {
        let header = Header { detector: Some(self.detector.clone()), origin: None };
        site.write_events(EVENTS, &header, &self.triggers(self.events)?).map(|()| Outcome::Done)
    }
}
