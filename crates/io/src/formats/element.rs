//! How one number or text is stored in bytes.

use caloscope_core::Result;
use half::f16;

use crate::column::Values;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ElementKind {
    Float,
    Signed,
    Unsigned,
    /// A float as a count of equal steps from `min`, as in ROOT's `Double32_t` with a range.
    Scaled {
        min: f64,
        steps_per_unit: f64,
    },
    /// A float's exponent in one byte, and its sign and shortened mantissa in two, as in ROOT's `Float16_t`.
    Truncated {
        mantissa_bits: u32,
    },
    /// UTF-8 that ends at the first zero, if it does not fill its bytes.
    Text,
    /// UTF-8 that is filled up with spaces, as Fortran does.
    SpacePaddedText,
    /// UTF-32 that ends at the first zero, if it does not fill its bytes.
    WideText,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ByteOrder {
    Little,
    Big,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Element {
    kind: ElementKind,
    size: usize,
    order: ByteOrder,
}

impl Element {
    /// `None` for a size in bytes that caloscope does not read.
    pub fn new(kind: ElementKind, size: usize, order: ByteOrder) -> Option<Self> {
        let is_known = match kind {
            ElementKind::Float => [2, 4, 8].contains(&size),
            ElementKind::Signed | ElementKind::Unsigned => [1, 2, 4, 8].contains(&size),
            ElementKind::Scaled { .. } => size == 4,
            ElementKind::Truncated { mantissa_bits } => size == 3 && mantissa_bits <= 14,
            ElementKind::Text | ElementKind::SpacePaddedText | ElementKind::WideText => size > 0,
        };
        is_known.then_some(Self { kind, size, order })
    }

    pub fn size(self) -> usize {
        self.size
    }

    pub fn decode(self, bytes: &[u8]) -> Result<Values> {
        self.decode_all(&[bytes])
    }

    /// The values in each of the `parts`, one after the other.
    pub fn decode_all(self, parts: &[&[u8]]) -> Result<Values> {
        use ElementKind::{Float, Scaled, Signed, SpacePaddedText, Text, Truncated, Unsigned, WideText};
        Ok(match (self.kind, self.size) {
            (Float, 2) => Values::Floats(self.words(parts, |word| f16::from_le_bytes(word).into())),
            (Float, 4) => Values::Floats(self.words(parts, |word| f32::from_le_bytes(word).into())),
            (Float, _) => Values::Floats(self.words(parts, f64::from_le_bytes)),
            (Signed, 1) => Values::Integers(self.words(parts, |word| i8::from_le_bytes(word).into())),
            (Signed, 2) => Values::Integers(self.words(parts, |word| i16::from_le_bytes(word).into())),
            (Signed, 4) => Values::Integers(self.words(parts, |word| i32::from_le_bytes(word).into())),
            (Signed, _) => Values::Integers(self.words(parts, i64::from_le_bytes)),
            (Unsigned, 1) => Values::Integers(self.words(parts, |[byte]| byte.into())),
            (Unsigned, 2) => Values::Integers(self.words(parts, |word| u16::from_le_bytes(word).into())),
            (Unsigned, 4) => Values::Integers(self.words(parts, |word| u32::from_le_bytes(word).into())),
            // These keep their 64 bits, as cell IDs need.
            (Unsigned, _) => Values::Integers(self.words(parts, i64::from_le_bytes)),
            (Scaled { min, steps_per_unit }, _) => {
                Values::Floats(self.words(parts, |word| f64::from(u32::from_le_bytes(word)) / steps_per_unit + min))
            }
            (Truncated { mantissa_bits }, _) => {
                Values::Floats(self.words(parts, |word| truncated_float(word, mantissa_bits).into()))
            }
            (Text, _) => self.texts(parts, utf8_before_zero),
            (SpacePaddedText, _) => self.texts(parts, |text| utf8_before_zero(text).trim_end_matches(' ').to_owned()),
            (WideText, _) => self.texts(parts, |text| {
                let codes = self.words(&[text], u32::from_le_bytes).into_iter().take_while(|&code| code != 0);
                codes.filter_map(char::from_u32).collect()
            }),
        })
    }

    /// Hands each word of `N` bytes to `decode`, with its least significant byte first.
    fn words<const N: usize, T>(self, parts: &[&[u8]], decode: impl Fn([u8; N]) -> T) -> Vec<T> {
        let mut values = Vec::with_capacity(parts.iter().map(|part| part.len() / N).sum());
        let reversed = |word: &[u8; N]| std::array::from_fn(|index| word[N - 1 - index]);
        for words in parts.iter().map(|part| part.as_chunks::<N>().0.iter()) {
            match self.order {
                ByteOrder::Big => values.extend(words.map(reversed).map(&decode)),
                ByteOrder::Little => values.extend(words.copied().map(&decode)),
            }
        }
        values
    }

    fn texts(self, parts: &[&[u8]], decode: impl Fn(&[u8]) -> String) -> Values {
        Values::Texts(parts.iter().flat_map(|part| part.chunks(self.size)).map(decode).collect())
    }
}

/// C programs leave whatever was in their buffer after the zero that ends a text.
fn utf8_before_zero(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next().unwrap_or_default()).into_owned()
}

/// Above the mantissa's bits lies one for the carry from rounding, and above that the sign.
fn truncated_float([low, high, exponent]: [u8; 3], mantissa_bits: u32) -> f32 {
    let stored = u32::from(u16::from_le_bytes([low, high]));
    let sign_bit = 1 << (mantissa_bits + 1);
    let magnitude = f32::from_bits(u32::from(exponent) << 23 | (stored & (sign_bit - 1)) << (23 - mantissa_bits));
    if stored & sign_bit == 0 { magnitude } else { -magnitude }
}
