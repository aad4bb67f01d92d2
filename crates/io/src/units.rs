//! The units of a file's numbers.

use std::{fmt, str::FromStr};

use caloscope_core::{Energy, Error, Length, Result, Time, choices, invalid, refuse};
use serde::Deserialize;

const ENERGY_UNITS: [&str; 5] = ["eV", "keV", "MeV", "GeV", "TeV"];
const LENGTH_UNITS: [&str; 4] = ["um", "mm", "cm", "m"];
const TIME_UNITS: [&str; 5] = ["ps", "ns", "us", "ms", "s"];

#[derive(Clone, Copy, PartialEq)]
enum Dimension {
    Energy,
    Length,
    Time,
}

/// A unit of energy, length or time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Unit(&'static str);

impl Unit {
    pub const MEV: Self = Self("MeV");
    pub const GEV: Self = Self("GeV");
    /// What a muon leaves in a cell. Only hits are measured in it.
    pub const MIP: Self = Self("MIP");
    /// How many thresholds a cell has passed. Only hits are measured in it.
    pub const LEVEL: Self = Self("level");
    pub const UM: Self = Self("um");
    pub const MM: Self = Self("mm");
    pub const CM: Self = Self("cm");
    pub const M: Self = Self("m");
    pub const NS: Self = Self("ns");

    /// In MeV, mm or ns. The size of a MIP or a level depends on the detector, so it counts as 1 here.
    pub fn size(self) -> f64 {
        let one = format!("1 {}", self.0);
        match self.dimension() {
            Dimension::Energy => one.parse().map_or(1.0, |Energy(mev)| mev),
            Dimension::Length => one.parse().map_or(1.0, |Length(mm)| mm),
            // Only files are in seconds, so `Time` does not know them.
            Dimension::Time => one.parse().map_or(1e9, |Time(ns)| ns),
        }
    }

    /// The unit of energy that is nearest to `mev`.
    pub fn nearest_energy(mev: f64) -> Self {
        Self::nearest(&ENERGY_UNITS, mev)
    }

    /// The unit of length that is nearest to `mm`.
    pub fn nearest_length(mm: f64) -> Self {
        Self::nearest(&LENGTH_UNITS, mm)
    }

    /// The unit of time that is nearest to `ns`.
    pub fn nearest_time(ns: f64) -> Self {
        Self::nearest(&TIME_UNITS, ns)
    }

    fn nearest(names: &[&'static str], size: f64) -> Self {
        let distance = |name: &'static str| (Self(name).size() / size).ln().abs();
        Self(names.iter().fold(names[0], |best, &name| if distance(name) < distance(best) { name } else { best }))
    }

    fn dimension(self) -> Dimension {
        if LENGTH_UNITS.contains(&self.0) {
            Dimension::Length
        } else if TIME_UNITS.contains(&self.0) {
            Dimension::Time
        } else {
            Dimension::Energy
        }
    }

    fn is_only_of_hits(self) -> bool {
        [Self::MIP, Self::LEVEL].contains(&self)
    }
}

impl FromStr for Unit {
    type Err = Error;
    fn from_str(text: &str) -> Result<Self> {
        let is_plural = ["MIPs", "levels"].iter().any(|plural| plural.eq_ignore_ascii_case(text));
        let name = if is_plural { &text[..text.len() - 1] } else { text };
        let mut known =
            ENERGY_UNITS.into_iter().chain(LENGTH_UNITS).chain(TIME_UNITS).chain([Self::MIP.0, Self::LEVEL.0]);
        known.find(|known| known.eq_ignore_ascii_case(name)).map(Self).ok_or_else(|| {
            invalid!(
                "unknown unit {text:?}. Use eV, keV, MeV, GeV, TeV, MIP or level; um, mm, cm or m; and ps, ns, us, ms or s"
            )
        })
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
    HitTime,
    TrueTime,
}

impl Quantity {
    const ALL: [Self; 7] = [
        Self::HitEnergy,
        Self::BeamEnergy,
        Self::TrueEnergy,
        Self::HitPosition,
        Self::TruePosition,
        Self::HitTime,
        Self::TrueTime,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::HitEnergy => "energy",
            Self::BeamEnergy => "beam_energy",
            Self::TrueEnergy => "true_energy",
            Self::HitPosition => "position",
            Self::TruePosition => "true_position",
            Self::HitTime => "time",
            Self::TrueTime => "true_time",
        }
    }

