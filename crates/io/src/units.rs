//! The units of a file's numbers.

use std::{fmt, str::FromStr};

use caloscope_core::{Energy, Error, Length, Result, choices, invalid, refuse};
use serde::Deserialize;

const ENERGY_UNITS: [&str; 5] = ["eV", "keV", "MeV", "GeV", "TeV"];
const LENGTH_UNITS: [&str; 4] = ["um", "mm", "cm", "m"];

/// A unit of energy or of length.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Unit(&'static str);

impl Unit {
    pub const MEV: Self = Self("MeV");
    pub const GEV: Self = Self("GeV");
    /// What a muon leaves in a cell. Only hits are measured in it.
    pub const MIP: Self = Self("MIP");
    pub const MM: Self = Self("mm");
    pub const CM: Self = Self("cm");
    pub const M: Self = Self("m");

    /// In MeV or mm. The size of a MIP depends on the detector, so it counts as 1 here.
    pub fn size(self) -> f64 {
        let one = format!("1 {}", self.0);
        one.parse().map(|Energy(mev)| mev).or_else(|_| one.parse().map(|Length(mm)| mm)).unwrap_or(1.0)
    }

    /// The unit of energy that is nearest to `mev`.
    pub fn nearest_energy(mev: f64) -> Self {
        Self::nearest(&ENERGY_UNITS, mev)
    }

    /// The unit of length that is nearest to `mm`.
    pub fn nearest_length(mm: f64) -> Self {
        Self::nearest(&LENGTH_UNITS, mm)
    }

    fn nearest(names: &[&'static str], size: f64) -> Self {
        let distance = |name: &'static str| (Self(name).size() / size).ln().abs();
        Self(names.iter().fold(names[0], |best, &name| if distance(name) < distance(best) { name } else { best }))
    }

    fn is_length(self) -> bool {
        LENGTH_UNITS.contains(&self.0)
    }
}

impl FromStr for Unit {
    type Err = Error;
    fn from_str(text: &str) -> Result<Self> {
        let name = if text.eq_ignore_ascii_case("MIPs") { Self::MIP.0 } else { text };
        let mut known = ENERGY_UNITS.into_iter().chain(LENGTH_UNITS).chain([Self::MIP.0]);
        known
            .find(|known| known.eq_ignore_ascii_case(name))
            .map(Self)
            .ok_or_else(|| invalid!("unknown unit {text:?}. Use eV, keV, MeV, GeV, TeV or MIP, and um, mm, cm or m"))
    }
}

impl fmt::Display for Unit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)
    }
}

/// What can have a unit of its own.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Quantity {
    HitEnergy,
    BeamEnergy,
    TrueEnergy,
    HitPosition,
    TruePosition,
}

impl Quantity {
    const ALL: [Self; 5] = [Self::HitEnergy, Self::BeamEnergy, Self::TrueEnergy, Self::HitPosition, Self::TruePosition];

    pub fn name(self) -> &'static str {
        match self {
            Self::HitEnergy => "energy",
            Self::BeamEnergy => "beam_energy",
            Self::TrueEnergy => "true_energy",
            Self::HitPosition => "position",
            Self::TruePosition => "true_position",
        }
    }

    fn is_length(self) -> bool {
        matches!(self, Self::HitPosition | Self::TruePosition)
    }

    fn takes(self, unit: Unit) -> bool {
        self.is_length() == unit.is_length() && (unit != Unit::MIP || self == Self::HitEnergy)
    }
}

impl FromStr for Quantity {
    type Err = Error;
    fn from_str(text: &str) -> Result<Self> {
        let found = Self::ALL.into_iter().find(|quantity| quantity.name().eq_ignore_ascii_case(text));
        found.ok_or_else(|| invalid!("{text:?} has no unit of its own. {}", choices(text, Self::ALL.map(Self::name))))
    }
}

/// The units that the user states, typed as `GeV,cm`, `MIP` or `MeV,beam_energy=GeV`.
///
/// A unit by itself holds for every energy or every length that is not given its own. What is not stated is the format's
/// own: GeV in EDM4hep, else MeV, and mm.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct StatedUnits {
    energies: Option<Unit>,
    lengths: Option<Unit>,
    by_quantity: [Option<Unit>; Quantity::ALL.len()],
}

