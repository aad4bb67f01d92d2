//! Reads the pages of one column in one cluster.

use std::{collections::VecDeque, sync::Arc};

use caloscope_core::Result;
use xxhash_rust::xxh3::xxh3_64;

use super::{coding::ColumnCoding, frames::Locator};
use crate::{
    formats::root::{file::RootFile, zip::unzip},
    limits::piece,
    refusals::damaged,
};

#[derive(Clone, Copy)]
pub struct Page {
    pub locator: Locator,
    /// How many numbers it holds.
    pub count: u64,
    pub has_checksum: bool,
}

pub struct PageReader {
    file: Arc<RootFile>,
    pub coding: ColumnCoding,
    /// How many zeros are still due before the first page.
    leading_zeros: u64,
    pages: VecDeque<Page>,
    /// The current page, unpacked.
    bytes: Vec<u8>,
    bytes_taken: usize,
}

impl PageReader {
    pub fn new(file: Arc<RootFile>, coding: ColumnCoding, leading_zeros: u64, pages: &[Page]) -> Self {
        let pages = pages.iter().copied().filter(|page| page.count > 0).collect();
        Self { file, coding, leading_zeros, pages, bytes: Vec::new(), bytes_taken: 0 }
    }

    pub fn has_ended(&self) -> bool {
        self.pages.is_empty() && self.bytes_taken == self.bytes.len()
    }

    /// The bytes of the next `count` numbers.
    pub fn take(&mut self, count: usize) -> Result<Vec<u8>> {
        let zeros = self.leading_zeros.min(count as u64);
        self.leading_zeros -= zeros;
        let mut bytes = vec![0; zeros as usize * self.coding.element.size()];
        let size = count * self.coding.element.size();
        while bytes.len() < size {
            if self.bytes_taken == self.bytes.len() {
                let page = self.pages.pop_front().ok_or_else(|| damaged("a column has too few values"))?;
                self.bytes = self.read(page)?;
                self.bytes_taken = 0;
            }
            let end = self.bytes.len().min(self.bytes_taken + size - bytes.len());
            bytes.extend_from_slice(&self.bytes[self.bytes_taken..end]);
            self.bytes_taken = end;
        }
        Ok(bytes)
    }

    fn read(&self, page: Page) -> Result<Vec<u8>> {
        piece("a page", page.count * self.coding.element.size() as u64)?;
        let Locator { offset, size } = page.locator;
        let packed = self.file.read(offset, size)?;
        if page.has_checksum && self.file.read(offset + size, 8)? != xxh3_64(&packed).to_le_bytes() {
            return Err(damaged("a page has the wrong checksum"));
        }
        let count = page.count as usize;
        Ok(self.coding.unpack(unzip(&packed, (count * self.coding.bits).div_ceil(8))?, count))
    }
}
