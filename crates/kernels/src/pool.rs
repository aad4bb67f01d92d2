//! Pooling within one event: each output row is the sum, mean or maximum of a list of input rows.

use crate::{
    InstructionSet,
    elementwise::add_row,
    isa::vectorised,
    vector::{LANES, Vector},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reduction {
    Sum,
    Mean,
    Max,
}

#[derive(Clone, Copy, Debug)]
pub struct Pooling {
    pub isa: InstructionSet,
    pub reduce: Reduction,
    pub channels: usize,
}

impl Pooling {
    /// `windows` lists the input rows of each output row. An empty window gives zeros.
    pub fn forward<W>(self, windows: impl Iterator<Item = W>, input: &[f32], output: &mut [f32])
    where
        W: ExactSizeIterator<Item = usize> + Clone,
    {
        vectorised!(self.isa, V => {
            for (output, rows) in output.chunks_mut(self.channels).zip(windows) {
                for (block, output) in output.chunks_mut(LANES).enumerate() {
                    self.reduced::<V>(rows.clone(), &input[input.len().min(block * LANES)..]).write(output);
                }
            }
        });
    }

    /// The sum, mean or maximum of these rows, for the first sixteen channels of `input`.
    #[inline(always)]
    fn reduced<V: Vector>(self, rows: impl ExactSizeIterator<Item = usize>, input: &[f32]) -> V {
        let count = rows.len();
        let is_max = self.reduce == Reduction::Max;
        let mut result = V::splat(if is_max && count > 0 { f32::NEG_INFINITY } else { 0.0 });
        for row in rows {
            let values = V::read(&input[row * self.channels..]);
            result = if is_max { result.max(values) } else { result.add(values) };
        }
        if self.reduce == Reduction::Mean && count > 1 { result.mul(V::splat(1.0 / count as f32)) } else { result }
    }

    /// Of equal maxima, the first takes the gradient.
    pub fn backward<W>(
        self,
        windows: impl Iterator<Item = W>,
        input: &[f32],
        output: &[f32],
        gradient: &[f32],
        input_gradient: &mut [f32],
    ) where
        W: ExactSizeIterator<Item = usize>,
    {
        let Self { isa, reduce, channels } = self;
        input_gradient.fill(0.0);
        let mut unclaimed = crate::buffer::Scratch::new(channels);
        let unclaimed = &mut unclaimed[..];
        isa.run(
            #[inline(always)]
            || {
                for ((gradient, output), rows) in gradient.chunks(channels).zip(output.chunks(channels)).zip(windows) {
                    let share = if reduce == Reduction::Mean { 1.0 / rows.len() as f32 } else { 1.0 };
                    unclaimed.iter_mut().zip(gradient).for_each(|(unclaimed, dy)| *unclaimed = share * dy);
                    for row in rows {
                        let row_gradient = &mut input_gradient[row * channels..][..channels];
                        if reduce == Reduction::Max {
                            let values = input[row * channels..].iter().zip(output);
                            for ((dx, dy), (x, y)) in row_gradient.iter_mut().zip(&mut *unclaimed).zip(values) {
                                let claimed = if x == y { *dy } else { 0.0 };
                                *dx += claimed;
                                *dy -= claimed;
                            }
                        } else {
                            add_row(row_gradient, unclaimed);
                        }
                    }
                }
            },
        );
    }
}
