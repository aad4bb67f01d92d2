//! Cell indices that count from another number than 0.

use std::str::FromStr;

use caloscope_core::{Error, Result, invalid, refuse};
use serde::Deserialize;

use crate::{Field, cell_finder::FirstCell};

/// The index of a file's first column, row and layer, typed as `1` for all or as `layer=1,row=-9`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(try_from = "NumberOrText")]
pub struct FirstIndex {
    common: Option<i32>,
    /// In the order of [`Field::OF_CELL`].
    by_axis: [Option<i32>; 3],
}

impl FirstIndex {
    /// `own_first` is where the axis begins by its own kind, as a signed bit field does.
    pub(crate) fn of(self, axis: usize, own_first: Option<FirstCell>) -> FirstCell {
        let at = |first: i32| FirstCell::At(first.into());
        self.by_axis[axis].map(at).or(own_first).unwrap_or(at(self.common.unwrap_or(0)))
    }
}

impl FromStr for FirstIndex {
    type Err = Error;
    fn from_str(text: &str) -> Result<Self> {
        let mut first = Self::default();
        for part in text.split(',') {
            let malformed =
                || invalid!("{part:?} is not a whole number such as 1, or column, row or layer with = and one");
            let (stated, number) = match part.split_once('=') {
                Some((name, number)) => {
                    let axis = Field::OF_CELL.iter().position(|field| field.name().eq_ignore_ascii_case(name.trim()));
                    (&mut first.by_axis[axis.ok_or_else(malformed)?], number)
                }
                None => (&mut first.common, part),
            };
            if stated.replace(number.trim().parse().map_err(|_| malformed())?).is_some() {
                refuse!("{text:?} has two numbers for the same axis. Name each, as in column=1,row=1,layer=0");
            }
        }
        Ok(first)
    }
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a whole number, or a text such as \"layer=1\"")]
enum NumberOrText {
    Number(i32),
    Text(String),
}

impl TryFrom<NumberOrText> for FirstIndex {
    type Error = Error;
    fn try_from(value: NumberOrText) -> Result<Self> {
        match value {
            NumberOrText::Number(number) => Ok(Self { common: Some(number), ..Self::default() }),
            NumberOrText::Text(text) => text.parse(),
        }
    }
}
