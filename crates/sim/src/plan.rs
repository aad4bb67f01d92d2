//! What a run is asked for, and from that the particles of each event. An event follows from its index alone.

use std::fmt::{self, Display};

use caloscope_core::{Beam, Cell, Detector, Event, Particle, Result, Seed, StableHash, Stream, refuse};
use rand::Rng;
use rand_distr::StandardNormal;
use serde::{Deserialize, Serialize};

use crate::{
    Spectrum,
    frozen::soft_limit,
    geant4::{Shot, Track},
    names,
    pileup::PhotonSource,
};

const MAX_EVENTS: u64 = 1_000_000_000;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Request {
    pub detector: Detector,
    /// Empty for a detector with pile-up, which brings its own photons.
    pub particles: Vec<Particle>,
    /// Empty likewise.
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
}

/// A request that has been checked.
pub struct SimulationPlan<'a> {
    pub request: &'a Request,
    pub events: u64,
    source: PrimarySource,
    /// Is in the name of each of its random streams.
    conditions: u64,
}

enum PrimarySource {
    /// These take turns, so that any stretch of a file is a fair sample.
    Beams(Vec<(Particle, Spectrum)>),
    Pileup(PhotonSource),
}

impl<'a> SimulationPlan<'a> {
    pub fn new(request: &'a Request) -> Result<Self> {
        let Request { detector, particles, energies, beam, method, .. } = request;
        let (source, beam_count) = if detector.pileup().is_none() {
            let beams = beams(request)?;
            let count = beams.len() as u64;
            (PrimarySource::Beams(beams), count)
        } else if particles.is_empty() && energies.is_empty() && *beam == detector.beam() {
            (PrimarySource::Pileup(PhotonSource::of(detector)?), 1)
        } else {
            refuse!(
                "{} has its own photons, from its [pileup]. Leave out «particle», «energy» and «beam»",
                detector.name()
            );
        };
        let events = request.events.saturating_mul(beam_count);
        if !(1..=MAX_EVENTS).contains(&events) {
            refuse!("«events» {} makes {events} events, and a run has from 1 to {MAX_EVENTS}", request.events);
        }
        let conditions = names::run_conditions(*method, *beam, detector);
        Ok(Self { request, events, source, conditions })
    }

    /// Equal for plans that give the same events, however their detectors' files are written.
    pub fn identity(&self) -> u64 {
        let Request { detector, particles, energies, beam, events, seed, method } = self.request;
        let hash = StableHash::new("simulation", 1)
            .integer("detector", detector.identity())
            .integer("beam", beam.identity())
            .integer("events", *events)
            .integer("seed", seed.number)
            .integer("reserved", seed.reserved.into())
            .integer("fast", (*method == SimulationMethod::Fast).into());
        let hash = particles.iter().fold(hash, |hash, particle| hash.number("pdg", particle.pdg.into()));
        let limits = energies.iter().map(|spectrum| spectrum.limits());
        limits.fold(hash, |hash, [low, high]| hash.number("low", low).number("high", high)).finish()
    }

    /// An event's own random stream for one purpose.
    pub fn stream(&self, purpose: &str, index: u64) -> Stream {
        let seed = self.request.seed;
        let conditions = self.conditions;
        match &self.source {
            PrimarySource::Beams(beams) => {
                // Named after the beam, so that other beams in the run neither move nor share its events.
                let (Particle { pdg, .. }, spectrum) = beams[index as usize % beams.len()];
                let beam = names::beam_particle(pdg, spectrum.limits());
                seed.stream(&format!("{purpose} {conditions} {beam}"), index / beams.len() as u64)
            }
            PrimarySource::Pileup(_) => seed.stream(&format!("{purpose} {conditions}"), index),
        }
    }

