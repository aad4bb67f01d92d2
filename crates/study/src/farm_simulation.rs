//! One simulation, in parts on a farm. Its events are those of a local run.

use std::{fmt, fs, path::PathBuf};

use caloscope_core::{Context, Progress, Result, invalid};
use caloscope_dataset::{EventBatches, Source};
use caloscope_io::Target;
use caloscope_sim::{Request, Simulated, check_target, write_events};
use caloscope_workflow::{Farm, Plan, Queued};
use serde::Serialize;

use super::{
    geant4::Geant4Setup,
    jobs::{
        files::EVENTS,
        simulate::{Simulate, shard_size},
    },
};

#[derive(Debug, Serialize)]
#[serde(untagged)]
pub enum FarmSimulation {
    Queued(Queued),
    Written(Simulated),
}

/// The parts are in a folder beside the target, until a call finds them all done and joins them.
pub fn simulate_on(farm: &Farm, request: &Request, target: &Target, progress: &dyn Progress) -> Result<FarmSimulation> {
    check_target(request, target)?;
    let root = target.companion("jobs");
    let count = request.event_count()?;
    farm.check_root(&root)?;
    let geant4 = Some(Geant4Setup::find()?);
    let size = shard_size(request.method);
    let mut plan = Plan::default();
    let mut parts = Vec::new();
    for first in (0..count).step_by(size as usize) {
        let job = Simulate { request: request.clone(), events: first..count.min(first + size), geant4: geant4.clone() };
        parts.push(plan.add(format!("Simulate from event {first}"), job.cost(), &job)?.folder(&root));
    }
    plan.write(&root)?;
    if let Some(queued) = farm.advance(&plan, &root, progress)? {
        return Ok(FarmSimulation::Queued(queued));
    }
    progress.start("Writing", Some(count));
    let written = join(&parts, request, target, progress)?;
    // The folder may hold the parts of another request too, and those stay.
    parts.iter().try_for_each(|part| fs::remove_dir_all(part).at(part.display()))?;
    Farm::remove_logs(&root)?;
    let _ = fs::remove_dir(root);
    Ok(FarmSimulation::Written(written))
}

fn join(parts: &[PathBuf], request: &Request, target: &Target, progress: &dyn Progress) -> Result<Simulated> {
    let open = |part: &PathBuf| EventBatches::open(&Source::of([part.join(EVENTS)]), None);
    let origin = open(&parts[0])?.contents()[0].header.origin.clone();
    let origin = origin.ok_or_else(|| invalid!("{} is damaged. Delete it", parts[0].display()))?;
    let readers = parts.iter().map(open).collect::<Result<Vec<_>>>()?;
    let batches =
        readers.into_iter().flatten().map(|batch| Ok(batch?.into_iter().map(|shower| shower.event).collect()));
    write_events(batches, &request.detector, origin, target, progress)
}

impl fmt::Display for FarmSimulation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Queued(queued) => queued.fmt(f),
            Self::Written(written) => written.fmt(f),
        }
    }
}
