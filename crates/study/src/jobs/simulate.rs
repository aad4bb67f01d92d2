//! Simulates one shard of a sample, or one part of a simulation on a farm.

use std::ops::Range;

use caloscope_core::{Energy, Result, StableHash};
use caloscope_sim::{Method, Request, Spectrum, simulate_some};
use caloscope_workflow::{Cost, Job, JobId, Outcome};
use serde::{Deserialize, Serialize};

use super::{
    files::{EVENTS, Environment, JobContext},
    hashing::{seed_identity, with_texts},
};
use crate::geant4::Geant4Setup;

/// The CPU seconds to read and write an event.
pub const SECONDS_TO_COPY: f64 = 6e-5;

#[derive(Serialize, Deserialize)]
pub struct Simulate {
    pub request: Request,
    /// Which of the request's events this job makes.
    pub events: Range<u64>,
    /// It is `None` if the job was planned without Geant4.
    pub geant4: Option<Geant4Setup>,
}

/// The most events of one job.
pub fn shard_size(method: Method) -> u64 {
    match method {
        Method::Full => 1_000,
        Method::Fast => 10_000,
    }
}

impl Simulate {
    pub fn cost(&self) -> Result<Cost> {
        let seconds_per_gev = match self.request.method {
            Method::Full => 6.5e-3,
            Method::Fast => 2e-4,
        };
        let energies = self.request.energies.iter().map(mean_gev).collect::<Result<Vec<_>>>()?;
        // An event with pile-up has about 1 GeV.
        let gev = if energies.is_empty() { 1.0 } else { energies.iter().sum::<f64>() / energies.len() as f64 };
        let events = (self.events.end - self.events.start) as f64;
        Ok(Cost::on_cpu(events * (seconds_per_gev * gev + SECONDS_TO_COPY)))
    }
}

impl Job for Simulate {
    type Environment = Environment;
    const KIND: &str = "simulate";
    const REVISION: u32 = 1;
    const OUTPUTS: &[&str] = &[EVENTS];

    fn inputs(&self) -> Vec<JobId> {
        Vec::new()
    }

    fn hash_settings(&self, hash: StableHash) -> StableHash {
        let Request { detector, particles, energies, beam, events, seed, method } = &self.request;
        let hash = with_texts(hash, "particle", particles.iter().map(|particle| particle.pdg.to_string()));
        with_texts(hash, "energy", energies.iter().map(Spectrum::to_string))
            .integer("detector", detector.identity())
            .integer("beam", beam.identity())
            .integer("events", *events)
            .integer("seed", seed_identity(*seed))
            .integer("fast", (*method == Method::Fast).into())
            .integer("first", self.events.start)
            .integer("end", self.events.end)
            .integer("Geant4", self.geant4.as_ref().map_or(0, Geant4Setup::identity))
    }

    fn run(&self, context: &JobContext) -> Result<Outcome> {
        Geant4Setup::check_is_here(self.geant4.as_ref())?;
        simulate_some(&self.request, self.events.clone(), &context.output(EVENTS), context.progress)?;
        Ok(Outcome::Done)
    }
}

/// The mean of a log-uniform spectrum.
fn mean_gev(spectrum: &Spectrum) -> Result<f64> {
    let text = spectrum.to_string();
    let (low, high) = text.split_once("..").unwrap_or((&text, &text));
    let [low, high] = [low.parse::<Energy>()?.0 / 1e3, high.parse::<Energy>()?.0 / 1e3];
    Ok(if high > low { (high - low) / (high / low).ln() } else { low })
}
