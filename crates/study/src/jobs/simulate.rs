//! Simulates one shard of a sample, or one part of a simulation on a farm.

use std::ops::Range;

use caloscope_core::{Result, StableHash};
use caloscope_sim::{Request, SimulationMethod, simulate_some};
use caloscope_workflow::{Cost, Job, JobId, Outcome};
use serde::{Deserialize, Serialize};

use super::{
    files::{EVENTS, Environment, JobContext},
    hashing::seed_identity,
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
pub fn shard_size(method: SimulationMethod) -> u64 {
    match method {
        SimulationMethod::Full => 1_000,
        SimulationMethod::Fast => 10_000,
    }
}

impl Simulate {
    pub fn cost(&self) -> Cost {
        let seconds_per_gev = match self.request.method {
            SimulationMethod::Full => 6.5e-3,
            SimulationMethod::Fast => 2e-4,
        };
        // A request that cannot be simulated fails at once.
        let gev = self.request.mean_energy().unwrap_or(0.0) / 1e3;
        let events = (self.events.end - self.events.start) as f64;
        Cost::on_cpu(events * (seconds_per_gev * gev + SECONDS_TO_COPY))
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
        let hash = particles.iter().fold(hash, |hash, particle| hash.number("pdg", particle.pdg.into()));
        let hash = energies.iter().fold(hash, |hash, spectrum| spectrum.add_to_hash(hash));
        hash.integer("detector", detector.identity())
            .integer("beam", detector.beam_identity(*beam))
            .integer("events", *events)
            .integer("seed", seed_identity(*seed))
            .integer("fast", (*method == SimulationMethod::Fast).into())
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
