//! How one number or text is stored in bytes.

use caloscope_core::Result;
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
        self.decode_all(&[bytes])
    }

    /// The values of each of the `parts`, one after the other.
    pub fn decode_all(self, parts: &[&[u8]]) -> Result<Values> {
        let texts = |decode: &dyn Fn(&[u8]) -> String| {
            Values::Texts(
                parts
                    .iter()
                    .flat_map(|part| part.chunks(self.size))
                    .map(|text| decode(text).trim_end_matches('\0').into())
                    .collect(),
            )
        };
        Ok(match (self.kind, self.size) {
            (Kind::Float, 2) => Values::Floats(self.each(parts, |value| f16::from_le_bytes(value).into())),
            (Kind::Float, 4) => Values::Floats(self.each(parts, |value| f32::from_le_bytes(value).into())),
            (Kind::Float, _) => Values::Floats(self.each(parts, f64::from_le_bytes)),
            (Kind::Signed, 1) => Values::Integers(self.each(parts, |value| i8::from_le_bytes(value).into())),
            (Kind::Signed, 2) => Values::Integers(self.each(parts, |value| i16::from_le_bytes(value).into())),
            (Kind::Signed, 4) => Values::Integers(self.each(parts, |value| i32::from_le_bytes(value).into())),
            (Kind::Signed, _) => Values::Integers(self.each(parts, i64::from_le_bytes)),
            (Kind::Unsigned, 1) => Values::Integers(self.each(parts, |[value]| value.into())),
            (Kind::Unsigned, 2) => Values::Integers(self.each(parts, |value| u16::from_le_bytes(value).into())),
            (Kind::Unsigned, 4) => Values::Integers(self.each(parts, |value| u32::from_le_bytes(value).into())),
            // Cell IDs use all 64 bits, so the bits are kept even where the highest becomes a sign.
            (Kind::Unsigned, _) => Values::Integers(self.each(parts, i64::from_le_bytes)),
            (Kind::Text, _) => texts(&|text| String::from_utf8_lossy(text).into()),
            (Kind::WideText, _) => {
                texts(&|text| self.each(&[text], u32::from_le_bytes).into_iter().filter_map(char::from_u32).collect())
            }
        })
    }

    /// Hands each word to `decode` with its least significant byte first.
    fn each<const N: usize, T>(self, parts: &[&[u8]], decode: impl Fn([u8; N]) -> T) -> Vec<T> {
        let mut values = Vec::with_capacity(parts.iter().map(|part| part.len() / N).sum());
        let reversed = |word: &[u8; N]| std::array::from_fn(|at| word[N - 1 - at]);
        for words in parts.iter().map(|part| part.as_chunks::<N>().0.iter()) {
            match self.order {
                Order::Big => values.extend(words.map(reversed).map(&decode)),
                Order::Little => values.extend(words.copied().map(&decode)),
            }
        }
        values
    }
}
