//! How many particles an event has.

use std::{fmt, str::FromStr};

use rand::Rng;
use serde::{Deserialize, Serialize};

use crate::{Error, Result, Stream, invalid, refuse};

pub const MAX_PARTICLES: u32 = 10_000;
const MAX_ENTRIES: usize = 32;

/// A number, a range such as `0..50`, or a list of those such as `1,1,2,5..9`.
///
/// Each entry of the list is as likely as any other, and so is each number of a range.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "TomlMultiplicity", into = "String")]
pub struct Multiplicity {
    /// The first and the last number of each entry. An array lets a beam be copied.
    entries: [[u16; 2]; MAX_ENTRIES],
    length: usize,
}

impl Multiplicity {
    pub const ONE: Self = Self { entries: [[1; 2]; MAX_ENTRIES], length: 1 };

    pub(super) fn up_to(most: u32) -> Self {
        let mut entries = Self::ONE.entries;
        entries[0] = [0, most.min(MAX_PARTICLES) as u16];
        Self { entries, length: 1 }
    }

    fn entries(&self) -> &[[u16; 2]] {
        &self.entries[..self.length]
    }

    pub fn most(&self) -> u32 {
        self.entries().iter().map(|&[_, last]| last.into()).max().unwrap_or(0)
    }

    pub fn mean(&self) -> f64 {
        self.entries().as_flattened().iter().copied().map(f64::from).sum::<f64>() / (2 * self.length) as f64
    }

    /// A fixed number takes no random one.
    pub fn draw(&self, random: &mut Stream) -> u32 {
        let entry = if self.length > 1 { random.random_range(0..self.length) } else { 0 };
        let [first, last] = self.entries[entry].map(u32::from);
        if first < last { random.random_range(first..=last) } else { first }
    }
}

impl FromStr for Multiplicity {
    type Err = Error;
    fn from_str(text: &str) -> Result<Self> {
        let number = |digits: &str| {
            digits.trim().parse::<u16>().ok().filter(|&number| u32::from(number) <= MAX_PARTICLES).ok_or_else(|| {
                invalid!("{text:?} is no multiplicity. Give numbers up to {MAX_PARTICLES}, as in 2, 0..50 or 1,2,5")
            })
        };
        let mut multiplicity = Self { length: text.split(',').count(), ..Self::ONE };
        if multiplicity.length > MAX_ENTRIES {
            refuse!("the multiplicity has {} entries, and the limit is {MAX_ENTRIES}. Use ranges", multiplicity.length);
        }
        for (entry, written) in multiplicity.entries.iter_mut().zip(text.split(',')) {
            let (first, last) = written.split_once("..").unwrap_or((written, written));
            *entry = [number(first)?, number(last)?];
            if entry[0] > entry[1] {
                refuse!("{written:?} runs backwards. Give the lower number first, as in 0..50");
            }
        }
        if multiplicity.most() == 0 {
            refuse!("with a multiplicity of {text}, no event has a particle. Give a number above zero");
        }
        Ok(multiplicity)
    }
}

/// Hashes and the names of random streams hold this text, so it must never change.
impl fmt::Display for Multiplicity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let entry =
            |&[first, last]: &[u16; 2]| if first == last { first.to_string() } else { format!("{first}..{last}") };
        f.write_str(&self.entries().iter().map(entry).collect::<Vec<_>>().join(","))
    }
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a number, a list of numbers, or a range such as \"0..50\"")]
enum TomlMultiplicity {
    Text(String),
    Number(i64),
    List(Vec<i64>),
}

impl TryFrom<TomlMultiplicity> for Multiplicity {
    type Error = Error;
    fn try_from(written: TomlMultiplicity) -> Result<Self> {
        match written {
            TomlMultiplicity::Text(text) => text.parse(),
            TomlMultiplicity::Number(number) => number.to_string().parse(),
            TomlMultiplicity::List(list) => list.iter().map(i64::to_string).collect::<Vec<_>>().join(",").parse(),
        }
    }
}

impl From<Multiplicity> for String {
    fn from(multiplicity: Multiplicity) -> Self {
        multiplicity.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Seed;

    #[test]
    fn each_entry_of_a_list_is_as_likely_as_any_other() {
        let multiplicity: Multiplicity = "1, 1, 3..4".parse().unwrap();
        let mut random = Seed::from(1).stream("test", 0);
        let mut counts = [0_i32; 5];
        (0..6000).for_each(|_| counts[multiplicity.draw(&mut random) as usize] += 1);
        assert!(counts.iter().zip([0, 4000, 0, 1000, 1000]).all(|(count, due)| (count - due).abs() <= due / 10));
        assert_eq!((multiplicity.to_string().as_str(), multiplicity.most()), ("1,1,3..4", 4));
        assert!(["", "0", "-1", "3..2", "1.5", "10001"].iter().all(|text| text.parse::<Multiplicity>().is_err()));
    }
}
