//! Which events train a model, which tune it and which test it.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::{Error, Result, invalid, refuse};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Split {
    Train,
    Validation,
    Test,
}

impl FromStr for Split {
    type Err = Error;
    fn from_str(text: &str) -> Result<Self> {
        match text.trim().to_lowercase().as_str() {
            "train" | "training" => Ok(Self::Train),
            "validation" | "valid" | "val" => Ok(Self::Validation),
            "test" | "testing" => Ok(Self::Test),
            _ => Err(invalid!("unknown split {text:?}. Use train, validation or test")),
        }
    }
}

impl fmt::Display for Split {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Train => "train",
            Self::Validation => "validation",
            Self::Test => "test",
        })
    }
}

/// The shares of training, validation and test events, typed as `8:1:1`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct SplitRatio([f64; 3]);

impl SplitRatio {
    /// The share of the events that a split gets, from 0 to 1.
    pub fn share(self, split: Split) -> f64 {
        self.0[split as usize] / self.0.iter().sum::<f64>()
    }

    /// The split of the event with this fingerprint, or with any other evenly distributed number.
    pub fn assign(self, fingerprint: u64) -> Split {
        let [train, validation, test] = self.0;
        // The top 53 bits are as many as an `f64` holds. They give a number from 0 to 1.
        let position = (fingerprint >> 11) as f64 / (1_u64 << 53) as f64 * (train + validation + test);
        if position < train {
            Split::Train
        } else if position < train + validation {
            Split::Validation
        } else {
            Split::Test
        }
    }
}

impl Default for SplitRatio {
    fn default() -> Self {
        Self([8.0, 1.0, 1.0])
    }
}

impl FromStr for SplitRatio {
    type Err = Error;
    fn from_str(text: &str) -> Result<Self> {
        let shares: Option<Vec<f64>> = text.split(':').map(|share| share.trim().parse().ok()).collect();
        match shares.as_deref() {
            Some(&[train, validation, test]) if are_valid_shares(train, validation, test) => {
                Ok(Self([train, validation, test]))
            }
            _ => refuse!("{text:?} is not training:validation:test, such as 8:1:1, with the first two above zero"),
        }
    }
}

fn are_valid_shares(train: f64, validation: f64, test: f64) -> bool {
    train > 0.0 && validation > 0.0 && test >= 0.0 && (train + validation + test).is_finite()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn events_fall_into_splits_in_proportion() {
        let ratio: SplitRatio = "2:1:7".parse().unwrap();
        let mut counts = [0_i32; 3];
        for index in 0..10_000_u32 {
            counts[ratio.assign(xxhash_rust::xxh3::xxh3_64(&index.to_le_bytes())) as usize] += 1;
        }
        assert!(
            counts.iter().zip([2000, 1000, 7000]).all(|(found, expected)| (found - expected).abs() < 150),
            "{counts:?}"
        );
    }
}
