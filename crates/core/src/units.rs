//! Quantities that users type with a unit, such as `5 GeV`. A bare number is refused.

use std::{f64::consts::PI, fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::{Error, Result, invalid, refuse};

/// Each unit's name, and its size in the table's first unit, which is the one that caloscope computes in.
type UnitTable = &'static [(&'static str, f64)];

const ENERGIES: UnitTable = &[("MeV", 1.0), ("GeV", 1e3), ("TeV", 1e6), ("keV", 1e-3), ("eV", 1e-6)];
const LENGTHS: UnitTable = &[("mm", 1.0), ("cm", 10.0), ("m", 1e3), ("um", 1e-3)];

fn unit_size(unit: &str, table: UnitTable) -> Option<f64> {
    table.iter().find(|(name, _)| name.eq_ignore_ascii_case(unit)).map(|&(_, size)| size)
}

fn unit_names(table: UnitTable) -> String {
    table.iter().map(|&(name, _)| name).collect::<Vec<_>>().join(", ")
}

/// `1,000` could be one or a thousand, whereas `1,5` and `0,125` can only have a decimal comma.
fn has_ambiguous_comma(text: &str) -> bool {
    let Some((before, after)) = text.split_once(',') else { return false };
    let digits_after = after.bytes().take_while(u8::is_ascii_digit).count();
    let is_zero_before = before.trim_start_matches(['-', '0']).is_empty();
    digits_after == 3 && !is_zero_before
}

fn parse_quantity(text: &str, table: UnitTable) -> Result<f64> {
    let text = text.trim();
    if text.parse::<f64>().is_ok_and(f64::is_finite) {
        refuse!("{text:?} has no unit. Add one of {}", unit_names(table));
    }
    if has_ambiguous_comma(text) {
        refuse!("the comma in {text:?} could mark decimals or thousands. Use a point, or leave it out");
    }
    let number = |digits: &str| digits.trim().replace(',', ".").parse::<f64>().ok();
    text.char_indices()
        .filter_map(|(at, _)| Some(unit_size(&text[at..], table)? * number(&text[..at])?))
        .find(|value| value.is_finite())
        // Rounded to 13 digits, so that 4.03 cm and 40.3 mm give exactly the same number.
        .and_then(|value| format!("{value:.12e}").parse().ok())
        .ok_or_else(|| invalid!("{text:?} is not a number followed by one of {}", unit_names(table)))
}

macro_rules! quantity {
    ($(#[$doc:meta])* $name:ident, $table:expr) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd, Serialize, Deserialize)]
        #[serde(try_from = "TomlQuantity", into = "String")]
        pub struct $name(pub f64);

        impl FromStr for $name {
            type Err = Error;
            fn from_str(text: &str) -> Result<Self> {
                parse_quantity(text, $table).map(Self)
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{} {}", self.0, $table[0].0)
            }
        }

        impl TryFrom<TomlQuantity> for $name {
            type Error = Error;
            fn try_from(written: TomlQuantity) -> Result<Self> {
                written.into_text().parse()
            }
        }

        impl From<$name> for String {
            fn from(quantity: $name) -> Self {
                quantity.to_string()
            }
        }
    };
}

/// A value in a TOML file. A number is read only to say that its unit is missing.
#[derive(Deserialize)]
#[serde(untagged, expecting = "a number with its unit, in quotes")]
pub(crate) enum TomlQuantity {
    Text(String),
    Number(f64),
}

impl TomlQuantity {
    pub(crate) fn into_text(self) -> String {
        match self {
            Self::Text(text) => text,
            Self::Number(number) => number.to_string(),
        }
    }
}

quantity!(
    /// In MeV.
    Energy, ENERGIES
);
quantity!(
    /// In mm.
    Length, LENGTHS
);
quantity!(
    /// In ns.
    Time, &[("ns", 1.0), ("us", 1e3), ("ms", 1e6), ("ps", 1e-3)]
);
quantity!(
    /// In g/cm³.
    Density, &[("g/cm3", 1.0), ("mg/cm3", 1e-3), ("kg/m3", 1e-3)]
);
quantity!(
    /// The constant kB of Birks' law, in mm/MeV.
    Birks, &[("mm/MeV", 1.0), ("cm/MeV", 10.0)]
);
quantity!(
    /// In degrees.
    Angle, &[("deg", 1.0), ("°", 1.0), ("rad", 180.0 / PI), ("mrad", 0.18 / PI)]
);
quantity!(
    /// In per cent.
    Percentage, &[("%", 1.0)]
);

/// The units of a file's numbers, typed as `GeV,cm`, `cm,GeV` or only one of them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Units {
    pub energy: Energy,
    pub length: Length,
}

impl Default for Units {
    fn default() -> Self {
        Self { energy: Energy(1.0), length: Length(1.0) }
    }
}

impl FromStr for Units {
    type Err = Error;
    fn from_str(text: &str) -> Result<Self> {
        let mut energy = None;
        let mut length = None;
        for unit in text.split(',').map(str::trim) {
            let earlier = match (unit_size(unit, ENERGIES), unit_size(unit, LENGTHS)) {
                (Some(size), _) => energy.replace(size),
                (_, Some(size)) => length.replace(size),
                _ => refuse!("unknown unit {unit:?}. Use {} and {}", unit_names(ENERGIES), unit_names(LENGTHS)),
            };
            if earlier.is_some() {
                refuse!("{text:?} has two units of one kind. Give one energy and one length, such as GeV,cm");
            }
        }
        Ok(Self { energy: Energy(energy.unwrap_or(1.0)), length: Length(length.unwrap_or(1.0)) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_any_spacing_and_letter_case() {
        for text in ["5GeV", " 5 gev ", "5e3 MeV", "0.005TeV", "5e9eV"] {
            assert_eq!(text.parse::<Energy>().unwrap(), Energy(5000.0), "{text}");
        }
        assert_eq!("cm, GeV".parse::<Units>().unwrap(), Units { energy: Energy(1e3), length: Length(10.0) });
    }

    #[test]
    fn refuses_what_is_not_a_finite_quantity() {
        assert!("5".parse::<Energy>().unwrap_err().to_string().contains("no unit"));
        for text in ["", "GeV", "5 mm", "nan GeV", "inf MeV", "5 µeV", "1e308 TeV"] {
            assert!(text.parse::<Energy>().is_err(), "{text}");
        }
        assert!("GeV,MeV".parse::<Units>().is_err());
    }
}
