//! Envelopes, and the frames and little-endian numbers in them.

use caloscope_core::Result;
use xxhash_rust::xxh3::xxh3_64;

use crate::{
    formats::root::{file::RootFile, zip::unzip},
    limits::piece,
    refusals::{damaged, unsupported},
};

/// The fix for an RNTuple with features that caloscope does not read.
pub const SAVE_AS_TTREE: &str = "Save it as a TTree";

/// Where some bytes are in the file.
#[derive(Clone, Copy)]
pub struct Locator {
    pub offset: u64,
    pub size: u64,
}

/// A packed block of metadata, with a checksum.
#[derive(Clone, Copy)]
pub struct Envelope {
    pub locator: Locator,
    pub unpacked_size: u64,
}

impl Envelope {
    /// Gives what lies between its type and its checksum.
    pub fn read(self, file: &RootFile) -> Result<Vec<u8>> {
        let packed = file.read(self.locator.offset, self.locator.size)?;
        match unzip(&packed, piece("an envelope", self.unpacked_size)?)?.split_last_chunk() {
            Some((checked, &checksum)) if checked.len() >= 8 && xxh3_64(checked) == u64::from_le_bytes(checksum) => {
                Ok(checked[8..].to_vec())
            }
            _ => Err(damaged("an envelope has the wrong checksum")),
        }
    }
}

/// The bytes of a frame that are yet to be read.
pub struct Frame<'a>(pub &'a [u8]);

impl<'a> Frame<'a> {
    fn bytes(&mut self, count: usize) -> Result<&'a [u8]> {
        self.0.split_off(..count).ok_or_else(|| damaged("a frame ends early"))
    }

    /// An unsigned number of `size` bytes.
    pub fn number(&mut self, size: usize) -> Result<u64> {
        self.bytes(size).map(little_endian)
    }

    pub fn text(&mut self) -> Result<String> {
        let size = self.number(4)?;
        Ok(String::from_utf8_lossy(self.bytes(size as usize)?).into_owned())
    }

    /// Refuses any feature that a reader must know. Version 1.0 has none.
    pub fn check_features(&mut self) -> Result<()> {
        if self.number(8)? != 0 {
            return Err(unsupported("features of RNTuple beyond version 1.0", SAVE_AS_TTREE));
        }
        Ok(())
    }

    /// A frame within this one. Whatever a newer version has added at its end is skipped.
    pub fn frame(&mut self) -> Result<Self> {
        // The size includes its own eight bytes, and is negative for a list.
        let size = self.number(8)?.cast_signed().unsigned_abs();
        self.bytes(size.wrapping_sub(8) as usize).map(Self)
    }

    /// Reads the number of items in a list frame, and then each with `parse`.
    pub fn items<T>(&mut self, mut parse: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        (0..self.number(4)?).map(|_| parse(self)).collect()
    }

    /// A list frame whose items are frames.
    pub fn list<T>(&mut self, mut parse: impl FnMut(Self) -> Result<T>) -> Result<Vec<T>> {
        self.frame()?.items(|list| parse(list.frame()?))
    }

    pub fn locator(&mut self) -> Result<Locator> {
        // A size with the sign bit announces another kind of locator, which is for sizes far past our limit.
        let size = piece("a page or an envelope", self.number(4)?)? as u64;
        Ok(Locator { size, offset: self.number(8)? })
    }
}

/// An unsigned number of up to eight bytes.
pub fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rfold(0, |number, &byte| number << 8 | u64::from(byte))
}
