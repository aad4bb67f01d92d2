//! The number format of a product's factors. Sums are f32 in either.
//!
//! bf16 is the upper half of an f32: the same range, with 8 significant bits. Two of them share the place of one float,
//! which is called a word here. One instruction multiplies two such pairs and adds both products to a sum. So a product
//! in bf16 is the same loop as in f32 over half as many terms, once each two terms of the sum are paired.

use std::fmt;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::{
    InstructionSet,
    buffer::Scratch,
    elementwise::MIN_CHUNK_LEN,
    isa::in_bf16,
    vector::{LANES, Vector},
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Precision {
    #[default]
    F32,
    Bf16,
}

impl fmt::Display for Precision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

impl Precision {
    /// How many words hold this many values.
    #[inline(always)]
    pub(crate) fn words(self, values: usize) -> usize {
        match self {
            Self::F32 => values,
            Self::Bf16 => values.div_ceil(2),
        }
    }
}

/// A layer's precision in each direction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Precisions {
    pub forward: Precision,
    /// For the gradients of the input and of the weights.
    pub backward: Precision,
}

impl Precisions {
    pub const F32: Self = Self { forward: Precision::F32, backward: Precision::F32 };

    /// The instructions that so many in f32 come to, in the mean over a step's three products.
    pub(crate) fn mean_cost(self, instructions: usize) -> usize {
        (self.forward.words(instructions) + 2 * self.backward.words(instructions)) / 3
    }
}

/// What products are computed with. Where the instruction set has no bf16, that is emulated, and slow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Arithmetic {
    pub isa: InstructionSet,
    pub precision: Precision,
}

/// A factor of a product, in words.
pub(crate) enum Factor<'a> {
    Unchanged(&'a [f32]),
    Paired(Scratch),
}

impl std::ops::Deref for Factor<'_> {
    type Target = [f32];
    fn deref(&self) -> &[f32] {
        match self {
            Self::Unchanged(values) => values,
            Self::Paired(words) => words,
        }
    }
}

impl Arithmetic {
    pub fn f32(isa: InstructionSet) -> Self {
        Self { isa, precision: Precision::F32 }
    }

    /// Prepares rows for a sum over their channels. In bf16, it pairs neighbouring channels.
    pub(crate) fn pair_channels(self, rows: &[f32], channels: usize) -> Factor<'_> {
        if self.precision == Precision::F32 {
            return Factor::Unchanged(rows);
        }
        let mut words = Scratch::new(rows.len() / channels * channels.div_ceil(2));
        // With an even number of channels no pair straddles two rows, so the rows need not be told apart.
        let stretch = if channels.is_multiple_of(2) { MIN_CHUNK_LEN } else { channels };
        let stretches = words.par_chunks_mut(stretch.div_ceil(2)).zip(rows.par_chunks(stretch));
        stretches.with_min_len(MIN_CHUNK_LEN / stretch).for_each(|(words, values)| {
            in_bf16!(self.isa, V => {
                let (whole, rest) = values.as_chunks::<LANES>();
                let (whole_words, rest_words) = words.split_at_mut(whole.len() * LANES / 2);
                for (words, values) in whole_words.chunks_exact_mut(LANES / 2).zip(whole) {
                    V::load(values).write_rounded(words);
                }
                V::read(rest).write_rounded(rest_words);
            });
        });
        Factor::Paired(words)
    }

    /// Prepares events for a sum over them. In bf16, it pairs each value with the same one of the next event.
    pub(crate) fn pair_events(self, events: &[f32], event_len: usize) -> Factor<'_> {
        if self.precision == Precision::F32 {
            return Factor::Unchanged(events);
        }
        let mut words = Scratch::new((events.len() / event_len).div_ceil(2) * event_len);
        let chunk_len = MIN_CHUNK_LEN.next_multiple_of(event_len);
        words.par_chunks_mut(chunk_len).zip(events.par_chunks(2 * chunk_len)).for_each(|(words, events)| {
            in_bf16!(self.isa, V => {
                for (words, both) in words.chunks_mut(event_len).zip(events.chunks(2 * event_len)) {
                    let (first, second) = both.split_at(event_len);
                    let pairs = first.as_chunks().0.iter().zip(second.as_chunks().0);
                    let whole = pairs.len() * LANES;
                    for (words, (first, second)) in words.as_chunks_mut().0.iter_mut().zip(pairs) {
                        V::load(first).paired_with(V::load(second)).store(words);
                    }
                    for at in (whole..event_len).step_by(LANES) {
                        let second = V::read(&second[at.min(second.len())..]);
                        V::read(&first[at..]).paired_with(second).write(&mut words[at..]);
                    }
                }
            });
        });
        Factor::Paired(words)
    }
}

/// The word that holds both values, each rounded to the nearest bf16, and on a tie to the even one.
#[inline(always)]
pub(crate) fn pair(first: f32, second: f32) -> f32 {
    let round = |value: f32| value.to_bits().wrapping_add(0x7FFF + (value.to_bits() >> 16 & 1)) >> 16;
    f32::from_bits(round(first) | round(second) << 16)
}

/// The two values in a word.
#[inline(always)]
pub(crate) fn unpair(word: f32) -> [f32; 2] {
    [word.to_bits() << 16, word.to_bits() & 0xFFFF_0000].map(f32::from_bits)
}
