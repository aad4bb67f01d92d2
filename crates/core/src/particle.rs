//! Beam particles, their PDG codes, and the classes that they belong to.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::{Error, Result, choices, invalid};

/// Geant4's name, the PDG code and the class.
const PARTICLES: &[(&str, i32, &str)] = &[
    ("e-", 11, "electron"),
    ("e+", -11, "electron"),
    ("mu-", 13, "muon"),
    ("mu+", -13, "muon"),
    ("gamma", 22, "photon"),
    ("pi-", -211, "pion"),
    ("pi+", 211, "pion"),
    ("pi0", 111, "neutral_pion"),
    ("kaon-", -321, "kaon"),
    ("kaon+", 321, "kaon"),
    ("kaon0L", 130, "neutral_kaon"),
    ("proton", 2212, "proton"),
    ("anti_proton", -2212, "proton"),
    ("neutron", 2112, "neutron"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Particle {
    #[serde(skip)]
    pub name: &'static str,
    pub pdg: i32,
}

impl Particle {
    pub const PHOTON: Self = Self { name: "gamma", pdg: 22 };
}

/// A particle and its antiparticle make the same showers, so they share a class.
pub fn class_of(pdg: i32) -> String {
    let code = pdg.unsigned_abs();
    let known = PARTICLES.iter().find(|(_, known_code, _)| known_code.unsigned_abs() == code);
    known.map_or_else(|| format!("pdg_{code}"), |&(.., class)| class.to_owned())
}

impl FromStr for Particle {
    type Err = Error;

    /// Takes Geant4's name, or the name of a class, which stands for the class's first particle in the table.
    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim();
        PARTICLES
            .iter()
            .find(|(name, _, class)| name.eq_ignore_ascii_case(text) || class.eq_ignore_ascii_case(text))
            .map(|&(name, pdg, _)| Self { name, pdg })
            .ok_or_else(|| {
                invalid!("unknown particle {text:?}. {}", choices(text, PARTICLES.iter().map(|&(name, ..)| name)))
            })
    }
}

impl TryFrom<String> for Particle {
    type Error = Error;
    fn try_from(name: String) -> Result<Self> {
        name.parse()
    }
}

impl From<Particle> for String {
    fn from(particle: Particle) -> Self {
        particle.to_string()
    }
}

impl fmt::Display for Particle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}