impl StatedUnits {
    pub fn of(self, quantity: Quantity) -> Option<Unit> {
        let common = if quantity.is_length() { self.lengths } else { self.energies };
        self.by_quantity[quantity as usize].or(common.filter(|&unit| quantity.takes(unit)))
    }

    /// Whether the user has given this very quantity its unit.
    pub fn names(self, quantity: Quantity) -> bool {
        self.by_quantity[quantity as usize].is_some()
    }

    /// These units, but with `unit` for one quantity.
    pub fn with(mut self, quantity: Quantity, unit: Unit) -> Self {
        self.by_quantity[quantity as usize] = Some(unit);
        self
    }

    /// These units, but with `unit` for a quantity and for all of its kind that share its unit.
    pub fn with_shared(self, quantity: Quantity, unit: Unit) -> Self {
        if self.names(quantity) {
            self.with(quantity, unit)
        } else if quantity.is_length() {
            Self { lengths: Some(unit), ..self }
        } else {
            Self { energies: Some(unit), ..self }
        }
    }

    /// Takes from the `others` what these leave open.
    pub fn or(self, others: Self) -> Self {
        let own_unit = |quantity: Quantity| match self.of(quantity) {
            Some(_) => self.by_quantity[quantity as usize],
            None => others.by_quantity[quantity as usize],
        };
        Self {
            energies: self.energies.or(others.energies),
            lengths: self.lengths.or(others.lengths),
            by_quantity: Quantity::ALL.map(own_unit),
        }
    }

    /// The units of a file whose format stores energies in `format_energy`.
    pub(crate) fn in_format(self, format_energy: Unit) -> FileUnits {
        let usual = |quantity: Quantity| if quantity.is_length() { Unit::MM } else { format_energy };
        FileUnits(Quantity::ALL.map(|quantity| self.of(quantity).unwrap_or(usual(quantity))))
    }

    /// For a table of true photons, which is read as if they were its hits.
    pub(crate) fn for_photons(self) -> Self {
        Self { energies: self.of(Quantity::TrueEnergy), lengths: self.of(Quantity::TruePosition), ..Self::default() }
    }
}

impl FromStr for StatedUnits {
    type Err = Error;
    fn from_str(text: &str) -> Result<Self> {
        let mut units = Self::default();
        for part in text.split(',').map(str::trim) {
            let (quantity, unit) = match part.split_once('=') {
                Some((quantity, unit)) => (Some(quantity.trim().parse::<Quantity>()?), unit.trim().parse::<Unit>()?),
                None => (None, part.parse()?),
            };
            let stated = match quantity {
                Some(quantity) if !quantity.takes(unit) => refuse!("{} cannot be in {unit}", quantity.name()),
                Some(quantity) => &mut units.by_quantity[quantity as usize],
                None if unit.is_length() => &mut units.lengths,
                None => &mut units.energies,
            };
            if stated.replace(unit).is_some() {
                refuse!(
                    "{text:?} has two units for the same thing. Give one energy and one length, such as GeV,cm, and \
                     name what differs, such as MeV,beam_energy=GeV"
                );
            }
        }
        Ok(units)
    }
}

impl TryFrom<String> for StatedUnits {
    type Error = Error;
    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

/// As it is typed.
impl fmt::Display for StatedUnits {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let common = [self.energies, self.lengths].into_iter().flatten().map(|unit| unit.to_string());
        let named = Quantity::ALL.into_iter().zip(self.by_quantity);
        let named = named.filter_map(|(quantity, unit)| Some(format!("{}={}", quantity.name(), unit?)));
        f.write_str(&common.chain(named).collect::<Vec<_>>().join(","))
    }
}

/// The unit in which each quantity of a file is read.
#[derive(Clone, Copy, Debug)]
pub struct FileUnits([Unit; Quantity::ALL.len()]);

impl FileUnits {
    pub fn of(self, quantity: Quantity) -> Unit {
        self.0[quantity as usize]
    }
}
