//! The ways in which a column's numbers are packed into a page.

use super::frames::little_endian;
use crate::formats::element::{ByteOrder, Element, ElementKind};

#[derive(Clone, Copy)]
pub struct ColumnCoding {
    /// What the numbers are once unpacked.
    pub element: Element,
    /// The bits of each in a page.
    pub bits: usize,
    packing: Packing,
    /// Whether they are the ends of lists, and not values.
    pub is_index: bool,
}

#[derive(Clone, Copy)]
enum Packing {
    Plain,
    /// All first bytes, then all second bytes, and so on.
    Split,
    /// Split, with the sign in the lowest bit.
    Zigzag,
    /// Split, with each number stored as its difference from the one before.
    Delta,
    /// A bit for each boolean.
    Boolean,
    /// The leading bits of each float.
    Truncated,
    /// Equal steps from one end of a range to the other.
    Quantised {
        min: f64,
        max: f64,
    },
}

impl ColumnCoding {
    /// By the specification's table of column types. `None` for a type that is not in it.
    pub fn new(column_type: u64, bits: u64, [min, max]: [f64; 2]) -> Option<Self> {
        use ElementKind::{Float, Signed, Unsigned};
        let size = bits as usize / 8;
        let (kind, size, packing) = match column_type {
            0x00 if bits == 1 => (Unsigned, 1, Packing::Boolean),
            0x1c if (10..32).contains(&bits) => (Float, 4, Packing::Truncated),
            0x1d if (1..=32).contains(&bits) => (Float, 8, Packing::Quantised { min, max }),
            _ if !bits.is_multiple_of(8) => return None,
            0x02 | 0x03 | 0x05 | 0x07 | 0x09 => (Signed, size, Packing::Plain),
            0x01 | 0x04 | 0x06 | 0x08 | 0x0a | 0x0e | 0x0f => (Unsigned, size, Packing::Plain),
            0x0b..=0x0d => (Float, size, Packing::Plain),
            0x11 | 0x13 | 0x15 => (Signed, size, Packing::Zigzag),
            0x12 | 0x14 | 0x16 => (Unsigned, size, Packing::Split),
            0x17..=0x19 => (Float, size, Packing::Split),
            0x1a | 0x1b => (Unsigned, size, Packing::Delta),
            _ => return None,
        };
        let element = Element::new(kind, size, ByteOrder::Little)?;
        let is_index = [0x0e, 0x0f, 0x1a, 0x1b].contains(&column_type);
        Some(Self { element, bits: bits as usize, packing, is_index })
    }

    /// Turns a page with `count` numbers into their plain bytes.
    pub fn unpack(self, page: Vec<u8>, count: usize) -> Vec<u8> {
        match self.packing {
            Packing::Plain => page,
            Packing::Split => self.unsplit(&page, count),
            Packing::Zigzag => {
                self.map(self.unsplit(&page, count), |number| (number >> 1) ^ (number & 1).wrapping_neg())
            }
            Packing::Delta => {
                let mut sum = 0_u64;
                self.map(self.unsplit(&page, count), |difference| {
                    sum = sum.wrapping_add(difference);
                    sum
                })
            }
            Packing::Boolean => self.widen(&page, count, |bit| bit),
            Packing::Truncated => self.widen(&page, count, |leading_bits| leading_bits << (32 - self.bits)),
            Packing::Quantised { min, max } => {
                let last_step = ((1_u64 << self.bits) - 1) as f64;
                self.widen(&page, count, |step| (min + (max - min) * step as f64 / last_step).to_bits())
            }
        }
    }

    fn unsplit(self, page: &[u8], count: usize) -> Vec<u8> {
        let mut bytes = vec![0; page.len()];
        for (index, plane) in page.chunks_exact(count).enumerate() {
            bytes.chunks_exact_mut(self.element.size()).zip(plane).for_each(|(number, &byte)| number[index] = byte);
        }
        bytes
    }

    fn map(self, mut bytes: Vec<u8>, mut decode: impl FnMut(u64) -> u64) -> Vec<u8> {
        let size = self.element.size();
        for number in bytes.chunks_exact_mut(size) {
            number.copy_from_slice(&decode(little_endian(number)).to_le_bytes()[..size]);
        }
        bytes
    }

    /// For numbers that take no whole bytes in the page.
    fn widen(self, page: &[u8], count: usize, decode: impl Fn(u64) -> u64) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(count * self.element.size());
        for first_bit in (0..count).map(|index| index * self.bits) {
            // Up to 32 bits lie within five bytes.
            let window = &page[first_bit / 8..page.len().min(first_bit / 8 + 5)];
            let stored = little_endian(window) >> (first_bit % 8) & ((1 << self.bits) - 1);
            bytes.extend(&decode(stored).to_le_bytes()[..self.element.size()]);
        }
        bytes
    }
}
