//! Batch normalisation: y = γ·(x − μ)/σ + β, with μ and σ of each channel over all rows.

use crate::{InstructionSet, elementwise::for_rows, reduction::WideRows};

/// Writes the mean of each channel, and then its biased variance.
pub fn moments(isa: InstructionSet, input: &[f32], moments: &mut [f32]) {
    let channels = moments.len() / 2;
    let Some(first) = input.get(..channels) else { return moments.fill(0.0) };
    let rows = input.len() / channels;
    let wide = WideRows::new(channels, input.len());
    // Measured from the first row, so that a large mean does not cancel the variance away.
    let first = &wide.repeat(first)[..];
    let sums = wide.sum(
        isa,
        input.len(),
        #[inline(always)]
        |range, [sums, squares]| {
            for (((sum, square), x), first) in sums.iter_mut().zip(squares).zip(&input[range]).zip(first) {
                let offset = x - first;
                *sum += offset;
                *square += offset * offset;
            }
        },
    );
    for channel in 0..channels {
        let offset = sums[channel] / rows as f32;
        moments[channel] = first[channel] + offset;
        moments[channels + channel] = (sums[channels + channel] / rows as f32 - offset * offset).max(0.0);
    }
}

/// A normalisation and the leaky ReLU after it. Each slice has a value for each channel.
#[derive(Clone, Copy)]
pub struct Normalisation<'a> {
    pub mean: &'a [f32],
    pub inverse_sigma: &'a [f32],
    /// The whole normalisation, written as z = scale·x + shift.
    pub scale: &'a [f32],
    pub shift: &'a [f32],
    /// What a negative z is multiplied by: 0 for a ReLU, and 1 for no activation.
    pub slope: f32,
}

impl Normalisation<'_> {
    pub fn forward(&self, isa: InstructionSet, input: &[f32], output: &mut [f32]) {
        let wide = WideRows::new(self.scale.len(), input.len());
        let [scale, shift] = &[self.scale, self.shift].map(|values| wide.repeat(values));
        for_rows(
            isa,
            output,
            wide.len,
            #[inline(always)]
            |row, output| {
                let slope = self.slope;
                for (((y, x), scale), shift) in output.iter_mut().zip(&input[row * wide.len..]).zip(scale).zip(shift) {
                    let z = scale * x + shift;
                    *y = if z < 0.0 { slope * z } else { z };
                }
            },
        );
    }

    /// Writes the input's gradient, unless that slice is empty. Returns the gradient of γ, followed by that of β.
    pub fn backward(
        &self,
        isa: InstructionSet,
        input: &[f32],
        output_gradient: &[f32],
        input_gradient: &mut [f32],
    ) -> Vec<f32> {
        let channels = self.mean.len();
        let rows = (input.len() / channels) as f32;
        let wide = WideRows::new(channels, input.len());
        let [mean, scale, shift] = &[self.mean, self.scale, self.shift].map(|values| wide.repeat(values));
        // x − μ and dz, from a wide row's start on. Working z out again is faster than reading the output.
        let terms = |start: usize| {
            let slope = self.slope;
            let values = input[start..].iter().zip(&output_gradient[start..]);
            values.zip(mean).zip(scale).zip(shift).map(move |((((x, &dy), mean), scale), shift)| {
                (x - mean, if scale * x + shift > 0.0 { dy } else { slope * dy })
            })
        };
        let mut gradients = wide.sum(
            isa,
            input.len(),
            #[inline(always)]
            |range, [products, sums]| {
                for ((product, sum), (centred, dz)) in products.iter_mut().zip(sums).zip(terms(range.start)) {
                    *product += dz * centred;
                    *sum += dz;
                }
            },
        );
        gradients.iter_mut().zip(self.inverse_sigma).for_each(|(product, inverse)| *product *= inverse);
        // dx = scale·(dz − offset − tilt·(x − μ))
        let per_channel = |term: &dyn Fn(usize) -> f32| wide.repeat(&(0..channels).map(term).collect::<Vec<_>>());
        let tilt = &per_channel(&|channel| gradients[channel] * self.inverse_sigma[channel] / rows);
        let offset = &per_channel(&|channel| gradients[channels + channel] / rows);
        for_rows(
            isa,
            input_gradient,
            wide.len,
            #[inline(always)]
            |row, gradient| {
                let factors = scale.iter().zip(tilt).zip(offset);
                for ((dx, (centred, dz)), ((scale, tilt), offset)) in
                    gradient.iter_mut().zip(terms(row * wide.len)).zip(factors)
                {
                    *dx = scale * (dz - offset - tilt * centred);
                }
            },
        );
        gradients
    }
}
