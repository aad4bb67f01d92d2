//! One event as Geant4 is asked for it.

use std::fmt;

use bytemuck::{Pod, Zeroable};
use caloscope_core::{Detector, Seed, Stream};
use rand::Rng;

/// A particle with its position and direction.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Track {
    pub pdg: i32,
    /// Kinetic.
    pub energy: f32,
    /// z is from the front face of the first layer, behind the cover.
    pub position: [f32; 3],
    /// Of any length.
    pub direction: [f32; 3],
}

impl Track {
    /// The z just before a detector's front face.
    pub fn entrance(detector: &Detector) -> f32 {
        (-detector.sections()[0].cover.iter().map(|slab| slab.thickness.0).sum::<f64>() - 1e-3) as f32
    }
}

/// A particle that a shot starts with.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Primary {
    pub track: Track,
    /// When it is at its track's position, in ns.
    pub time: f32,
    /// It starts so far along z before that position, in mm.
    pub upstream: f32,
}

impl From<Track> for Primary {
    fn from(track: Track) -> Self {
        Self { track, time: 0.0, upstream: 0.0 }
    }
}

/// The kinetic energies in MeV below which the driver may hand a particle over.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct SoftLimits {
    pub electromagnetic: f32,
    pub hadronic: f32,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Shot {
    pub primaries: Vec<Primary>,
    soft_below: SoftLimits,
    /// Geant4's generator starts afresh from these, so that a shower does not depend on those before it.
    seeds: [u32; 4],
}

impl Shot {
    pub fn new(primaries: Vec<Primary>, random: &mut Stream) -> Self {
        Self { primaries, soft_below: SoftLimits::default(), seeds: std::array::from_fn(|_| random.random()) }
    }

    /// The same particles with other random numbers for Geant4, once for each of its failures on them.
    pub fn reseeded(mut self, failures: u32) -> Self {
        for _ in 0..failures {
            let [a, b, c, d] = self.seeds;
            let mut random = Seed::from(0).stream(&format!("after {a} {b} {c} {d}"), 0);
            self.seeds = std::array::from_fn(|_| random.random());
        }
        self
    }

    pub fn soft_below(self, limits: SoftLimits) -> Self {
        Self { soft_below: limits, ..self }
    }
}

/// As the driver reads it.
impl fmt::Display for Shot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [a, b, c, d] = self.seeds;
        let SoftLimits { electromagnetic, hadronic } = self.soft_below;
        writeln!(f, "{a} {b} {c} {d} {electromagnetic} {hadronic} {}", self.primaries.len())?;
        self.primaries.iter().try_for_each(|Primary { track, time, upstream }| {
            let Track { pdg, energy, position: [x, y, z], direction: [u, v, w] } = track;
            writeln!(f, "{pdg} {energy} {x} {y} {z} {u} {v} {w} {time} {upstream}")
        })
    }
}
