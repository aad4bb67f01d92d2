//! Simulates events into a file.

use std::fmt;

use caloscope_core::{Origin, Progress, Result};
use caloscope_io::{EventWriter, Header, Target};
use caloscope_sim::Simulation;
pub use caloscope_sim::{Method, Request, Spectrum};
use serde::Serialize;

/// How many events are in memory at once.
const BATCH: usize = 256;

/// What was written.
#[derive(Debug, Serialize)]
pub struct Simulated {
    pub output: String,
    pub detector: String,
    pub events: u64,
    pub hits: u64,
    /// The sum of all hits, in MeV.
    pub energy: f64,
    pub origin: Origin,
}

/// After a kill or an interruption, the same call resumes from a journal beside the target.
pub fn simulate(request: &Request, target: &Target, progress: &dyn Progress) -> Result<Simulated> {
    let mut header = Header { detector: Some(request.detector.clone()), origin: None };
    // Tried and dropped, so that a target that cannot be written fails now and not after hours.
    EventWriter::create(target.file(&[])?, &header)?;

    let mut simulation = Simulation::run(request, &target.companion("partial"), progress)?;
    let mut written = Simulated {
        output: target.path.display().to_string(),
        detector: request.detector.name().to_owned(),
        events: 0,
        hits: 0,
        energy: 0.0,
        origin: simulation.origin().clone(),
    };
    header.origin = Some(written.origin.clone());
    let mut writer = EventWriter::create(target.file(&[])?, &header)?;
    progress.start("Writing", Some(simulation.event_count()));
    let mut events = simulation.events()?.peekable();
    while events.peek().is_some() {
        let batch = events.by_ref().take(BATCH).collect::<Result<Vec<_>>>()?;
        writer.write(&batch)?;
        for event in &batch {
            written.events += 1;
            written.hits += event.hits.len() as u64;
            written.energy += event.hits.iter().map(|hit| f64::from(hit.energy)).sum::<f64>();
        }
        progress.reach(written.events)?;
    }
    drop(events);
    if let Some(omission) = writer.omission() {
        progress.note(&omission);
    }
    writer.finish()?;
    simulation.finish();
    Ok(written)
}

impl fmt::Display for Simulated {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { output, detector, events, hits, energy, origin } = self;
        let method = if origin.library.is_some() { "fast simulation" } else { "full simulation" };
        writeln!(f, "{} in {detector}, by {method} with Geant4 {}", origin.request, origin.geant4)?;
        writeln!(f, "Wrote {events} events with {hits} hits and {energy:.1} MeV to {output}")
    }
}
