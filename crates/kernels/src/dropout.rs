//! Dropout whose mask is a hash of each value's index, so that the mask need not be stored.

use crate::{
    InstructionSet,
    elementwise::{MIN_CHUNK_LEN, for_rows},
};

#[derive(Clone, Copy, Debug)]
pub struct Dropout {
    pub rate: f32,
    pub seed: u32,
}

impl Dropout {
    /// 0 for a dropped value, and 1 / (1 − rate) for a kept one, which preserves the mean.
    #[inline(always)]
    pub fn factor(self, index: usize) -> f32 {
        let mut bits = (index as u32).wrapping_mul(0x9E37_79B9) ^ self.seed;
        bits = (bits ^ bits >> 16).wrapping_mul(0x85EB_CA6B);
        bits = (bits ^ bits >> 13).wrapping_mul(0xC2B2_AE35);
        if bits < (f64::from(self.rate) * f64::from(u32::MAX)) as u32 { 0.0 } else { self.kept_factor() }
    }

    #[inline(always)]
    pub fn kept_factor(self) -> f32 {
        1.0 / (1.0 - self.rate)
    }

    pub fn drop_in_place(self, isa: InstructionSet, values: &mut [f32]) {
        for_rows(
            isa,
            values,
            MIN_CHUNK_LEN,
            #[inline(always)]
            move |chunk, values| {
                values.iter_mut().enumerate().for_each(|(i, value)| *value *= self.factor(chunk * MIN_CHUNK_LEN + i));
            },
        );
    }

    pub fn drop_values(self, isa: InstructionSet, input: &[f32], output: &mut [f32]) {
        for_rows(
            isa,
            output,
            MIN_CHUNK_LEN,
            #[inline(always)]
            move |chunk, output| self.drop_row(chunk * MIN_CHUNK_LEN, &input[chunk * MIN_CHUNK_LEN..], output),
        );
    }

    /// Drops a channel in all pixels of an event at once.
    pub fn drop_channels(self, isa: InstructionSet, [pixels, channels]: [usize; 2], input: &[f32], output: &mut [f32]) {
        for_rows(
            isa,
            output,
            channels,
            #[inline(always)]
            move |row, output| self.drop_row(row / pixels * channels, &input[row * channels..], output),
        );
    }

    #[inline(always)]
    fn drop_row(self, first_index: usize, input: &[f32], output: &mut [f32]) {
        for (i, (output, input)) in output.iter_mut().zip(input).enumerate() {
            *output = input * self.factor(first_index + i);
        }
    }
}
