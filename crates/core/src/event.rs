//! An event as files hold it: hits with positions, and whatever is known of its truth.

use serde::{Deserialize, Serialize};

use crate::Split;

/// An energy in MeV at a position in mm.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hit {
    pub x: f32,
    pub y: f32,
    pub z: f32,
    pub energy: f32,
    /// In ns. Only a detector with [`Timing`](crate::Timing) uses it.
    pub time: Option<f32>,
}

impl Hit {
    /// A hit without a time.
    pub const fn new(x: f32, y: f32, z: f32, energy: f32) -> Self {
        Self { x, y, z, energy, time: None }
    }

    pub fn position(&self) -> [f64; 3] {
        [self.x.into(), self.y.into(), self.z.into()]
    }
}

/// A true photon at the detector's front face.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Photon {
    pub x: f32,
    pub y: f32,
    pub energy: f32,
    /// When it arrives, in ns.
    pub time: Option<f32>,
}

impl Photon {
    /// A photon without a time.
    pub const fn new(x: f32, y: f32, energy: f32) -> Self {
        Self { x, y, energy, time: None }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Event {
    pub number: i64,
    pub run: Option<i64>,
    pub hits: Vec<Hit>,
    pub pdg: Option<i32>,
    /// A label of the user's own, which takes precedence over `pdg`.
    pub class: Option<String>,
    pub beam_energy: Option<f32>,
    pub weight: Option<f32>,
    pub split: Option<Split>,
    /// `None` where the truth is unknown, which differs from an event without photons.
    pub photons: Option<Vec<Photon>>,
}

impl Event {
    /// The true class, where the event is labelled.
    pub fn label(&self) -> Option<String> {
        self.class.clone().or_else(|| self.pdg.map(crate::class_of))
    }
}

/// How simulated events were made. Event files and models carry it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    /// Geant4's version.
    pub geant4: String,
    pub seed: crate::Seed,
    /// Names the library of stored showers behind fast simulation; `None` for full simulation.
    pub library: Option<String>,
    /// The particles and energies that the user asked for, in words.
    pub request: String,
}
