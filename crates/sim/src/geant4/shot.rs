//! One event as Geant4 is asked for it.

use std::fmt;

use bytemuck::{Pod, Zeroable};
use caloscope_core::{Detector, Photon, Seed, Stream};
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
        (-detector.cover().iter().map(|slab| slab.thickness.0).sum::<f64>() - 1e-3) as f32
    }

    /// The truth of a photon at the front face.
    pub fn photon(&self) -> Photon {
        Photon::new(self.position[0], self.position[1], self.energy)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Shot {
    pub primaries: Vec<Track>,
    soft_below: f32,
    /// Geant4's generator starts afresh from these, so that a shower does not depend on those before it.
    seeds: [u32; 4],
}

impl Shot {
    pub fn new(primaries: Vec<Track>, random: &mut Stream) -> Self {
        Self { primaries, soft_below: 0.0, seeds: std::array::from_fn(|_| random.random()) }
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

    /// Lets the driver hand over particles with less kinetic energy than this.
    pub fn soft_below(self, energy: f32) -> Self {
        Self { soft_below: energy, ..self }
    }
}

/// As the driver reads it.
impl fmt::Display for Shot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [a, b, c, d] = self.seeds;
        writeln!(f, "{a} {b} {c} {d} {} {}", self.soft_below, self.primaries.len())?;
        self.primaries.iter().try_for_each(|Track { pdg, energy, position: [x, y, z], direction: [u, v, w] }| {
            writeln!(f, "{pdg} {energy} {x} {y} {z} {u} {v} {w}")
        })
    }
}