    fn dimension(self) -> Dimension {
        match self {
            Self::HitEnergy | Self::BeamEnergy | Self::TrueEnergy => Dimension::Energy,
            Self::HitPosition | Self::TruePosition => Dimension::Length,
            Self::HitTime | Self::TrueTime => Dimension::Time,
        }
    }

    fn takes(self, unit: Unit) -> bool {
        self.dimension() == unit.dimension() && (!unit.is_only_of_hits() || self == Self::HitEnergy)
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
/// A unit by itself holds for every energy, length or time that is not given its own. What is not stated is the
/// format's own: GeV in EDM4hep, else the detector's `file_unit` or MeV, and mm and ns.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct StatedUnits {
    by_dimension: [Option<Unit>; 3],
    by_quantity: [Option<Unit>; Quantity::ALL.len()],
}

impl StatedUnits {
    pub fn of(self, quantity: Quantity) -> Option<Unit> {
        let common = self.by_dimension[quantity.dimension() as usize];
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
    pub fn with_shared(mut self, quantity: Quantity, unit: Unit) -> Self {
        if self.names(quantity) {
            return self.with(quantity, unit);
        }
        self.by_dimension[quantity.dimension() as usize] = Some(unit);
        self
    }

    /// Takes from the `others` what these leave open.
    pub fn or(self, others: Self) -> Self {
        let own_unit = |quantity: Quantity| match self.of(quantity) {
            Some(_) => self.by_quantity[quantity as usize],
            None => others.by_quantity[quantity as usize],
        };
        Self {
            by_dimension: std::array::from_fn(|at| self.by_dimension[at].or(others.by_dimension[at])),
            by_quantity: Quantity::ALL.map(own_unit),
        }
    }

    /// The units of a file whose format has the `usual` ones. Levels stay levels, whatever is said of energies.
    pub(crate) fn in_format(self, usual: FileUnits) -> FileUnits {
        FileUnits(Quantity::ALL.map(|quantity| match usual.of(quantity) {
            Unit::LEVEL => Unit::LEVEL,
            unit => self.of(quantity).unwrap_or(unit),
        }))
    }

    /// For a table of true photons, which is read as if they were its hits.
    pub(crate) fn for_photons(self) -> Self {
        let of_photons = [Quantity::TrueEnergy, Quantity::TruePosition, Quantity::TrueTime];
        Self { by_dimension: of_photons.map(|quantity| self.of(quantity)), ..Self::default() }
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
                None => &mut units.by_dimension[unit.dimension() as usize],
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
        let common = self.by_dimension.into_iter().flatten().map(|unit| unit.to_string());
        let named = Quantity::ALL.into_iter().zip(self.by_quantity);
        let named = named.filter_map(|(quantity, unit)| Some(format!("{}={}", quantity.name(), unit?)));
        f.write_str(&common.chain(named).collect::<Vec<_>>().join(","))
    }
}

/// The unit in which each quantity of a file is read.
#[derive(Clone, Copy, Debug)]
pub struct FileUnits([Unit; Quantity::ALL.len()]);

impl FileUnits {
    /// All energies in this unit, with mm and ns.
    pub(crate) fn with_energies_in(energy: Unit) -> Self {
        Self(Quantity::ALL.map(|quantity| [energy, Unit::MM, Unit::NS][quantity.dimension() as usize]))
    }

    pub(crate) fn set(&mut self, quantity: Quantity, unit: Unit) {
        self.0[quantity as usize] = unit;
    }

    pub fn of(self, quantity: Quantity) -> Unit {
        self.0[quantity as usize]
    }
}
