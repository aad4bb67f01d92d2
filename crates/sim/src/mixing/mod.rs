//! Fast simulation of crystals: events summed from a library of Geant4's single photons.

mod conditions;
mod fixed;
mod library;
mod movable;
mod symmetry;

use caloscope_core::{Deposits, Detector, Event, Origin, Photon, Progress, Pulse, Result, Seed, Split, refuse};
use conditions::EventConditions;
use library::PhotonLibrary;
use rand::Rng;

use crate::{Readout, names, response::hits, source::ParticleSource, sums::CellSums};

/// Makes any number of events for a detector with pile-up.
pub struct Mixer {
    source: ParticleSource,
    /// Is in the name of each of its random streams.
    stream_name: String,
    library: PhotonLibrary,
    /// The more energetic photons that varied events have too.
    harder: Option<PhotonLibrary>,
    readout: Readout,
    seed: Seed,
}

struct MixedEvent {
    pulses: Vec<Pulse>,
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
        Ok(Self { stream_name: names::mixed_source(&source), source, library, harder: None, readout, seed })
    }

    /// For training: some events have fewer, more or harder photons than the detector's own, noise, and dead crystals.
    /// It takes a second library.
    pub fn varied(self, progress: &dyn Progress) -> Result<Self> {
        // A seed of its own, so that no detector's events share its showers.
        let harder = PhotonLibrary::open(&self.source.harder(), Seed { number: 1, ..self.seed }, progress)?;
        Ok(Self { harder: Some(harder), ..self })
    }

    pub fn origin(&self) -> Origin {
        Origin {
            geant4: self.library.geant4.clone(),
            seed: self.seed,
            library: Some(self.library.name.clone()),
            request: format!("events of {}{}", self.source, if self.harder.is_some() { ", varied" } else { "" }),
        }
    }

    /// An event as a model sees it, and its true photons. No shower is in the events of two splits.
    pub fn deposits(&self, split: Split, index: u64) -> (Deposits, Vec<Photon>) {
        let MixedEvent { pulses, photons, .. } = self.mix(split, index);
        let detector = &self.source.detector;
        let deposits = match detector.timing() {
            Some(_) => Deposits::of_pulses(detector.read_out_pulses(pulses)),
            None => Deposits::Cells(Pulse::cells(&pulses).into()),
        };
        (deposits, photons)
    }

    /// The same event as a file holds it.
    pub(crate) fn event_with_hits(&self, split: Split, index: u64) -> Event {
        let MixedEvent { pulses, energies, photons } = self.mix(split, index);
        Event { hits: hits(&self.source.detector, pulses), split: Some(split), ..self.source.truth(&energies, photons) }
    }

    fn mix(&self, split: Split, index: u64) -> MixedEvent {
        let source = &self.source;
        let random = &mut self.seed.stream(&format!("mixed {split}{}", self.stream_name), index);
        let conditions = match self.harder {
            Some(_) => EventConditions::varied(source, random),
            None => EventConditions::plain(source, random),
        };
        let mut sums = CellSums::new(&source.detector);
        let mut energies = Vec::new();
        let mut photons = Vec::new();
        for _ in 0..conditions.photons {
            let library = self.harder.as_ref().filter(|_| random.random_bool(conditions.hard_share));
            let particle = library.unwrap_or(&self.library).add_one(split, &mut sums, source.arrival(random), random);
            energies.push(particle.energy);
            photons.extend(particle.photons);
        }
        let pulses = self.readout.apply(sums.take(), random);
        MixedEvent { pulses: conditions.add_noise_and_dead_cells(pulses, &source.detector, random), energies, photons }
    }
}
