//! One angle of a beam, or a range of them.

use std::{fmt, str::FromStr};

use rand::Rng;
use serde::{Deserialize, Serialize};

use crate::{Angle, Error, Result, Stream, refuse, units::TomlQuantity};

/// Typed as `10deg`, or as `0deg..20deg` for angles that are spread evenly.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "TomlQuantity", into = "String")]
pub struct AngleRange {
    pub low: Angle,
    pub high: Angle,
}

impl AngleRange {
    pub const ALL_AROUND: Self = Self { low: Angle(0.0), high: Angle(360.0) };

    pub fn is_fixed(self) -> bool {
        self.low == self.high
    }

    /// In radians. A fixed angle takes no random number.
    pub fn draw(self, random: &mut Stream) -> f64 {
        let beyond_low = if self.is_fixed() { 0.0 } else { (self.high.0 - self.low.0) * random.random::<f64>() };
        (self.low.0 + beyond_low).to_radians()
    }
}

impl FromStr for AngleRange {
    type Err = Error;
    fn from_str(text: &str) -> Result<Self> {
        let (low, high) = text.split_once("..").unwrap_or((text, text));
        let range = Self { low: low.parse()?, high: high.parse()? };
        if range.low > range.high {
            refuse!("{text:?} runs backwards. Give the lower angle first, as in 0deg..20deg");
        }
        if !(range.high.0 - range.low.0).is_finite() {
            refuse!("{text:?} is too wide. Give a range such as 0deg..20deg");
        }
        Ok(range)
    }
}

impl fmt::Display for AngleRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_fixed() { self.low.fmt(f) } else { write!(f, "{}..{}", self.low, self.high) }
    }
}

impl TryFrom<TomlQuantity> for AngleRange {
    type Error = Error;
    fn try_from(written: TomlQuantity) -> Result<Self> {
        written.into_text().parse()
    }
}

impl From<AngleRange> for String {
    fn from(range: AngleRange) -> Self {
        range.to_string()
    }
}
