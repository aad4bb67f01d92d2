//! Hashes that stay the same from one release to the next, for seeds and for the names of stored results.
//!
//! Each value is added under a name that the caller spells out, so renaming a field or a type changes no hash. Tests
//! pin the hashes that reach files. When the meaning of a hash changes, raise its version.

use xxhash_rust::xxh3::Xxh3;

/// ```
/// use caloscope_core::StableHash;
///
/// let beam = |energy| StableHash::new("beam", 1).text("particle", "pi-").number("energy", energy).finish();
/// assert_ne!(beam(5000.0), beam(5001.0));
/// ```
#[derive(Clone)]
#[must_use]
pub struct StableHash(Xxh3);

impl StableHash {
    /// `subject` says what is hashed, so that two kinds of thing with equal values differ.
    pub fn new(subject: &str, version: u32) -> Self {
        Self(Xxh3::new()).integer(subject, version.into())
    }

    pub fn bytes(mut self, name: &str, value: &[u8]) -> Self {
        // Each part follows its length, so that no two lists of parts give the same bytes.
        for part in [name.as_bytes(), value] {
            self.0.update(&(part.len() as u64).to_le_bytes());
            self.0.update(part);
        }
        self
    }

    pub fn text(self, name: &str, value: &str) -> Self {
        self.bytes(name, value.as_bytes())
    }

    /// Also takes another hash, or a flag as 0 or 1.
    pub fn integer(self, name: &str, value: u64) -> Self {
        self.bytes(name, &value.to_le_bytes())
    }

    pub fn number(self, name: &str, value: f64) -> Self {
        // Adding zero turns −0 into 0.
        self.bytes(name, &(value + 0.0).to_le_bytes())
    }

    /// An absent value adds nothing, so a new optional setting changes no hash until it is used.
    pub fn optional_number(self, name: &str, value: Option<f64>) -> Self {
        value.into_iter().fold(self, |hash, value| hash.number(name, value))
    }

    pub fn finish(self) -> u64 {
        self.0.digest()
    }
}
