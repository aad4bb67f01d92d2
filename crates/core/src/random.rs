//! Independent random streams, so that a result depends on neither threads nor the order of work.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_128;

/// A generator of random numbers. [`Seed::stream`] makes one.
pub type Stream = rand_pcg::Pcg64Mcg;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Seed {
    pub number: u64,
    /// Built-in models train on reserved seeds, whose streams no ordinary seed shares.
    pub reserved: bool,
}

impl Seed {
    /// The random numbers for one item, such as an event. Each `purpose` and `index` gives an independent stream.
    pub fn stream(self, purpose: &str, index: u64) -> Stream {
        Stream::new(xxh3_128(format!("{} {} {index} {purpose}", self.number, self.reserved).as_bytes()))
    }
}

impl From<u64> for Seed {
    fn from(number: u64) -> Self {
        Self { number, reserved: false }
    }
}
