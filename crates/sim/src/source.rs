//! The particles of an event: what they are, how many, and where, how and when they meet the face.

use std::fmt;

use caloscope_core::{
    Beam, Context, Detector, Energy, Event, Multiplicity, Particle, Photon, Result, Section, Spectrum, Stream, invalid,
    refuse,
};
use rand::Rng;
use rand_distr::StandardNormal;

use crate::geant4::{Arrival, Primary, Shot, Track};

#[derive(Clone)]
pub struct ParticleSource {
    pub detector: Detector,
    pub particle: Particle,
    pub energies: Energies,
    pub multiplicity: Multiplicity,
    /// With the pile-up's target, unless it has its own.
    pub beam: Beam,
    /// Whether a run named the particle, so that events say which it is.
    is_labelled: bool,
}

#[derive(Clone, Copy)]
pub enum Energies {
    Spectrum(Spectrum),
    /// An energy that is not positive is drawn again.
    Gaussian {
        mean: Energy,
        spread: Energy,
    },
}

impl ParticleSource {
    /// The source that a detector's `[pileup]` describes.
    pub fn of_pileup(detector: &Detector) -> Result<Self> {
        Self::new(detector, detector.beam(), None, None)
    }

    /// What a run leaves out comes from the detector's pile-up.
    pub fn new(detector: &Detector, beam: Beam, particle: Option<Particle>, energy: Option<Spectrum>) -> Result<Self> {
        let name = detector.name();
        let pileup = detector.pileup();
        let own_energies = pileup.map(|pileup| {
            let gaussian = Energies::Gaussian { mean: pileup.mean_energy, spread: pileup.energy_spread };
            pileup.spectrum.map_or(gaussian, Energies::Spectrum)
        });
        let no_beam =
            || invalid!("{name} needs a beam. Give «particle» and «energy», such as «particle=e-,pi-» «energy=5GeV»");
        let energies = energy.map(Energies::Spectrum).or(own_energies).ok_or_else(no_beam)?;
        if let Energies::Gaussian { mean, spread } = energies {
            Spectrum::check_energy(Energy(mean.0 + spread.0)).at(format!("the [pileup] of {name}"))?;
        }
        // A particle that a run names comes alone, and an angle that it gives takes the place of the target.
        let own_multiplicity = pileup.filter(|_| particle.is_none()).map(|pileup| pileup.multiplicity);
        let own_target = pileup.filter(|_| !beam.is_inclined()).and_then(|pileup| pileup.target_distance);
        let beam = Beam { target_distance: beam.target_distance.or(own_target), ..beam };
        let half_size = detector.sections()[0].segmentation.half_size(0).unwrap_or([f64::INFINITY; 2]);
        if let Some((_, fault)) = beam.fault(half_size) {
            refuse!("«beam» does not suit {name}: {fault}");
        }
        Ok(Self {
            detector: detector.clone(),
            particle: particle.or(pileup.map(|pileup| pileup.particle)).ok_or_else(no_beam)?,
            energies,
            multiplicity: beam.multiplicity.or(own_multiplicity).unwrap_or(Multiplicity::ONE),
            beam,
            is_labelled: particle.is_some(),
        })
    }

    pub fn with_energies(&self, energies: Energies) -> Self {
        Self { energies, ..self.clone() }
    }

    /// How far before the face its particles start, in mm. Nothing happens to a photon on its way.
    pub fn upstream(&self) -> f64 {
        self.beam.target_distance.filter(|_| self.particle != Particle::PHOTON).unwrap_or_default().0
    }

    /// The particles of an event. A Gaussian beam's tail misses the face, and those are left out of the shot.
    pub fn shot(&self, random: &mut Stream) -> (Shot, Vec<Primary>) {
        let count = self.multiplicity.draw(random);
        let all: Vec<_> = (0..count).map(|_| Primary { time: self.arrival(random), ..self.primary(random) }).collect();
        let half_size = self.face().segmentation.half_size(0).unwrap_or_default();
        let hits_face = |primary: &&Primary| {
            self.beam.whole_face
                || half_size.iter().zip(primary.track.position).all(|(&half, at)| f64::from(at.abs()) <= half)
        };
        (Shot::new(all.iter().filter(hits_face).copied().collect(), random), all)
    }

    /// When a particle reaches the face, in ns.
    pub fn arrival(&self, random: &mut Stream) -> f32 {
        let bunch = self.detector.timing().map_or(0.0, |timing| timing.bunch.0);
        if bunch > 0.0 { (bunch * random.random::<f64>()) as f32 } else { 0.0 }
    }

    /// One particle, at time 0.
    pub fn primary(&self, random: &mut Stream) -> Primary {
        if self.beam.whole_face {
            let position = self.anywhere_on_face(random);
            return self.primary_at(position, self.energies.draw(random), random);
        }
        let energy = self.energies.draw(random);
        let position = [self.beam.x, self.beam.y].map(|centre| {
            let even = self.beam.half_width.0 * random.random_range(-1.0..1.0);
            centre.0 + even + self.beam.sigma.0 * random.sample::<f64, _>(StandardNormal)
        });
        self.primary_at(position, energy, random)
    }

    /// One particle anywhere on a square cell that lies on the axis.
    pub fn primary_in_middle(&self, random: &mut Stream) -> Primary {
        let position = self.anywhere_in_square([0.0; 2], random);
        self.primary_at(position, self.energies.draw(random), random)
    }

