//! What a run is asked for, and from that the particles of each event. An event follows from its index alone.

use std::fmt::{self, Display};

use caloscope_core::{Beam, Detector, Event, Particle, Result, Seed, Spectrum, StableHash, Stream, refuse};
use serde::{Deserialize, Serialize};

use crate::{
    frozen::soft_limits,
    geant4::{Record, Shot, Stack},
    names,
    response::hits,
    source::ParticleSource,
};

const MAX_EVENTS: u64 = 1_000_000_000;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Request {
    pub detector: Detector,
    /// A detector with pile-up needs none, since it brings its own.
    pub particles: Vec<Particle>,
    /// Likewise.
    pub energies: Vec<Spectrum>,
    /// The detector's own, unless the run moves it.
    pub beam: Beam,
    /// For each particle at each energy.
    pub events: u64,
    pub seed: Seed,
    pub method: SimulationMethod,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum SimulationMethod {
    /// Geant4 transports every particle.
    #[default]
    Full,
    /// Geant4's stored showers replace a beam's soft particles, or whole photons of pile-up.
    Fast,
}

impl Request {
    /// Of all particles and energies together. It is an error if they cannot be simulated.
    pub fn event_count(&self) -> Result<u64> {
        SimulationPlan::new(self).map(|plan| plan.events)
    }

    /// Whether its events list the photons that reach the face. It is an error if they cannot be simulated.
    pub fn gives_true_photons(&self) -> Result<bool> {
        SimulationPlan::new(self).map(|plan| plan.sources.iter().all(ParticleSource::gives_true_photons))
    }

    /// The kinetic energy of an event's particles together, in MeV and in the mean. It is an error likewise.
    pub fn mean_energy(&self) -> Result<f64> {
        let sources = SimulationPlan::new(self)?.sources;
        let energies = sources.iter().map(|source| source.multiplicity.mean() * source.energies.mean());
        Ok(energies.sum::<f64>() / sources.len() as f64)
    }

    /// Whether its events are summed from a library of whole particles.
    pub(crate) fn is_mixed(&self) -> bool {
        self.method == SimulationMethod::Fast && self.detector.pileup().is_some()
    }
}

/// A request that has been checked.
pub struct SimulationPlan<'a> {
    pub request: &'a Request,
    pub events: u64,
    /// Each particle at each energy. They take turns, so that any stretch of a file is a fair sample.
    pub sources: Vec<ParticleSource>,
    /// For each source, what is in the name of all its random streams.
    stream_names: Vec<String>,
}

impl<'a> SimulationPlan<'a> {
    pub fn new(request: &'a Request) -> Result<Self> {
        let Request { detector, particles, energies, beam, method, .. } = request;
        Stack::of(detector)?;
        if let Some(twice) = repeated(particles).or_else(|| repeated(energies)) {
            refuse!("{twice} is given twice, which would make the same events twice. Give it once");
        }
        if request.is_mixed() && !beam.whole_face {
            let name = detector.name();
            refuse!(
                "in {name}, «fast» mixes particles from all over the face. Leave it out for a «beam» that is aimed"
            );
        }
        // A file names one library, by which models know the showers that they were trained on.
        if request.is_mixed() && particles.len().max(energies.len()) > 1 {
            refuse!(
                "in {}, «fast» mixes one «particle» of one «energy» or spectrum. Make a file of each",
                detector.name()
            );
        }
        let conditions = names::run_conditions(*method, *beam, detector);
        let mut sources = Vec::new();
        let mut stream_names = Vec::new();
        for energy in each_or_none(energies) {
            for particle in each_or_none(particles) {
                sources.push(ParticleSource::new(detector, *beam, particle, energy)?);
                // Named after the source, so that others in the run neither move nor share its events.
                stream_names.push(format!("{conditions}{}", names::beam_particle(particle, energy)));
            }
        }
        let events = request.events.saturating_mul(sources.len() as u64);
        if !(1..=MAX_EVENTS).contains(&events) {
            refuse!("«events» {} makes {events} events, and a run has from 1 to {MAX_EVENTS}", request.events);
        }
        Ok(Self { request, events, sources, stream_names })
    }

    /// Equal for plans that give the same events, however their detectors' files are written.
    pub fn identity(&self) -> u64 {
        let Request { detector, particles, energies, beam, events, seed, method } = self.request;
        let hash = StableHash::new("simulation", 1)
            .integer("detector", detector.identity())
            .integer("beam", detector.beam_identity(*beam))
            .integer("events", *events)
            .integer("seed", seed.number)
            .integer("reserved", seed.reserved.into())
            .integer("fast", (*method == SimulationMethod::Fast).into());
        let hash = particles.iter().fold(hash, |hash, particle| hash.number("pdg", particle.pdg.into()));
        energies.iter().fold(hash, |hash, spectrum| spectrum.add_to_hash(hash)).finish()
    }

