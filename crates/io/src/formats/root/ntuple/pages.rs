//! Unpacks the pages of one column in one cluster.

use std::{collections::VecDeque, sync::Arc};

use caloscope_core::Result;
use xxhash_rust::xxh3::xxh3_64;

use super::frames::Locator;
use crate::{
    formats::{
        damaged,
        element::{Element, Kind, Order},
        root::{file::RootFile, zip::unzip},
    },
    limits::piece,
};

#[derive(Clone, Copy)]
pub struct Page {
    pub locator: Locator,
    pub count: u64,
    pub has_checksum: bool,
}

/// How a column's numbers are stored.
#[derive(Clone, Copy)]
pub struct Coding {
    /// What they are once unpacked.
    pub element: Element,
    bits: usize,
    packing: Packing,
    is_index: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Packing {
    Plain,
    /// All first bytes, then all second bytes, and so on.
    Split,
    /// Split, with the sign in the lowest bit.
    Zigzag,
    /// Split, and each less the one before.
    Delta,
    /// A boolean, or the leading bits of a float.
    Bits,
    /// Steps from one end of a range to the other.
    Steps([f64; 2]),
}

impl Coding {
    /// By the specification's table of column types.
    pub fn new(code: u64, bits: u64, range: [f64; 2]) -> Option<Self> {
        use {Kind::*, Packing::*};
        let size = bits as usize / 8;
        let (kind, size, packing) = match code {
            0x00 if bits == 1 => (Unsigned, 1, Bits),
            0x1c if (10..32).contains(&bits) => (Float, 4, Bits),
            0x1d if (1..=32).contains(&bits) => (Float, 8, Steps(range)),
            _ if !bits.is_multiple_of(8) => return None,
            0x02 | 0x03 | 0x05 | 0x07 | 0x09 => (Signed, size, Plain),
            0x01 | 0x04 | 0x06 | 0x08 | 0x0a | 0x0e | 0x0f => (Unsigned, size, Plain),
            0x0b..=0x0d => (Float, size, Plain),
            0x11 | 0x13 | 0x15 => (Signed, size, Zigzag),
            0x12 | 0x14 | 0x16 => (Unsigned, size, Split),
            0x17..=0x19 => (Float, size, Split),
            0x1a | 0x1b => (Unsigned, size, Delta),
            _ => return None,
        };
        let (element, is_index) = (Element::new(kind, size, Order::Little)?, [0x0e, 0x0f, 0x1a, 0x1b].contains(&code));
        Some(Self { element, bits: bits as usize, packing, is_index })
    }

    pub fn is_index(self) -> bool {
        self.is_index
    }

    /// The bytes of `count` plain elements.
    fn unpack(self, stored: Vec<u8>, count: usize) -> Vec<u8> {
        let size = self.element.size();
        let mut bytes = vec![0; count * size];
        let number = |bytes: &[u8]| bytes.iter().rfold(0, |number, &byte| number << 8 | u64::from(byte));
        match self.packing {
            Packing::Plain => return stored,
            Packing::Split | Packing::Zigzag | Packing::Delta => {
                for (at, plane) in stored.chunks_exact(count).enumerate() {
                    bytes.chunks_exact_mut(size).zip(plane).for_each(|(element, &byte)| element[at] = byte);
                }
            }
            Packing::Bits | Packing::Steps(_) => {}
        }
        let mut previous = 0_u64;
        for (at, element) in bytes.chunks_exact_mut(size).enumerate().take_while(|_| self.packing != Packing::Split) {
            let bits = || {
                let (first, window) = (at * self.bits, &stored[at * self.bits / 8..]);
                number(&window[..window.len().min(5)]) >> (first % 8) & ((1 << self.bits) - 1)
            };
            previous = match self.packing {
                Packing::Zigzag => (number(element) >> 1) ^ (number(element) & 1).wrapping_neg(),
                Packing::Delta => previous.wrapping_add(number(element)),
                Packing::Steps([low, high]) => {
                    (low + (high - low) * bits() as f64 / ((1_u64 << self.bits) - 1) as f64).to_bits()
                }
                _ if size == 1 => bits(),
                _ => bits() << (32 - self.bits),
            };
            element.copy_from_slice(&previous.to_le_bytes()[..size]);
        }
        bytes
    }
}

pub struct Pages {
    file: Arc<RootFile>,
    pub coding: Coding,
    pages: VecDeque<Page>,
    /// The current page's elements, and how many of their bytes are gone.
    bytes: Vec<u8>,
    taken: usize,
}

impl Pages {
    pub fn new(file: Arc<RootFile>, coding: Coding, pages: &[Page]) -> Self {
        Self {
            file,
            coding,
            pages: pages.iter().copied().filter(|page| page.count > 0).collect(),
            bytes: Vec::new(),
            taken: 0,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.pages.is_empty() && self.taken == self.bytes.len()
    }

    /// The bytes of the next `count` elements.
    pub fn take(&mut self, count: usize) -> Result<Vec<u8>> {
        let (mut bytes, size) = (Vec::new(), count * self.coding.element.size());
        while bytes.len() < size {
            if self.taken == self.bytes.len() {
                let page = self.pages.pop_front().ok_or_else(|| damaged("a column has too few values"))?;
                (self.bytes, self.taken) = (self.read(page)?, 0);
            }
            let end = self.bytes.len().min(self.taken + size - bytes.len());
            bytes.extend_from_slice(&self.bytes[std::mem::replace(&mut self.taken, end)..end]);
        }
        Ok(bytes)
    }

    fn read(&self, Page { locator: Locator { at, size }, count, has_checksum }: Page) -> Result<Vec<u8>> {
        piece("a page", count * self.coding.element.size() as u64)?;
        let packed = self.file.read(at, size)?;
        if has_checksum && self.file.read(at + size, 8)? != xxh3_64(&packed).to_le_bytes() {
            return Err(damaged("a page has the wrong checksum"));
        }
        Ok(self.coding.unpack(unzip(&packed, (count as usize * self.coding.bits).div_ceil(8))?, count as usize))
    }
}
