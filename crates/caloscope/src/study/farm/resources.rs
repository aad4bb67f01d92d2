//! What each job asks of a scheduler.

use std::{num::NonZeroUsize, str::FromStr};

use caloscope_core::{Error, Result, invalid, refuse};

/// What is left out is the scheduler's default.
#[derive(Clone, Debug)]
pub struct Resources {
    pub partition: Option<String>,
    pub account: Option<String>,
    pub cpus: NonZeroUsize,
    pub memory: Megabytes,
    pub time: Option<Minutes>,
    /// For the jobs that run networks.
    pub gpus: Option<NonZeroUsize>,
}

/// Typed as `4GB` or `500MB`.
#[derive(Clone, Copy, Debug)]
pub struct Megabytes(pub u32);

/// Typed as `30min`, `12h` or `2d`.
#[derive(Clone, Copy, Debug)]
pub struct Minutes(pub u32);

impl Resources {
    pub(super) fn check(&self) -> Result<()> {
        for (option, name) in [("--partition", &self.partition), ("--account", &self.account)] {
            let is_plain =
                |name: &str| name.chars().all(|letter| letter.is_ascii_alphanumeric() || "_-.,".contains(letter));
            if name.as_deref().is_some_and(|name| name.is_empty() || !is_plain(name)) {
                refuse!("{option} takes only letters, digits and _-.,");
            }
        }
        Ok(())
    }
}

fn amount(text: &str, units: [(&str, f64); 3]) -> Result<u32> {
    let typed = text.trim().to_lowercase();
    let amounts = units
        .iter()
        .filter_map(|(unit, size)| Some(typed.strip_suffix(&unit.to_lowercase())?.trim().parse::<f64>().ok()? * size));
    let known = units.map(|(unit, _)| unit).join(", ");
    let amount = amounts.into_iter().find(|amount| *amount > 0.0 && *amount < 1e7);
    amount
        .map(|amount| amount.ceil() as u32)
        .ok_or_else(|| invalid!("{text:?} is not a positive number followed by one of {known}"))
}

impl FromStr for Megabytes {
    type Err = Error;
    fn from_str(text: &str) -> Result<Self> {
        amount(text, [("MB", 1.0), ("GB", 1024.0), ("TB", 1024.0 * 1024.0)]).map(Self)
    }
}

impl FromStr for Minutes {
    type Err = Error;
    fn from_str(text: &str) -> Result<Self> {
        amount(text, [("min", 1.0), ("h", 60.0), ("d", 1440.0)]).map(Self)
    }
}
