//! The units of a file's numbers, and the way from those to MeV and mm.

use std::str::FromStr;

use caloscope_core::{Energy, Error, Length, Result, Units, invalid, refuse};
use serde::Deserialize;

use crate::{Field, Layout};

/// Typed as `GeV,cm`, `MIP` or `cm`. What is not stated is the format's own: GeV in EDM4hep, else MeV, and mm.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct StatedUnits {
    pub energy: Option<EnergyUnit>,
    pub length: Option<Length>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum EnergyUnit {
    Fixed(Energy),
    /// What a muon leaves in a cell. Only hits are measured so: other energies are then in MeV.
    Mip,
}

impl FromStr for StatedUnits {
    type Err = Error;
    fn from_str(text: &str) -> Result<Self> {
        let mut units = Self::default();
        for unit in text.split(',').map(str::trim) {
            let one = format!("1 {unit}");
            let is_repeated = match (one.parse(), one.parse()) {
                (Ok(energy), _) => units.energy.replace(EnergyUnit::Fixed(energy)).is_some(),
                (_, Ok(length)) => units.length.replace(length).is_some(),
                _ if ["mip", "mips"].contains(&&*unit.to_lowercase()) => {
                    units.energy.replace(EnergyUnit::Mip).is_some()
                }
                _ => refuse!("unknown unit {unit:?}. Use eV, keV, MeV, GeV, TeV or MIP, and um, mm, cm or m"),
            };
            if is_repeated {
                refuse!("{text:?} has two units of one kind. Give one energy and one length, such as GeV,cm");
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

impl StatedUnits {
    /// The units of all but hits in MIPs, in a format that has these of its `own`.
    pub(crate) fn or(self, own: Units) -> Units {
        let energy = match self.energy {
            Some(EnergyUnit::Fixed(energy)) => energy,
            _ => own.energy,
        };
        Units { energy, length: self.length.unwrap_or(own.length) }
    }
}

/// Turns what a file stores into MeV and mm.
pub struct Measure {
    units: Units,
    hit_energy: Energy,
    /// The x of each column, the y of each row and the z of each layer.
    centres: [Vec<f32>; 3],
}

impl Measure {
    pub fn new(units: Units, layout: &Layout) -> Result<Self> {
        let detector = layout.detector.as_ref();
        let hit_energy = match layout.units.energy {
            Some(EnergyUnit::Mip) => layout.mip.or_else(|| detector?.response().mip).ok_or_else(|| {
                invalid!("energies in MIPs need the size of a MIP. Give a --detector whose response has a `mip`")
            })?,
            _ => units.energy,
        };
        let centres = detector.map_or_else(Default::default, |detector| {
            let (grid, spacing) = (detector.grid(), detector.layer_spacing());
            [
                (0..grid.columns).map(|column| grid.centre(0, column)[0] as f32).collect(),
                (0..grid.rows).map(|row| grid.centre(row, 0)[1] as f32).collect(),
                (0..grid.layers).map(|layer| (layer as f64 * spacing) as f32).collect(),
            ]
        });
        Ok(Self { units, hit_energy, centres })
    }

    pub fn scale(&self, field: Field) -> f64 {
        match field {
            Field::Energy => self.hit_energy.0,
            Field::BeamEnergy | Field::TrueEnergy => self.units.energy.0,
            Field::X | Field::Y | Field::Z | Field::TrueX | Field::TrueY => self.units.length.0,
            _ => 1.0,
        }
    }

    /// The position of each value of a cell index; `None` for another field.
    pub fn centres(&self, field: Field) -> Option<&[f32]> {
        Field::OF_CELL.iter().position(|&index| index == field).map(|axis| &self.centres[axis][..])
    }
}
