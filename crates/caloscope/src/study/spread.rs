//! One simulation, in parts on a farm. Its events are those of a local run.

use std::{fmt, fs, path::PathBuf};

use caloscope_core::{Context, Progress, Result, invalid};
use caloscope_io::Target;
use serde::Serialize;

use super::{
    Plan,
    farm::{Farm, Queued},
    samples::SHARDS,
    tasks::{EVENTS, Slice, Task},
};
use crate::{
    reading::{Events, Source},
    simulate::{Method, Request, Simulated, check_target, write},
};

#[derive(Debug, Serialize)]
#[serde(untagged)]
pub enum Spread {
    Queued(Queued),
    Written(Simulated),
}

/// The parts are in a folder beside the target, until a call finds them all done and joins them.
pub fn simulate_on(farm: &Farm, request: &Request, target: &Target, progress: &dyn Progress) -> Result<Spread> {
    check_target(request, target)?;
    let (root, events) = (target.companion("jobs"), request.event_count()?);
    farm.check(&root)?;
    let (mut plan, (size, _)) = (Plan::default(), SHARDS[usize::from(request.method == Method::Fast)]);
    let mut parts = Vec::new();
    for first in (0..events).step_by(size as usize) {
        let task = Slice { request: request.clone(), events: first..events.min(first + size) };
        parts.push(plan.add(format!("Simulate from event {first}"), 0.0, Task::Slice(task))?.within(&root));
    }
    plan.write(&root)?;
    if let Some(queued) = farm.advance(&plan, &root, progress)? {
        return Ok(Spread::Queued(queued));
    }
    let open = |part: &PathBuf| Events::open(&Source::of([part.join(EVENTS)]), None);
    let origin = open(&parts[0])?.contents()[0].header.origin.clone();
    let origin = origin.ok_or_else(|| invalid!("{} is damaged. Delete it", parts[0].display()))?;
    let readers = parts.iter().map(open).collect::<Result<Vec<_>>>()?;
    let batches =
        readers.into_iter().flatten().map(|batch| Ok(batch?.into_iter().map(|shower| shower.event).collect()));
    progress.start("Writing", Some(events));
    let written = write(batches, &request.detector, origin, target, progress)?;
    // Only its own, since the folder may hold the parts of another request.
    parts.iter().chain([&root.join("farm")]).try_for_each(|part| fs::remove_dir_all(part).at(part.display()))?;
    let _ = fs::remove_dir(root);
    Ok(Spread::Written(written))
}

impl fmt::Display for Spread {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Queued(queued) => queued.fmt(f),
            Self::Written(written) => written.fmt(f),
        }
    }
}
