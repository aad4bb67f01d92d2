//! One event as Geant4 is asked for it.

use std::fmt;

use caloscope_core::{Photon, Stream};
use rand::Rng;

/// A particle that meets the front face at right angles.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Primary {
    pub pdg: i32,
    pub x: f32,
    pub y: f32,
    /// Kinetic.
    pub energy: f32,
}

impl From<Photon> for Primary {
    fn from(Photon { x, y, energy }: Photon) -> Self {
        Self { pdg: 22, x, y, energy }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Shot {
    pub primaries: Vec<Primary>,
    /// Geant4's generator starts afresh from these, so that a shower does not depend on those before it.
    seeds: [u32; 4],
}

impl Shot {
    pub fn new(primaries: Vec<Primary>, random: &mut Stream) -> Self {
        Self { primaries, seeds: std::array::from_fn(|_| random.random()) }
    }
}

/// As the driver reads it.
impl fmt::Display for Shot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [a, b, c, d] = self.seeds;
        writeln!(f, "{a} {b} {c} {d} {}", self.primaries.len())?;
        self.primaries.iter().try_for_each(|Primary { pdg, x, y, energy }| writeln!(f, "{pdg} {x} {y} {energy}"))
    }
}
