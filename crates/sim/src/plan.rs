//! What a run is asked for, and from that the particles of each event. An event follows from its index alone.

use std::fmt::{self, Display};

use caloscope_core::{Beam, Cell, Detector, Event, Particle, Result, Seed, Stream, refuse};
use rand::Rng;
use rand_distr::StandardNormal;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::{
    Spectrum,
    frozen::soft_limit,
    geant4::{Shot, Track},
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
    pub method: Method,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Method {
    /// Geant4 transports every particle.
    #[default]
    Full,
    /// Geant4's stored showers replace a beam's soft particles, or whole photons of pile-up.
    Fast,
}

impl Request {
    /// Of all particles and energies together. It is an error if they cannot be simulated.
    pub fn event_count(&self) -> Result<u64> {
        Plan::new(self).map(|plan| plan.events)
    }
}

/// A request that has been checked.
pub struct Plan<'a> {
    pub request: &'a Request,
    pub events: u64,
    source: Source,
    /// Names its random streams. Runs that differ in it share no shower, so one can test a model that the other trained.
    conditions: u64,
}

enum Source {
    /// These take turns, so that any stretch of a file is a fair sample.
    Beams(Vec<(Particle, Spectrum)>),
    Pileup(PhotonSource),
}

impl<'a> Plan<'a> {
    pub fn new(request: &'a Request) -> Result<Self> {
        let Request { detector, particles, energies, beam, method, .. } = request;
        let (source, turns) = if detector.pileup().is_none() {
            let beams = beams(request)?;
            let turns = beams.len() as u64;
            (Source::Beams(beams), turns)
        } else if particles.is_empty() && energies.is_empty() && *beam == detector.beam() {
            (Source::Pileup(PhotonSource::of(detector)?), 1)
        } else {
            refuse!(
                "{} has its own photons, from its [pileup]. Leave out --particle, --energy and --beam",
                detector.name()
            );
        };
        let events = request.events.saturating_mul(turns);
        if !(1..=MAX_EVENTS).contains(&events) {
            refuse!("--events {} makes {events} events, and a run has from 1 to {MAX_EVENTS}", request.events);
        }
        let conditions = xxh3_64(format!("{method:?} {beam} {:?}", detector.response()).as_bytes());
        Ok(Self { request, events, source, conditions })
    }

    /// An event's own random stream for one purpose.
    pub fn stream(&self, purpose: &str, index: u64) -> Stream {
        let (seed, conditions) = (self.request.seed, self.conditions);
        match &self.source {
            Source::Beams(beams) => {
                // Named after the beam, so that other beams in the run neither move nor share its events.
                let (Particle { pdg, .. }, spectrum) = beams[index as usize % beams.len()];
                seed.stream(&format!("{purpose} {conditions} {pdg} {spectrum}"), index / beams.len() as u64)
            }
            Source::Pileup(_) => seed.stream(&format!("{purpose} {conditions}"), index),
        }
    }

    pub fn shot(&self, index: u64) -> Shot {
        let Request { detector, beam, method, .. } = self.request;
        let random = &mut self.stream("shot", index);
        match &self.source {
            Source::Beams(beams) => {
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
                if *method == Method::Fast { shot.soft_below(soft_limit(energy)) } else { shot }
            }
            Source::Pileup(source) => {
                Shot::new((0..source.count(random)).map(|_| source.photon(detector, random)).collect(), random)
            }
        }
    }

    /// Joins the cells that a shot lit to its truth.
    pub fn event(&self, index: u64, cells: &[Cell]) -> Event {
        let event = Event { number: index as i64, hits: self.request.detector.hits(cells), ..Event::default() };
        match &self.source {
            Source::Beams(beams) => {
                let (Particle { pdg, .. }, spectrum) = beams[index as usize % beams.len()];
                Event { pdg: Some(pdg), beam_energy: Some(spectrum.draw(&mut self.stream("shot", index))), ..event }
            }
            Source::Pileup(_) => {
                Event { photons: Some(self.shot(index).primaries.iter().map(Track::photon).collect()), ..event }
            }
        }
    }
}

impl Display for Plan<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Request { detector, particles, energies, beam, events, .. } = self.request;
        match self.source {
            Source::Beams(_) => {
                write!(f, "{events} events each of {} at {}", list(particles), list(energies))?;
                if *beam == detector.beam() { Ok(()) } else { write!(f, " ({beam})") }
            }
            Source::Pileup(source) => write!(f, "{events} events of {source}"),
        }
    }
}

fn beams(Request { detector, particles, energies, beam, .. }: &Request) -> Result<Vec<(Particle, Spectrum)>> {
    let name = detector.name();
    if particles.is_empty() || energies.is_empty() {
        refuse!("{name} needs a beam. Give --particle and --energy, such as --particle e-,pi- --energy 5GeV");
    }
    if let Some(twice) = repeated(particles).or_else(|| repeated(energies)) {
        refuse!("{twice} is given twice, which would make the same events twice. Give it once");
    }
    if let Some((_, fault)) = beam.fault(detector.grid().half_size()) {
        refuse!("--beam does not suit {name}: {fault}");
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

    fn shots(particles: &str, energies: &str, seed: Seed) -> Vec<Shot> {
        let request = Request {
            detector: Detector::open("ahcal").unwrap(),
            particles: particles.split(',').map(|name| name.parse().unwrap()).collect(),
            energies: energies.split(',').map(|name| name.parse().unwrap()).collect(),
            beam: Detector::open("ahcal").unwrap().beam(),
            events: 10,
            seed,
            method: Method::Full,
        };
        let plan = Plan::new(&request).unwrap();
        (0..plan.events).map(|index| plan.shot(index)).collect()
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
