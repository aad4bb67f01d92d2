//! Simulates events into a file.

use std::{fmt, ops::Range};

use caloscope_core::{Detector, Event, Origin, Progress, Result};
use caloscope_io::{EventWriter, Header, Target};
use serde::Serialize;

use crate::{Request, Simulation};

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
    simulate_some(request, 0..request.event_count()?, target, progress)
}

pub fn simulate_some(
    request: &Request,
    events: Range<u64>,
    target: &Target,
    progress: &dyn Progress,
) -> Result<Simulated> {
    check_target(request, target)?;
    let mut simulation = Simulation::run(request, events.clone(), &target.companion("partial"), progress)?;
    progress.start("Writing", Some(events.end - events.start));
    let origin = simulation.origin().clone();
    let mut events = simulation.events()?.peekable();
    let batches = std::iter::from_fn(move || events.peek().is_some().then(|| events.by_ref().take(BATCH).collect()));
    let written = write_events(batches, &request.detector, origin, target, progress)?;
    simulation.finish();
    Ok(written)
}

/// Tries the target and drops it, so that one that cannot be written fails now and not after hours.
pub fn check_target(request: &Request, target: &Target) -> Result<()> {
    EventWriter::create(target.file(&[])?, &Header { detector: Some(request.detector.clone()), origin: None }).map(drop)
}

pub fn write_events(
    batches: impl Iterator<Item = Result<Vec<Event>>>,
    detector: &Detector,
    origin: Origin,
    target: &Target,
    progress: &dyn Progress,
) -> Result<Simulated> {
    let header = Header { detector: Some(detector.clone()), origin: Some(origin.clone()) };
    let mut writer = EventWriter::create(target.file(&[])?, &header)?;
    let output = target.path.display().to_string();
    let detector = detector.name().to_owned();
    let mut written = Simulated { output, detector, events: 0, hits: 0, energy: 0.0, origin };
    for batch in batches {
        let batch = batch?;
        writer.write(&batch)?;
        for event in &batch {
            written.events += 1;
            written.hits += event.hits.len() as u64;
            written.energy += event.hits.iter().map(|hit| f64::from(hit.energy)).sum::<f64>();
        }
        progress.reach(written.events)?;
    }
    if let Some(omission) = writer.omission() {
        progress.note(&omission);
    }
    writer.finish().map(|()| written)
}

impl fmt::Display for Simulated {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { output, detector, events, hits, energy, origin } = self;
        let method = if origin.library.is_some() { "fast simulation" } else { "full simulation" };
        writeln!(f, "{} in {detector}, by {method} with Geant4 {}", origin.request, origin.geant4)?;
        writeln!(f, "Wrote {events} events with {hits} hits and {energy:.1} MeV to {output}")
    }
}
