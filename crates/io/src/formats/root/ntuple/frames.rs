//! Envelopes, and the frames and little-endian numbers in them.

use caloscope_core::{Result, refuse};
use xxhash_rust::xxh3::xxh3_64;

use crate::{
    formats::{
        damaged,
        root::{file::RootFile, zip::unzip},
    },
    limits::piece,
};

/// Where some bytes are in the file.
#[derive(Clone, Copy)]
pub struct Locator {
    pub at: u64,
    pub size: u64,
}

/// What lies between an envelope's type and its checksum.
pub fn envelope(file: &RootFile, locator: Locator, size: u64) -> Result<Vec<u8>> {
    let bytes = unzip(&file.read(locator.at, locator.size)?, piece("an envelope", size)?)?;
    match bytes.split_last_chunk() {
        Some((checked, &checksum)) if checked.len() >= 8 && xxh3_64(checked) == u64::from_le_bytes(checksum) => {
            Ok(checked[8..].to_vec())
        }
        _ => Err(damaged("an envelope has the wrong checksum")),
    }
}

/// The bytes that are yet to be read.
pub struct Frame<'a>(pub &'a [u8]);

impl<'a> Frame<'a> {
    fn bytes(&mut self, count: usize) -> Result<&'a [u8]> {
        self.0.split_off(..count).ok_or_else(|| damaged("a frame ends early"))
    }

    /// An unsigned number of `size` bytes.
    pub fn number(&mut self, size: usize) -> Result<u64> {
        Ok(self.bytes(size)?.iter().rfold(0, |number, &byte| number << 8 | u64::from(byte)))
    }

    pub fn text(&mut self) -> Result<String> {
        let size = self.number(4)?;
        Ok(String::from_utf8_lossy(self.bytes(size as usize)?).into_owned())
    }

    /// Refuses any feature that a reader must know. Version 1.0 has none.
    pub fn features(&mut self) -> Result<()> {
        if self.number(8)? != 0 {
            refuse!("it uses features of RNTuple beyond version 1.0. Save it as a TTree");
        }
        Ok(())
    }

    /// A frame within this one. Whatever a newer version has added at its end is skipped.
    pub fn frame(&mut self) -> Result<Self> {
        let size = self.number(8)?.cast_signed().unsigned_abs();
        self.bytes(size.wrapping_sub(8) as usize).map(Self)
    }

    /// The items of a list frame, after their number.
    pub fn items<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        (0..self.number(4)?).map(|_| item(self)).collect()
    }

    /// A list frame whose items are frames.
    pub fn list<T>(&mut self, mut item: impl FnMut(Self) -> Result<T>) -> Result<Vec<T>> {
        self.frame()?.items(|list| item(list.frame()?))
    }

    pub fn locator(&mut self) -> Result<Locator> {
        // The other kind, which has the sign bit, is for sizes far past the limit.
        let size = piece("a page or an envelope", self.number(4)?)? as u64;
        Ok(Locator { size, at: self.number(8)? })
    }
}
