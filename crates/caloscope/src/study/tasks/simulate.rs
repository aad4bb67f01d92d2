//! Simulates one shard of a sample.

use caloscope_core::{Detector, Result, Seed};
use serde::{Deserialize, Serialize};

use super::{EVENTS, Id, Outcome, Site, Work};
use crate::simulate::{Method, Request, simulate};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Simulate {
    pub detector: Detector,
    /// A particle and its energy or spectrum. A detector with pile-up has none.
    pub particle: Option<[String; 2]>,
    /// Changes to the detector's own, as `simulate --beam` takes them.
    pub beam: Option<String>,
    pub fast: bool,
    pub events: u64,
    pub seed: Seed,
}

impl Simulate {
    pub fn request(&self) -> Result<Request> {
        let beam = self.detector.beam();
        Ok(Request {
            detector: self.detector.clone(),
            particles: self.particle.iter().map(|[particle, _]| particle.parse()).collect::<Result<_>>()?,
            energies: self.particle.iter().map(|[_, energy]| energy.parse()).collect::<Result<_>>()?,
            beam: self.beam.as_deref().map_or(Ok(beam), |changes| beam.with(changes))?,
            events: self.events,
            seed: self.seed,
            method: if self.fast { Method::Fast } else { Method::Full },
        })
    }
}

impl Work for Simulate {
    fn inputs(&self) -> Vec<Id> {
        Vec::new()
    }

    fn outputs(&self) -> &'static [&'static str] {
        &[EVENTS]
    }

    fn run(&self, site: &Site) -> Result<Outcome> {
        simulate(&self.request()?, &site.output(EVENTS), site.progress).map(|_| Outcome::Done)
    }
}
