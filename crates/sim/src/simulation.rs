//! A run, from its request to its events.

use std::path::Path;

use caloscope_core::{Event, Origin, Progress, Result, SplitRatio, invalid};
use rand::Rng;

use crate::{
    Method, Mixer, Request,
    geant4::{Geant4, Stack},
    journal::Journal,
    plan::Plan,
};

/// A run whose showers exist, on disk. Its events can be read at once.
pub struct Simulation<'a> {
    plan: Plan<'a>,
    origin: Origin,
    showers: Showers,
}

enum Showers {
    Full(Journal),
    Fast(Box<Mixer>),
}

impl<'a> Simulation<'a> {
    /// Has Geant4 make the showers. Those of a full simulation go to the file `journal`, from which the same request
    /// resumes if this one does not reach [`Self::finish`].
    pub fn run(request: &'a Request, journal: &Path, progress: &dyn Progress) -> Result<Self> {
        let plan = Plan::new(request)?;
        let (origin, showers) = match request.method {
            Method::Full => {
                let geant4 = Geant4::find()?;
                let journal = transport(&plan, &geant4, journal, progress)?;
                let origin =
                    Origin { geant4: geant4.version, seed: request.seed, library: None, request: plan.to_string() };
                (origin, Showers::Full(journal))
            }
            Method::Fast => {
                let mixer = Mixer::open(&request.detector, request.seed, progress)?;
                (Origin { request: plan.to_string(), ..mixer.origin() }, Showers::Fast(Box::new(mixer)))
            }
        };
        Ok(Self { plan, origin, showers })
    }

    pub fn origin(&self) -> &Origin {
        &self.origin
    }

    pub fn event_count(&self) -> u64 {
        self.plan.events
    }

    pub fn events(&mut self) -> Result<Box<dyn Iterator<Item = Result<Event>> + '_>> {
        let plan = &self.plan;
        let Request { detector, seed, .. } = plan.request;
        let indices = 0..plan.events;
        Ok(match &mut self.showers {
            Showers::Full(journal) => Box::new(indices.zip(journal.replay()?).map(|(index, deposits)| {
                let cells = detector.read_out(deposits?.iter().map(|deposit| deposit.cell).collect());
                Ok(plan.event(index, &cells))
            })),
            Showers::Fast(mixer) => Box::new(indices.map(|index| {
                let split = SplitRatio::default().assign(seed.stream("split", index).random());
                let (cells, photons) = mixer.event(split, index);
                let (number, hits) = (index as i64, detector.hits(&cells));
                Ok(Event { number, hits, split: Some(split), photons: Some(photons), ..Event::default() })
            })),
        })
    }

    /// Deletes the journal. Call it once the events are safely stored.
    pub fn finish(self) {
        if let Showers::Full(journal) = self.showers {
            journal.discard();
        }
    }
}

/// Fills the journal with the shots that it lacks.
fn transport(plan: &Plan, geant4: &Geant4, path: &Path, progress: &dyn Progress) -> Result<Journal> {
    let Request { detector, seed, .. } = plan.request;
    let stack = Stack::of(detector)?;
    let subject = format!("{plan}\n{seed:?}\nGeant4 {}\n{}", geant4.version, String::from(detector.clone()));
    let mut journal = Journal::open(path, &subject)?
        .ok_or_else(|| invalid!("another process is writing {}. Give -o another name", path.display()))?;
    let missing = journal.shots().min(plan.events)..plan.events;
    if missing.start > 0 {
        progress.note(&format!("Resuming after the {} events in {}", missing.start, path.display()));
    }
    let pool = geant4.start(stack, missing.end - missing.start, progress)?;
    progress.start("Simulating", Some(plan.events));
    let outcome = pool.transport(missing, |index| plan.shot(index), |deposits| journal.append(deposits), progress);
    if outcome.is_err() && journal.shots() > 0 {
        progress.note(&format!("{} events are kept in {}. The same command resumes", journal.shots(), path.display()));
    }
    outcome.map(|()| journal)
}
