//! Fast simulation of crystals: events summed from a library of Geant4's single photons.

mod conditions;
mod fixed;
mod library;
mod movable;
mod variety;

use caloscope_core::{Deposits, Detector, Event, Origin, Photon, Progress, Pulse, Result, Seed, Split, refuse};
use conditions::EventConditions;
pub use conditions::StatedReadout;
use library::{Arrival, PhotonLibrary};
use rand::Rng;
use variety::Variety;

use crate::{Readout, names, response::hits, source::ParticleSource, sums::CellSums};

/// Makes any number of events for a detector with pile-up.
pub struct Mixer {
    source: ParticleSource,
    /// Is in the name of each of its random streams.
    stream_name: String,
    library: PhotonLibrary,
    /// The further showers that varied events have.
    variety: Option<Variety>,
    readout: Readout,
    seed: Seed,
}

/// An event as a finder learns from it.
#[derive(Clone)]
pub struct TrainingEvent {
    pub deposits: Deposits,
    pub photons: Vec<Photon>,
    pub readout: StatedReadout,
}

struct MixedEvent {
    pulses: Vec<Pulse>,
    readout: StatedReadout,
    /// Those of its particles.
    energies: Vec<f32>,
    photons: Vec<Photon>,
}

impl Mixer {
    /// Builds the detector's library, unless it is in the cache. Reserved seeds share one, and all others another.
    pub fn open(detector: &Detector, seed: Seed, progress: &dyn Progress) -> Result<Self> {
        if detector.pileup().is_none() {
            refuse!("{} has no [pileup], so it has no photons to mix", detector.name());
        }
        Self::of_source(ParticleSource::of_pileup(detector)?, seed, progress)
    }

    pub(crate) fn of_source(source: ParticleSource, seed: Seed, progress: &dyn Progress) -> Result<Self> {
        let library = PhotonLibrary::open(&source, Seed { number: 0, ..seed }, progress)?;
        let readout = Readout::new(&source.detector);
        Ok(Self { stream_name: names::mixed_source(&source), source, library, variety: None, readout, seed })
    }

    /// For a training of so many events in all. They have fewer, more, softer or harder photons than the detector's own, noise,
    /// dead crystals and times. It takes further libraries, and more of them for a long training.
    pub fn varied(self, events: usize, progress: &dyn Progress) -> Result<Self> {
        Ok(Self { variety: Some(Variety::open(&self.source, self.seed, events, progress)?), ..self })
    }

    pub fn origin(&self) -> Origin {
        Origin {
            geant4: self.library.geant4.clone(),
            seed: self.seed,
            library: Some(self.library.name.clone()),
            request: format!("events of {}{}", self.source, if self.variety.is_some() { ", varied" } else { "" }),
        }
    }

    /// An event as a model sees it, and its true photons. No shower is in the events of two splits.
    pub fn deposits(&self, split: Split, index: u64) -> (Deposits, Vec<Photon>) {
        let TrainingEvent { deposits, photons, .. } = self.training_event(split, index);
        (deposits, photons)
    }

    /// The same, with the dead cells, threshold and timing that a varied event has for itself.
    pub fn training_event(&self, split: Split, index: u64) -> TrainingEvent {
        let MixedEvent { pulses, photons, readout, .. } = self.mix(split, index);
        let deposits = match readout.timing {
            Some(timing) => Deposits::of_pulses(timing.merge_into_pulses(pulses)),
            None => Deposits::Cells(Pulse::cells(&pulses).into()),
        };
        TrainingEvent { deposits, photons, readout }
    }

    /// The same event as a file holds it.
    pub(crate) fn event_with_hits(&self, split: Split, index: u64) -> Event {
        let MixedEvent { pulses, energies, photons, .. } = self.mix(split, index);
        Event { hits: hits(&self.source.detector, pulses), split: Some(split), ..self.source.truth(&energies, photons) }
    }

    fn mix(&self, split: Split, index: u64) -> MixedEvent {
        let source = &self.source;
        let random = &mut self.seed.stream(&format!("mixed {split}{}", self.stream_name), index);
        let conditions = match self.variety {
            Some(_) => EventConditions::varied(source, random),
            None => EventConditions::plain(source, random),
        };
        let mut sums = CellSums::new(&source.detector);
        let mut energies = Vec::new();
        let mut photons: Vec<Photon> = Vec::new();
        // The deposits of a detector that has no times of its own, at their photon's.
        let mut delayed = Vec::new();
        for _ in 0..conditions.photons {
            let varied = self.variety.as_ref().and_then(|variety| variety.pick(conditions.broad_share, random));
            let is_paired = conditions.pair_share > 0.0 && random.random_bool(conditions.pair_share);
            let beside = photons.last().copied().filter(|_| is_paired);
            let arrival = Arrival { delay: source.arrival(random), beside };
            let mut particle = varied.unwrap_or(&self.library).add_one(split, &mut sums, arrival, random);
            if let Some(timing) = conditions.added_timing {
                let time =
                    beside.and_then(|other| other.time).unwrap_or(timing.bunch.0 as f32 * random.random::<f32>());
                delayed.extend(sums.take().into_iter().map(|pulse| Pulse { time, ..pulse }));
                particle.photons.iter_mut().for_each(|photon| photon.time = Some(time));
            }
            energies.push(particle.energy);
            photons.extend(particle.photons);
        }
        let deposits = conditions.added_timing.map_or_else(|| sums.take(), |timing| timing.merge_into_pulses(delayed));
        let (pulses, readout) = conditions.read(self.readout.apply(deposits, random), &source.detector, random);
        MixedEvent { pulses, readout, energies, photons }
    }
}
