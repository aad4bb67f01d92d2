//! How one number or text is stored in bytes.

use caloscope_core::{Result, refuse};
use half::f16;

use crate::column::Values;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Float,
    Signed,
    Unsigned,
    /// UTF-8, padded with zeros.
    Text,
    /// UTF-32, padded with zeros.
    WideText,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Order {
    Little,
    Big,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Element {
    kind: Kind,
    size: usize,
    order: Order,
}

impl Element {
    /// `None` for a size that caloscope does not read.
    pub fn new(kind: Kind, size: usize, order: Order) -> Option<Self> {
        let is_known = match kind {
            Kind::Float => [2, 4, 8].contains(&size),
            Kind::Signed | Kind::Unsigned => [1, 2, 4, 8].contains(&size),
            Kind::Text | Kind::WideText => size > 0,
        };
        is_known.then_some(Self { kind, size, order })
    }

    pub fn size(self) -> usize {
        self.size
    }

    pub fn decode(self, bytes: &[u8]) -> Result<Values> {
        let texts = |decode: &dyn Fn(&[u8]) -> String| {
            Values::Texts(bytes.chunks(self.size).map(|text| decode(text).trim_end_matches('\0').into()).collect())
        };
        Ok(match (self.kind, self.size) {
            (Kind::Float, 2) => Values::Floats(self.each(bytes, |value| f16::from_le_bytes(value).into())),
            (Kind::Float, 4) => Values::Floats(self.each(bytes, |value| f32::from_le_bytes(value).into())),
            (Kind::Float, _) => Values::Floats(self.each(bytes, f64::from_le_bytes)),
            (Kind::Signed, 1) => Values::Integers(self.each(bytes, |value| i8::from_le_bytes(value).into())),
            (Kind::Signed, 2) => Values::Integers(self.each(bytes, |value| i16::from_le_bytes(value).into())),
            (Kind::Signed, 4) => Values::Integers(self.each(bytes, |value| i32::from_le_bytes(value).into())),
            (Kind::Signed, _) => Values::Integers(self.each(bytes, i64::from_le_bytes)),
            (Kind::Unsigned, 1) => Values::Integers(self.each(bytes, |[value]| value.into())),
            (Kind::Unsigned, 2) => Values::Integers(self.each(bytes, |value| u16::from_le_bytes(value).into())),
            (Kind::Unsigned, 4) => Values::Integers(self.each(bytes, |value| u32::from_le_bytes(value).into())),
            (Kind::Unsigned, _) => match self.each(bytes, i64::from_le_bytes) {
                values if values.iter().any(|&value| value < 0) => refuse!("it holds a number above {}", i64::MAX),
                values => Values::Integers(values),
            },
            (Kind::Text, _) => texts(&|text| String::from_utf8_lossy(text).into()),
            (Kind::WideText, _) => {
                texts(&|text| self.each(text, u32::from_le_bytes).into_iter().filter_map(char::from_u32).collect())
            }
        })
    }

    /// Hands each word to `decode` with its least significant byte first.
    fn each<const N: usize, T>(self, bytes: &[u8], decode: impl Fn([u8; N]) -> T) -> Vec<T> {
        let words = bytes.as_chunks::<N>().0.iter().copied();
        let reversed = |word: [u8; N]| std::array::from_fn(|at| word[N - 1 - at]);
        if self.order == Order::Big { words.map(reversed).map(decode).collect() } else { words.map(decode).collect() }
    }
}
