//! Positions in another frame than the detector's, such as the world's of a simulation.

use std::str::FromStr;

use caloscope_core::{Error, Length, Result, invalid, refuse};
use serde::Deserialize;

use crate::Field;

/// The detector's x, y and z in terms of the file's, typed as `x=y,y=z+100mm,z=x-1250mm`.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct Coordinates([Coordinate; 3]);

/// One of the detector's coordinates: the file's `source` times `sign`, plus `offset` in mm.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Coordinate {
    source: Field,
    pub sign: f64,
    pub offset: f64,
}

impl Coordinates {
    pub(crate) fn axes(self) -> [Coordinate; 3] {
        self.0
    }

    /// The detector's coordinate that one of the file's gives. Any other field stays what it is.
    pub(crate) fn target_of(self, field: Field) -> Field {
        self.0.iter().position(|axis| axis.source == field).map_or(field, |axis| Field::OF_POSITION[axis])
    }
}

/// The file's frame is the detector's.
impl Default for Coordinates {
    fn default() -> Self {
        Self(Field::OF_POSITION.map(|source| Coordinate { source, sign: 1.0, offset: -0.0 }))
    }
}

impl FromStr for Coordinates {
    type Err = Error;
    fn from_str(text: &str) -> Result<Self> {
        let mut axes = [None; 3];
        for equation in text.replace('−', "-").replace(char::is_whitespace, "").split(',') {
            let malformed = || {
                invalid!("{equation:?} is not our x, y or z, then = and the file's, perhaps shifted, as in z=-x+1250mm")
            };
            let (target, expression) = equation.split_once('=').ok_or_else(malformed)?;
            let axis = axis_named(target).ok_or_else(malformed)?;
            let (sign, rest) = expression.strip_prefix('-').map_or((1.0, expression), |rest| (-1.0, rest));
            let (source, shift) = rest.split_at(rest.find(['+', '-']).unwrap_or(rest.len()));
            let source = Field::OF_POSITION[axis_named(source).ok_or_else(malformed)?];
            let offset = if shift.is_empty() { 0.0 } else { shift.parse::<Length>()?.0 };
            if axes[axis].replace(Coordinate { source, sign, offset }).is_some() {
                refuse!("{target} is given twice");
            }
        }
        let axes: [Coordinate; 3] = std::array::from_fn(|axis| axes[axis].unwrap_or(Self::default().0[axis]));
        if let Some(unused) = Field::OF_POSITION.into_iter().find(|&own| axes.iter().all(|axis| axis.source != own)) {
            refuse!(
                "{text:?} does not use the file's {unused}. Use each of its x, y and z once; an axis that is not given \
                 keeps the file's own"
            );
        }
        Ok(Self(axes))
    }
}

fn axis_named(name: &str) -> Option<usize> {
    Field::OF_POSITION.iter().position(|field| field.name().eq_ignore_ascii_case(name))
}

impl TryFrom<String> for Coordinates {
    type Error = Error;
    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}