    /// The number of an event's source, and the event's number among that source's.
    fn turn(&self, index: u64) -> (usize, u64) {
        let count = self.sources.len() as u64;
        ((index % count) as usize, index / count)
    }

    /// An event's own random stream for one purpose.
    pub fn stream(&self, purpose: &str, index: u64) -> Stream {
        let (source, number) = self.turn(index);
        self.request.seed.stream(&format!("{purpose} {}", self.stream_names[source]), number)
    }

    pub fn shot(&self, index: u64) -> Shot {
        let (shot, primaries) = self.sources[self.turn(index).0].shot(&mut self.stream("shot", index));
        if self.request.method == SimulationMethod::Full {
            return shot;
        }
        let energy: f32 = primaries.iter().map(|primary| primary.track.energy).sum();
        shot.soft_below(soft_limits(energy / primaries.len().max(1) as f32))
    }

    /// Joins what the detector read of a shot to its truth.
    pub fn event(&self, index: u64, record: &Record) -> Event {
        let source = &self.sources[self.turn(index).0];
        let (_, primaries) = source.shot(&mut self.stream("shot", index));
        let energies: Vec<f32> = primaries.iter().map(|primary| primary.track.energy).collect();
        let truth = source.truth(&energies, source.photons(&primaries, &record.photons));
        Event { number: index as i64, hits: hits(&source.detector, record.pulses()), ..truth }
    }
}

impl Display for SimulationPlan<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Request { detector, particles, energies, beam, events, .. } = self.request;
        match &self.sources[..] {
            _ if !particles.is_empty() && !energies.is_empty() => {
                write!(f, "{events} events each of {} at {}", list(particles), list(energies))?;
            }
            [source] => write!(f, "{events} events of {source}")?,
            sources => write!(f, "{events} events each of {}", list(sources))?,
        }
        if *beam == detector.beam() { Ok(()) } else { write!(f, " ({beam})") }
    }
}

fn each_or_none<T: Copy>(items: &[T]) -> impl Iterator<Item = Option<T>> {
    items.iter().copied().map(Some).chain(items.is_empty().then_some(None))
}

fn repeated(items: &[impl Display + PartialEq]) -> Option<String> {
    items.iter().enumerate().find(|&(at, item)| items[..at].contains(item)).map(|(_, item)| item.to_string())
}

fn list(items: &[impl Display]) -> String {
    items.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn request(particles: &str, energies: &str, seed: Seed) -> Request {
        Request {
            detector: Detector::open("ahcal").unwrap(),
            particles: particles.split(',').map(|name| name.parse().unwrap()).collect(),
            energies: energies.split(',').map(|name| name.parse().unwrap()).collect(),
            beam: Detector::open("ahcal").unwrap().beam(),
            events: 10,
            seed,
            method: SimulationMethod::Full,
        }
    }

    fn shots(particles: &str, energies: &str, seed: Seed) -> Vec<Shot> {
        let request = request(particles, energies, seed);
        let plan = SimulationPlan::new(&request).unwrap();
        (0..plan.events).map(|index| plan.shot(index)).collect()
    }

    #[test]
    fn a_request_keeps_its_shots_and_its_identity() {
        let request = request("e-,pi-", "5GeV,2GeV..9GeV", 1.into());
        let plan = SimulationPlan::new(&request).unwrap();
        let shot =
            "2832556620 2396656824 3710738195 4101822075 0 0 1\n-211 4407.6885 -6.8176594 25.656887 -2.001 0 0 1 0 0\n";
        assert_eq!(plan.shot(7).to_string(), shot);
        assert_eq!(plan.identity(), 11475013021036785871);
    }

    #[test]
    fn a_beam_has_its_own_events_whatever_else_is_in_the_run() {
        let all = shots("e-,pi-", "5GeV,2GeV..9GeV", 1.into());
        let last: Vec<_> = all.iter().skip(3).step_by(4).cloned().collect();
        assert_eq!(last, shots("pion", "2000MeV..9GeV", 1.into()));

        let reserved = shots("e-,pi-", "5GeV,2GeV..9GeV", Seed { number: 1, reserved: true });
        let places: Vec<_> = all.iter().chain(&reserved).map(|shot| shot.primaries[0].track.position[0]).collect();
        assert_eq!(repeated(&places), None);
    }
}
