//! Whether hits lie in a detector's cells or keep their own coordinates.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{Detector, Error, HitScale, Result};

/// The value of the option «detector»: a detector, or `points`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Geometry {
    #[serde(rename = "grid")]
    Detector(Detector),
    /// No cells. A trained model keeps the scale of its training hits, to recognise events in another unit.
    Points(Option<HitScale>),
}

impl Geometry {
    pub fn name(&self) -> &str {
        self.detector().map_or("points", Detector::name)
    }

    pub fn detector(&self) -> Option<&Detector> {
        match self {
            Self::Detector(detector) => Some(detector),
            Self::Points(_) => None,
        }
    }

    /// Whether a model that was trained for one geometry can be used with the other.
    pub fn matches(&self, other: &Self) -> bool {
        self.detector().map(Detector::geometry_id) == other.detector().map(Detector::geometry_id)
    }
}

impl From<Detector> for Geometry {
    fn from(detector: Detector) -> Self {
        Self::Detector(detector)
    }
}

impl FromStr for Geometry {
    type Err = Error;
    fn from_str(name: &str) -> Result<Self> {
        if name.eq_ignore_ascii_case("points") { Ok(Self::Points(None)) } else { Detector::open(name).map(Self::from) }
    }
}
