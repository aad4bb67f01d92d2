//! What caloscope takes from a file.

use std::{fmt, str::FromStr};

use caloscope_core::{Error, Result, choices, invalid};

use crate::column::Values;

/// A quantity of an event, of its hits or of its true photons.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Field {
    Event,
    Run,
    Pdg,
    Class,
    BeamEnergy,
    Weight,
    Split,
    X,
    Y,
    Z,
    Energy,
    TrueX,
    TrueY,
    TrueEnergy,
}

impl Field {
    pub(crate) const COUNT: usize = Self::TrueEnergy as usize + 1;
    pub(crate) const OF_EVENT: [Self; 7] =
        [Self::Event, Self::Run, Self::Pdg, Self::Class, Self::BeamEnergy, Self::Weight, Self::Split];
    pub(crate) const OF_HIT: [Self; 4] = [Self::X, Self::Y, Self::Z, Self::Energy];
    pub(crate) const OF_PHOTON: [Self; 3] = [Self::TrueX, Self::TrueY, Self::TrueEnergy];

    pub(crate) fn all() -> impl Iterator<Item = Self> {
        Self::OF_EVENT.into_iter().chain(Self::OF_HIT).chain(Self::OF_PHOTON)
    }

    /// The name of its column in our own files.
    pub fn name(self) -> &'static str {
        self.names()[0]
    }

    /// No values yet, of the kind that the field has.
    pub(crate) fn values(self) -> Values {
        match self {
            Self::Event | Self::Run | Self::Pdg => Values::Integers(Vec::new()),
            Self::Class | Self::Split => Values::Texts(Vec::new()),
            _ => Values::Floats(Vec::new()),
        }
    }

    /// Our name, then others that need no `--columns`.
    pub(crate) fn names(self) -> &'static [&'static str] {
        match self {
            Self::Event => &["event", "event_id", "event_num", "event_number"],
            Self::Run => &["run", "run_id", "run_num", "run_number"],
            Self::Pdg => &["pdg", "pdg_id"],
            Self::Class => &["class"],
            Self::BeamEnergy => &["beam_energy"],
            Self::Weight => &["weight"],
            Self::Split => &["split"],
            Self::X => &["x", "hit_x", "hits_x"],
            Self::Y => &["y", "hit_y", "hits_y"],
            Self::Z => &["z", "hit_z", "hits_z"],
            Self::Energy => &["energy", "hit_energy", "hits_energy"],
            Self::TrueX => &["true_x"],
            Self::TrueY => &["true_y"],
            Self::TrueEnergy => &["true_energy"],
        }
    }
}

impl FromStr for Field {
    type Err = Error;
    fn from_str(text: &str) -> Result<Self> {
        Self::all()
            .find(|field| field.name().eq_ignore_ascii_case(text))
            .ok_or_else(|| invalid!("caloscope reads no {text:?}. {}", choices(text, Self::all().map(Self::name))))
    }
}

impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