    fn primary_at(&self, position: [f64; 2], energy: f32, random: &mut Stream) -> Primary {
        let [x, y] = position.map(|at| at as f32);
        let direction = match self.beam.target_distance {
            Some(distance) => [x, y, distance.0 as f32],
            None => self.beam.direction(random).map(|part| part as f32),
        };
        let track =
            Track { pdg: self.particle.pdg, energy, position: [x, y, Track::entrance(&self.detector)], direction };
        Primary { track, time: 0.0, upstream: self.upstream() as f32 }
    }

    fn face(&self) -> &Section {
        &self.detector.sections()[0]
    }

    fn anywhere_on_face(&self, random: &mut Stream) -> [f64; 2] {
        let face = self.face();
        let [_, rows, columns] = face.volume;
        loop {
            if face.segmentation.is_square_grid() {
                let place = face.place(random.random_range(0..rows * columns) as u32);
                if face.has_cell(place) {
                    let [x, y, _] = face.segmentation.centre(place);
                    return self.anywhere_in_square([x, y], random);
                }
            } else {
                let half_size = face.segmentation.half_size(0).unwrap_or_default();
                let position = half_size.map(|half| half * random.random_range(-1.0..1.0));
                if self.is_on_face(position) {
                    return position;
                }
            }
        }
    }

    fn anywhere_in_square(&self, centre: [f64; 2], random: &mut Stream) -> [f64; 2] {
        let pitch = self.face().segmentation.pitch();
        centre.map(|centre| centre + pitch * random.random_range(-0.5..0.5))
    }

    /// Whether a point lies before a cell, or before the gap around one.
    fn is_on_face(&self, [x, y]: [f64; 2]) -> bool {
        let face = self.face();
        let [half_x, half_y] = face.segmentation.half_size(0).unwrap_or_default();
        let located = face.segmentation.locate([x, y, face.depths.first]);
        x.abs() <= half_x && y.abs() <= half_y && located.is_some_and(|located| face.has_cell(located.place))
    }

    /// The photons that reach the face: the source's own, and those from the decays of its particles.
    pub fn photons(&self, primaries: &[Primary], from_decays: &[Arrival]) -> Vec<Photon> {
        let own = primaries.iter().filter(|primary| primary.track.pdg == Particle::PHOTON.pdg);
        let own = own.map(|&Primary { track: Track { position: [x, y, _], energy, .. }, time, .. }| Arrival {
            position: [x, y],
            energy,
            time,
        });
        let arrives = |arrival: &Arrival| self.is_on_face(arrival.position.map(f64::from));
        // One that was drawn on the face stays, though rounding may have put it on the very edge.
        let own = own.filter(|arrival| self.beam.whole_face || arrives(arrival));
        let photon = |Arrival { position: [x, y], energy, time }| Photon {
            x,
            y,
            energy,
            time: self.detector.timing().map(|_| time),
        };
        own.chain(from_decays.iter().copied().filter(arrives)).map(photon).collect()
    }

    /// Whether its events list their photons. A plain beam into a calorimeter of several layers has other truth.
    pub fn gives_true_photons(&self) -> bool {
        let is_wall = self.detector.layers() == 1 || self.detector.pileup().is_some();
        is_wall || self.multiplicity != Multiplicity::ONE || self.beam.target_distance.is_some()
    }

    /// An event without hits, with what is known of the particles that have these energies.
    pub fn truth(&self, energies: &[f32], photons: Vec<Photon>) -> Event {
        Event {
            pdg: self.is_labelled.then_some(self.particle.pdg),
            beam_energy: energies.first().copied().filter(|_| self.multiplicity == Multiplicity::ONE),
            photons: self.gives_true_photons().then_some(photons),
            ..Event::default()
        }
    }
}

impl Energies {
    fn draw(self, random: &mut Stream) -> f32 {
        match self {
            Self::Spectrum(spectrum) => spectrum.draw(random),
            Self::Gaussian { mean, spread } => loop {
                let energy = (mean.0 + spread.0 * random.sample::<f64, _>(StandardNormal)) as f32;
                if energy > 0.0 {
                    break energy;
                }
            },
        }
    }

    /// In MeV.
    pub fn mean(self) -> f64 {
        match self {
            Self::Spectrum(spectrum) => spectrum.mean().0,
            Self::Gaussian { mean, .. } => mean.0,
        }
    }

    /// A typical energy, in MeV.
    pub fn scale(self) -> f64 {
        if let Self::Gaussian { mean, spread } = self { mean.0.max(spread.0) } else { self.mean() }
    }
}

/// As in "0 to 50 photons of 200 ± 200 MeV".
impl fmt::Display for ParticleSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let particles = if self.particle == Particle::PHOTON { "photons" } else { self.particle.name };
        write!(f, "{} {particles} of ", self.multiplicity.to_string().replace("..", " to "))?;
        match self.energies {
            Energies::Spectrum(spectrum) => spectrum.fmt(f)?,
            Energies::Gaussian { mean, spread } => write!(f, "{} ± {spread}", mean.0)?,
        }
        self.beam.target_distance.map_or(Ok(()), |distance| write!(f, " from {distance} away"))
    }
}
