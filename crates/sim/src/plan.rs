//! What a run is asked for, and from that the particles of each event. An event follows from its index alone.

use std::fmt::{self, Display};

use caloscope_core::{Cell, Detector, Event, Particle, Photon, Result, Seed, refuse};
use rand::Rng;

use crate::{
    Spectrum,
    geant4::{Primary, Shot},
    pileup::PhotonSource,
};

const MAX_EVENTS: u64 = 1_000_000_000;

#[derive(Clone, Debug)]
pub struct Request {
    pub detector: Detector,
    /// Empty for a detector with pile-up, which brings its own photons.
    pub particles: Vec<Particle>,
    /// Empty likewise.
    pub energies: Vec<Spectrum>,
    /// For each particle at each energy.
    pub events: u64,
    pub seed: Seed,
    pub method: Method,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Method {
    /// Geant4 transports every particle.
    #[default]
    Full,
    /// Events are mixed from Geant4's stored showers.
    Fast,
}

/// A request that has been checked.
pub struct Plan<'a> {
    pub request: &'a Request,
    pub events: u64,
    source: Source,
}

enum Source {
    /// These take turns, so that any stretch of a file is a fair sample.
    Beams(Vec<(Particle, Spectrum)>),
    Pileup(PhotonSource),
}

impl<'a> Plan<'a> {
    pub fn new(request: &'a Request) -> Result<Self> {
        let Request { detector, particles, energies, .. } = request;
        let (source, turns) = if detector.pileup().is_none() {
            let beams = beams(request)?;
            let turns = beams.len() as u64;
            (Source::Beams(beams), turns)
        } else if particles.is_empty() && energies.is_empty() {
            (Source::Pileup(PhotonSource::of(detector)?), 1)
        } else {
            refuse!("{} has its own photons, from its [pileup]. Leave out --particle and --energy", detector.name());
        };
        let events = request.events.saturating_mul(turns);
        if !(1..=MAX_EVENTS).contains(&events) {
            refuse!("--events {} makes {events} events, and a run has from 1 to {MAX_EVENTS}", request.events);
        }
        Ok(Self { request, events, source })
    }

    pub fn shot(&self, index: u64) -> Shot {
        let Request { detector, seed, .. } = self.request;
        match &self.source {
            Source::Beams(beams) => {
                let turns = beams.len() as u64;
                let (Particle { pdg, .. }, spectrum) = beams[(index % turns) as usize];
                // Named after the beam, so that other beams in the run neither move nor share its events.
                let mut random = seed.stream(&format!("beam {pdg} {spectrum}"), index / turns);
                let energy = spectrum.draw(&mut random);
                let [x, y] =
                    [detector.beam().half_width.0; 2].map(|half| (half * random.random_range(-1.0..1.0)) as f32);
                Shot::new(vec![Primary { pdg, x, y, energy }], &mut random)
            }
            Source::Pileup(source) => {
                let mut random = seed.stream("pileup", index);
                let photons = (0..source.count(&mut random))
                    .map(|_| source.photon(detector.grid().half_size(), &mut random).into())
                    .collect();
                Shot::new(photons, &mut random)
            }
        }
    }

    /// Joins the cells that a shot lit to its truth.
    pub fn event(&self, index: u64, cells: &[Cell]) -> Event {
        let event = Event { number: index as i64, hits: self.request.detector.hits(cells), ..Event::default() };
        match (&self.source, self.shot(index).primaries.as_slice()) {
            (Source::Beams(_), [beam]) => Event { pdg: Some(beam.pdg), beam_energy: Some(beam.energy), ..event },
            (_, photons) => {
                let photons = photons.iter().map(|&Primary { x, y, energy, .. }| Photon { x, y, energy });
                Event { photons: Some(photons.collect()), ..event }
            }
        }
    }
}

impl Display for Plan<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Request { particles, energies, events, .. } = self.request;
        match self.source {
            Source::Beams(_) => write!(f, "{events} events each of {} at {}", list(particles), list(energies)),
            Source::Pileup(source) => write!(f, "{events} events of {source}"),
        }
    }
}

fn beams(Request { detector, particles, energies, method, .. }: &Request) -> Result<Vec<(Particle, Spectrum)>> {
    let name = detector.name();
    if *method == Method::Fast {
        refuse!("--fast mixes photons for a detector with [pileup], such as bgo, and {name} has none. Leave it out");
    }
    if particles.is_empty() || energies.is_empty() {
        refuse!("{name} needs a beam. Give --particle and --energy, such as --particle e-,pi- --energy 5GeV");
    }
    if let Some(twice) = repeated(particles).or_else(|| repeated(energies)) {
        refuse!("{twice} is given twice, which would make the same events twice. Give it once");
    }
    if detector.grid().half_size().iter().any(|&half| half < detector.beam().half_width.0) {
        refuse!("the beam is wider than the face of {name}. Lower `half_width` under [beam]");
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
        let places: Vec<_> = all.iter().chain(&reserved).map(|shot| shot.primaries[0].x).collect();
        assert_eq!(repeated(&places), None);
    }
}
