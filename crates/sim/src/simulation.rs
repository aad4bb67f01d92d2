//! A run, from its request to its events.

use std::{ops::Range, path::Path};

use caloscope_core::{Event, Origin, Progress, Result, SplitRatio, StableHash, invalid};
use rand::Rng;

use crate::{
    Mixer, Readout, Request, SimulationMethod,
    frozen::{FrozenShowers, ShowerPlacer},
    geant4::{DriverTask, Geant4, Record, Stack},
    journal::{Journal, with_checksum},
    names::LIBRARY_VERSION,
    plan::SimulationPlan,
    source::ParticleSource,
};

/// A run whose showers exist, on disk. Its events can be read at once.
pub struct Simulation<'a> {
    plan: SimulationPlan<'a>,
    events: Range<u64>,
    origin: Origin,
    showers: ShowerStore,
}

enum ShowerStore {
    Transported(Journal),
    Mixed(Box<Mixer>),
}

impl<'a> Simulation<'a> {
    /// Has Geant4 make the showers of these events of a request. Unless they are mixed, they go to the file `journal`, from
    /// which the same request resumes if this one does not reach [`Self::finish`].
    pub fn run(request: &'a Request, events: Range<u64>, journal: &Path, progress: &dyn Progress) -> Result<Self> {
        let plan = SimulationPlan::new(request)?;
        let (origin, showers) = if request.is_mixed() {
            let mixer = Mixer::of_source(plan.sources[0].clone(), request.seed, progress)?;
            (Origin { request: plan.to_string(), ..mixer.origin() }, ShowerStore::Mixed(Box::new(mixer)))
        } else {
            let (origin, journal) = transport(&plan, events.clone(), journal, progress)?;
            (origin, ShowerStore::Transported(journal))
        };
        Ok(Self { plan, events, origin, showers })
    }

    pub fn origin(&self) -> &Origin {
        &self.origin
    }

    pub fn events(&mut self) -> Result<Box<dyn Iterator<Item = Result<Event>> + '_>> {
        let plan = &self.plan;
        let seed = plan.request.seed;
        let indices = self.events.clone();
        Ok(match &mut self.showers {
            ShowerStore::Transported(journal) => {
                Box::new(indices.zip(journal.replay()?).map(|(index, record)| Ok(plan.event(index, &record?))))
            }
            ShowerStore::Mixed(mixer) => Box::new(indices.map(move |index| {
                let split = SplitRatio::default().assign(seed.stream("split", index).random());
                Ok(Event { number: index as i64, ..mixer.event_with_hits(split, index) })
            })),
        })
    }

    /// Deletes the journal. Call it once the events are safely stored.
    pub fn finish(self) {
        if let ShowerStore::Transported(journal) = self.showers {
            journal.discard();
        }
    }
}

/// Fills the journal with the events that it lacks, as the detector reads them.
fn transport(
    plan: &SimulationPlan,
    events: Range<u64>,
    path: &Path,
    progress: &dyn Progress,
) -> Result<(Origin, Journal)> {
    let Request { detector, seed, method, .. } = plan.request;
    let upstream = plan.sources.iter().map(ParticleSource::upstream).fold(0.0, f64::max);
    let mut stack = Stack { upstream, ..Stack::of(detector)? };
    let geant4 = Geant4::find()?;
    let mut journal = Journal::open(path, &journal_subject(plan, &events, &geant4), progress)?
        .ok_or_else(|| invalid!("another process is writing {}. Give «output» another name", path.display()))?;
    let missing = events.end.min(events.start + journal.shots())..events.end;
    if journal.shots() > 0 {
        progress.note(&format!("Resuming after the {} events in {}", journal.shots(), path.display()));
    }

    let frozen =
        (*method == SimulationMethod::Fast).then(|| FrozenShowers::open(detector, &geant4, progress)).transpose()?;
    if let Some(frozen) = &frozen {
        stack.task = DriverTask::HandOver { species: frozen.species(), heavy_fragments: false };
    }
    let mut placer = frozen.as_ref().map(|frozen| ShowerPlacer::new(frozen, detector));
    let readout = Readout::new(detector);
    let store = |index, record: Record| {
        let random = &mut plan.stream("readout", index);
        let deposits =
            placer.as_mut().map_or_else(|| record.pulses().collect(), |placer| placer.deposits(&record, random));
        journal.append(&Record { photons: record.photons, ..Record::of_pulses(&readout.apply(deposits, random)) })
    };
    let pool = geant4.start(&stack, missing.end - missing.start, progress)?;
    progress.start("Simulating", Some(events.end));
    let outcome = pool.transport(missing, |index| plan.shot(index), store, progress);
    if outcome.is_err() && journal.shots() > 0 {
        progress.note(&format!("{} events are kept in {}. The same command resumes", journal.shots(), path.display()));
    }
    outcome?;
    let library = frozen.map(|frozen| frozen.name);
    Ok((Origin { geant4: geant4.version, seed: *seed, library, request: plan.to_string() }, journal))
}

/// A line for the user, and a hash of all that decides the events.
fn journal_subject(plan: &SimulationPlan, events: &Range<u64>, geant4: &Geant4) -> String {
    let identity = StableHash::new("journal", 1)
        .integer("plan", plan.identity())
        .integer("first event", events.start)
        .integer("end", events.end)
        .text("Geant4", &geant4.physics())
        .integer("hadronic settings", geant4.hadronic_settings().unwrap_or_default())
        .integer("library version", LIBRARY_VERSION.into())
        .finish();
    let Request { seed, method, .. } = plan.request;
    let method = if *method == SimulationMethod::Fast { "fast" } else { "full" };
    with_checksum(&format!(
        "{plan}\n{method} simulation with Geant4 {}, seed {}\nidentity {identity:016x}",
        geant4.version, seed.number
    ))
}
