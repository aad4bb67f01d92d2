//! The events that a finder learns from: files with true photons, or freshly mixed events.

use std::sync::Arc;

use caloscope_core::{Detector, Geometry, Result, Split, StableHash, refuse};
use caloscope_sim::{Mixer, StatedReadout, TrainingEvent};
use caloscope_task::{
    Options,
    model::Provenance,
    train::{Splits, TrainingRecord, TrainingRun},
};

use crate::{EventWithPhotons, wall::flat_wall};

const USUAL_EVENTS: usize = 20_000;
const MAX_EVENTS: usize = 100_000_000;
/// There is one for every ten training events, up to this many.
const MAX_VALIDATION_EVENTS: usize = 20_000;

/// How events are mixed, where a training has a detector and no files.
#[derive(Clone, Copy, Debug, Default)]
pub struct Mixing {
    /// For each epoch.
    pub events: Option<usize>,
    /// Whether they reach beyond the detector's own: softer, harder, emptier, more crowded, noisier, and with dead crystals and times.
    pub vary: bool,
}

/// Gives the event with a number in an epoch.
type EventSupply = Box<dyn Fn(usize, usize) -> TrainingEvent + Sync>;

pub(super) struct TrainingEvents {
    pub detector: Detector,
    pub training: EventSupply,
    pub validation: EventSupply,
    pub record: TrainingRecord,
}

impl Mixing {
    pub(super) fn take_events(options: &mut Options) -> Result<Option<usize>> {
        let is_given = options.iter().any(|(name, _)| name == "events");
        options.take_count("events", USUAL_EVENTS, [1, MAX_EVENTS]).map(|events| is_given.then_some(events))
    }

    /// `check` refuses a detector before any event is read or mixed.
    pub(super) fn open(
        self,
        run: &TrainingRun,
        epochs: usize,
        check: impl Fn(&Geometry) -> Result<u64>,
    ) -> Result<TrainingEvents> {
        if let (Some(geometry), []) = (&run.source.detector, &run.source.files[..]) {
            check(geometry)?;
            return self.mix(run, epochs, flat_wall(geometry, "mixing")?);
        }
        self.refuse_for_files()?;
        let showers = run.source.showers(None)?;
        check(showers.geometry())?;
        let detector = flat_wall(showers.geometry(), "training")?.clone();
        let Splits { training, validation, record } = run.read(showers, |shower| match shower.event.photons {
            Some(photons) => Ok((shower.deposits, photons)),
            None => refuse!("it has no true photons. Give simulated events, or their photons as «truth=FILE»"),
        })?;
        let supply = |events: Vec<EventWithPhotons>| -> EventSupply {
            let readout = StatedReadout::of(&detector);
            Box::new(move |number, _| {
                let (deposits, photons) = events[number].clone();
                TrainingEvent { deposits, photons, readout: readout.clone() }
            })
        };
        let [training, validation] = [training, validation].map(supply);
        Ok(TrainingEvents { detector, training, validation, record })
    }

    pub(super) fn refuse_for_files(self) -> Result<()> {
        if self.events.is_some() {
            refuse!("«events» counts freshly mixed events, so it cannot go with files. Leave out one or the other");
        }
        if self.vary {
            refuse!(
                "«vary» makes a finder's mixed events differ, so it cannot go with files. Leave it out, or mix «events» instead"
            );
        }
        Ok(())
    }

    fn mix(self, run: &TrainingRun, epochs: usize, detector: &Detector) -> Result<TrainingEvents> {
        let events = self.events.unwrap_or(USUAL_EVENTS);
        let mixer = Mixer::open(detector, run.settings.seed, run.progress)?;
        let mixer =
            Arc::new(if self.vary { mixer.varied(events.saturating_mul(epochs), run.progress)? } else { mixer });
        let origin = mixer.origin();
        let identity = StableHash::new("mixed events", 1)
            .text("library", origin.library.as_deref().unwrap_or_default())
            .integer("seed", origin.seed.number)
            .integer("detector", detector.identity())
            .integer("events", events as u64)
            .integer("vary", self.vary.into());
        let provenance = Provenance {
            origins: vec![origin],
            training_events: events,
            validation_events: events.div_ceil(10).min(MAX_VALIDATION_EVENTS),
            ..Provenance::default()
        };
        let supply = |split| -> EventSupply {
            let mixer = Arc::clone(&mixer);
            Box::new(move |number, epoch| mixer.training_event(split, (epoch * events + number) as u64))
        };
        Ok(TrainingEvents {
            detector: detector.clone(),
            training: supply(Split::Train),
            validation: supply(Split::Validation),
            record: TrainingRecord { provenance, seen: Vec::new(), identity: identity.finish() },
        })
    }
}
