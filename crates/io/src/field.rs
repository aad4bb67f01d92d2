//! What caloscope takes from a file.

use std::{fmt, str::FromStr};

use caloscope_core::{Error, Result, choices, invalid};
use serde::Deserialize;

use crate::{column::Values, layouts::edm4hep};

/// A quantity of an event, of its hits or of its true photons.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub enum Field {
    Event,
    Run,
    /// Tells events apart where a row is a hit, as a run does.
    File,
    Pdg,
    Class,
    BeamEnergy,
    Weight,
    Split,
    X,
    Y,
    Z,
    Energy,
    Column,
    Row,
    Layer,
    /// A cell's indices in the bits of one number, or its ID in a table of cells.
    CellId,
    Time,
    TrueX,
    TrueY,
    TrueEnergy,
    TrueTime,
    /// How many hits an event has, where they are concatenated or padded.
    HitCount,
    /// Any of the user's own columns.
    Branch,
}

impl Field {
    pub(crate) const COUNT: usize = Self::Branch as usize + 1;
    pub(crate) const OF_EVENT: [Self; 8] =
        [Self::Event, Self::Run, Self::File, Self::Pdg, Self::Class, Self::BeamEnergy, Self::Weight, Self::Split];
    /// What a table of labels can give.
    pub const LABELS: [Self; 5] = [Self::Pdg, Self::Class, Self::BeamEnergy, Self::Weight, Self::Split];
    pub(crate) const OF_HIT: [Self; 4] = [Self::X, Self::Y, Self::Z, Self::Energy];
    pub(crate) const OF_POSITION: [Self; 3] = [Self::X, Self::Y, Self::Z];
    /// What can stand for x, y and z.
    pub const OF_CELL: [Self; 3] = [Self::Column, Self::Row, Self::Layer];
    pub const OF_PHOTON: [Self; 3] = [Self::TrueX, Self::TrueY, Self::TrueEnergy];
    pub(crate) const TIMES: [Self; 2] = [Self::Time, Self::TrueTime];
    /// All that our own files can hold of true photons.
    pub(crate) const OF_TRUTH: [Self; 4] = [Self::TrueX, Self::TrueY, Self::TrueEnergy, Self::TrueTime];

    pub(crate) fn all() -> impl Iterator<Item = Self> {
        Self::written().chain(Self::OF_CELL).chain([Self::CellId, Self::HitCount])
    }

    /// Those that our own files can have. Their hits are lists with positions.
    pub(crate) fn written() -> impl Iterator<Item = Self> {
        Self::OF_EVENT.into_iter().chain(Self::OF_HIT).chain([Self::Time]).chain(Self::OF_TRUTH)
    }

    pub(crate) fn is_of_hit(self) -> bool {
        (Self::X..=Self::Time).contains(&self)
    }

    /// The name of its column in our own files.
    pub fn name(self) -> &'static str {
        self.names()[0]
    }

    /// No values yet, of the kind that the field has.
    pub(crate) fn values(self) -> Values {
        match self {
            Self::Event
            | Self::Run
            | Self::Pdg
            | Self::Column
            | Self::Row
            | Self::Layer
            | Self::CellId
            | Self::HitCount => Values::Integers(Vec::new()),
            Self::File | Self::Class | Self::Split | Self::Branch => Values::Texts(Vec::new()),
            _ => Values::Floats(Vec::new()),
        }
    }

    /// Our name, then others that need no «columns».
    pub(crate) fn names(self) -> &'static [&'static str] {
        match self {
            Self::Event => &[
                "event",
                "event_id",
                "event_num",
                "event_number",
                "event_nr",
                "evt",
                "evt_id",
                "EventHeader.eventNumber",
            ],
            Self::Run => &["run", "run_id", "run_num", "run_number", "run_nr", "EventHeader.runNumber"],
            Self::File => &["file"],
            Self::Pdg => &["pdg", "pdg_id", "pdg_code"],
            Self::Class => &["class", "label", "labels"],
            Self::BeamEnergy => &["beam_energy", "incident_energy", "incident_energies"],
            Self::Weight => &["weight", "weights", edm4hep::WEIGHT],
            Self::Split => &["split"],
            Self::X => &["x", "hit_x", "hits_x", "rechit_x", "pos_x", "position_x"],
            Self::Y => &["y", "hit_y", "hits_y", "rechit_y", "pos_y", "position_y"],
            Self::Z => &["z", "hit_z", "hits_z", "rechit_z", "pos_z", "position_z"],
            Self::Energy => &[
                "energy",
                "hit_energy",
                "hits_energy",
                "rechit_energy",
                "digi_hit_energy",
                "edep",
                "hit_edep",
                "hit_e",
                "e",
            ],
            Self::Column => &["column", "col", "hit_column"],
            Self::Row => &["row", "hit_row"],
            Self::Layer => &["layer", "hit_layer"],
            Self::CellId => &["cell_id", "hit_cell_id"],
            Self::Time => &["time", "hit_time", "hits_time", "rechit_time", "digi_hit_time", "hit_t", "t"],
            Self::HitCount => &["nhits", "num_hits", "hit_count"],
            Self::Branch => &["branch"],
            Self::TrueX => &["true_x"],
            Self::TrueY => &["true_y"],
            Self::TrueEnergy => &["true_energy"],
            Self::TrueTime => &["true_time", "true_t"],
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

impl TryFrom<String> for Field {
    type Error = Error;
    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