    pub fn shot(&self, index: u64) -> Shot {
        let Request { detector, beam, method, .. } = self.request;
        let random = &mut self.stream("shot", index);
        match &self.source {
            PrimarySource::Beams(beams) => {
                let (Particle { pdg, .. }, spectrum) = beams[index as usize % beams.len()];
                let energy = spectrum.draw(random);
                let [x, y] = [beam.x, beam.y].map(|centre| {
                    let even = beam.half_width.0 * random.random_range(-1.0..1.0);
                    centre.0 + even + beam.sigma.0 * random.sample::<f64, _>(StandardNormal)
                });
                // A Gaussian's tail misses the face, and leaves an empty event.
                let hits_face = [x, y].iter().zip(detector.grid().half_size()).all(|(at, half)| at.abs() <= half);
                let position = [x as f32, y as f32, Track::entrance(detector)];
                let track = Track { pdg, energy, position, direction: beam.direction().map(|part| part as f32) };
                let shot = Shot::new(hits_face.then_some(track).into_iter().collect(), random);
                if *method == SimulationMethod::Fast { shot.soft_below(soft_limit(energy)) } else { shot }
            }
            PrimarySource::Pileup(source) => {
                Shot::new((0..source.count(random)).map(|_| source.photon(detector, random)).collect(), random)
            }
        }
    }

    /// Joins the cells that a shot lit to its truth.
    pub fn event(&self, index: u64, cells: &[Cell]) -> Event {
        let event = Event { number: index as i64, hits: self.request.detector.hits(cells), ..Event::default() };
        match &self.source {
            PrimarySource::Beams(beams) => {
                let (Particle { pdg, .. }, spectrum) = beams[index as usize % beams.len()];
                Event { pdg: Some(pdg), beam_energy: Some(spectrum.draw(&mut self.stream("shot", index))), ..event }
            }
            PrimarySource::Pileup(_) => {
                Event { photons: Some(self.shot(index).primaries.iter().map(Track::photon).collect()), ..event }
            }
        }
    }
}

impl Display for SimulationPlan<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Request { detector, particles, energies, beam, events, .. } = self.request;
        match self.source {
            PrimarySource::Beams(_) => {
                write!(f, "{events} events each of {} at {}", list(particles), list(energies))?;
                if *beam == detector.beam() { Ok(()) } else { write!(f, " ({beam})") }
            }
            PrimarySource::Pileup(source) => write!(f, "{events} events of {source}"),
        }
    }
}

fn beams(Request { detector, particles, energies, beam, .. }: &Request) -> Result<Vec<(Particle, Spectrum)>> {
    let name = detector.name();
    if particles.is_empty() || energies.is_empty() {
        refuse!("{name} needs a beam. Give «particle» and «energy», such as «particle=e-,pi-» «energy=5GeV»");
    }
    if let Some(twice) = repeated(particles).or_else(|| repeated(energies)) {
        refuse!("{twice} is given twice, which would make the same events twice. Give it once");
    }
    if let Some((_, fault)) = beam.fault(detector.grid().half_size()) {
        refuse!("«beam» does not suit {name}: {fault}");
    }
    Ok(energies.iter().flat_map(|&energy| particles.iter().map(move |&particle| (particle, energy))).collect())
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
            "2832556620 2396656824 3710738195 4101822075 0 1\n-211 4407.6885 -6.8176594 25.656887 -2.001 0 0 1\n";
        assert_eq!(plan.shot(7).to_string(), shot);
        assert_eq!(plan.identity(), 11475013021036785871);
    }

    #[test]
    fn a_beam_has_its_own_events_whatever_else_is_in_the_run() {
        let all = shots("e-,pi-", "5GeV,2GeV..9GeV", 1.into());
        let last: Vec<_> = all.iter().skip(3).step_by(4).cloned().collect();
        assert_eq!(last, shots("pion", "2000MeV..9GeV", 1.into()));

        let reserved = shots("e-,pi-", "5GeV,2GeV..9GeV", Seed { number: 1, reserved: true });
        let places: Vec<_> = all.iter().chain(&reserved).map(|shot| shot.primaries[0].position[0]).collect();
        assert_eq!(repeated(&places), None);
    }
}
