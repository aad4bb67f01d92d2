//! Batch normalisation: y = γ·(x − μ)/σ + β, with μ and σ of each channel over all rows.

use crate::{InstructionSet, elementwise::for_rows, reduction::sum_rows};

/// Writes the mean of each channel, and then its biased variance.
pub fn moments(isa: InstructionSet, input: &[f32], moments: &mut [f32]) {
    let channels = moments.len() / 2;
    let Some(first) = input.get(..channels) else { return moments.fill(0.0) };
    let rows = input.len() / channels;
    // Measured from the first row, so that a large mean does not cancel the variance away.
    let sums = sum_rows(
        isa,
        rows,
        2 * channels,
        #[inline(always)]
        |row, sums| {
            let (sums, squares) = sums.split_at_mut(channels);
            for (((sum, square), x), first) in sums.iter_mut().zip(squares).zip(&input[row * channels..]).zip(first) {
                *sum += x - first;
                *square += (x - first) * (x - first);
            }
        },
    );
    for channel in 0..channels {
        let offset = sums[channel] / rows as f32;
        moments[channel] = first[channel] + offset;
        moments[channels + channel] = (sums[channels + channel] / rows as f32 - offset * offset).max(0.0);
    }
}

/// y = scale·x + shift, with both given for each channel. A negative y is then multiplied by `slope`, as in a leaky
/// ReLU.
pub fn scale_and_shift(
    isa: InstructionSet,
    [scale, shift]: [&[f32]; 2],
    slope: f32,
    input: &[f32],
    output: &mut [f32],
) {
    for_rows(
        isa,
        output,
        scale.len(),
        #[inline(always)]
        move |row, output| {
            for (((y, x), scale), shift) in output.iter_mut().zip(&input[row * scale.len()..]).zip(scale).zip(shift) {
                let z = scale * x + shift;
                *y = if z < 0.0 { slope * z } else { z };
            }
        },
    );
}

/// The statistics of a batch, and the scale γ, for each channel.
pub struct Normalisation<'a> {
    pub mean: &'a [f32],
    pub inverse_sigma: &'a [f32],
    pub gamma: &'a [f32],
}

impl Normalisation<'_> {
    /// Writes the input's gradient, unless that slice is empty. Returns the gradient of γ, followed by that of β.
    pub fn backward(
        &self,
        isa: InstructionSet,
        input: &[f32],
        output_gradient: &[f32],
        input_gradient: &mut [f32],
    ) -> Vec<f32> {
        let Self { mean, inverse_sigma, gamma } = *self;
        let channels = mean.len();
        let rows = input.len() / mean.len();
        let pairs = |row: usize| input[row * channels..].iter().zip(&output_gradient[row * channels..]).zip(mean);
        let sums = sum_rows(
            isa,
            rows,
            2 * channels,
            #[inline(always)]
            |row, sums| {
                let (products, sums) = sums.split_at_mut(channels);
                for ((product, sum), ((x, dy), mean)) in products.iter_mut().zip(sums).zip(pairs(row)) {
                    *product += dy * (x - mean);
                    *sum += dy;
                }
            },
        );
        let mut gradients = sums[..2 * channels].to_vec();
        gradients.iter_mut().zip(inverse_sigma).for_each(|(product, inverse)| *product *= inverse);
        // dx = scale·(dy − offset − slope·(x − μ))
        let per_channel = |term: &dyn Fn(usize) -> f32| (0..channels).map(term).collect::<Vec<_>>();
        let scale = per_channel(&|channel| gamma[channel] * inverse_sigma[channel]);
        let slope = per_channel(&|channel| gradients[channel] * inverse_sigma[channel] / rows as f32);
        let offset = per_channel(&|channel| gradients[channels + channel] / rows as f32);
        for_rows(
            isa,
            input_gradient,
            channels,
            #[inline(always)]
            |row, gradient| {
                let terms = scale.iter().zip(&slope).zip(&offset);
                for ((dx, ((x, dy), mean)), ((scale, slope), offset)) in gradient.iter_mut().zip(pairs(row)).zip(terms)
                {
                    *dx = scale * (dy - offset - slope * (x - mean));
                }
            },
        );
        gradients
    }
}
