//! What each job asks of a scheduler.

use std::{fmt, num::NonZeroUsize, str::FromStr};

use caloscope_core::{Error, Result, invalid, refuse};

/// What is left out takes the scheduler's default.
#[derive(Clone, Debug)]
pub struct Resources {
    /// Only Slurm has partitions.
    pub partition: Option<PlainName>,
    pub account: Option<PlainName>,
    pub cpus: NonZeroUsize,
    pub memory: Megabytes,
    pub time: Option<Minutes>,
    /// Only the jobs that want a GPU get these.
    pub gpus: Option<NonZeroUsize>,
    /// The most jobs to have in the scheduler's queue at once.
    pub max_jobs: Option<NonZeroUsize>,
}

/// A name without any sign that a scheduler's files would read as a command.
#[derive(Clone, Debug)]
pub struct PlainName(String);

/// It is typed as `4GB` or `500MB`.
#[derive(Clone, Copy, Debug)]
pub struct Megabytes(pub u32);

/// It is typed as `30min`, `12h` or `2d`.
#[derive(Clone, Copy, Debug)]
pub struct Minutes(pub u32);

impl FromStr for PlainName {
    type Err = Error;
    fn from_str(text: &str) -> Result<Self> {
        if text.is_empty() || !text.chars().all(|letter| letter.is_ascii_alphanumeric() || "_-.,".contains(letter)) {
            refuse!("it takes only letters, digits and _-.,");
        }
        Ok(Self(text.to_owned()))
    }
}

impl fmt::Display for PlainName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl FromStr for Megabytes {
    type Err = Error;
    fn from_str(text: &str) -> Result<Self> {
        parse_amount(text, [("MB", 1.0), ("GB", 1024.0), ("TB", 1024.0 * 1024.0)]).map(Self)
    }
}

impl FromStr for Minutes {
    type Err = Error;
    fn from_str(text: &str) -> Result<Self> {
        parse_amount(text, [("min", 1.0), ("h", 60.0), ("d", 1440.0)]).map(Self)
    }
}

/// Gives it in the first of the units, rounded up.
fn parse_amount(text: &str, units: [(&str, f64); 3]) -> Result<u32> {
    let typed = text.trim().to_lowercase();
    let in_unit = |&(unit, size): &(&str, f64)| {
        let number: f64 = typed.strip_suffix(&unit.to_lowercase())?.trim().parse().ok()?;
        Some(number * size)
    };
    let amount = units.iter().filter_map(in_unit).find(|&amount| amount > 0.0 && amount < 1e7);
    let known = units.map(|(unit, _)| unit).join(", ");
    amount
        .map(|amount| amount.ceil() as u32)
        .ok_or_else(|| invalid!("{text:?} is not a positive number followed by one of {known}"))
}
