//! Pooling within one event: each output row is the sum, mean or maximum of a list of input rows.

use crate::{Isa, elementwise::add_row};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reduce {
    Sum,
    Mean,
    Max,
}

#[derive(Clone, Copy, Debug)]
pub struct Pooling {
    pub isa: Isa,
    pub reduce: Reduce,
    pub channels: usize,
}

impl Pooling {
    /// `window` lists the input rows of an output row. An empty window gives zeros.
    pub fn forward<W>(self, window: impl Fn(usize) -> W, input: &[f32], output: &mut [f32])
    where
        W: ExactSizeIterator<Item = usize>,
    {
        let Self { isa, reduce, channels } = self;
        isa.run(
            #[inline(always)]
            || {
                for (place, output) in output.chunks_mut(channels).enumerate() {
                    let rows = window(place);
                    let count = rows.len();
                    output.fill(if reduce == Reduce::Max && count > 0 { f32::NEG_INFINITY } else { 0.0 });
                    for row in rows {
                        let row = &input[row * channels..];
                        if reduce == Reduce::Max {
                            output.iter_mut().zip(row).for_each(|(y, &x)| *y = if *y > x { *y } else { x });
                        } else {
                            add_row(output, row);
                        }
                    }
                    if reduce == Reduce::Mean && count > 1 {
                        let share = 1.0 / count as f32;
                        output.iter_mut().for_each(|y| *y *= share);
                    }
                }
            },
        );
    }

    /// `values` are the input and the output. Of equal maxima, the first takes the gradient.
    pub fn backward<W>(self, window: impl Fn(usize) -> W, values: [&[f32]; 2], gradient: &[f32], to_input: &mut [f32])
    where
        W: ExactSizeIterator<Item = usize>,
    {
        let (Self { isa, reduce, channels }, [input, output]) = (self, values);
        to_input.fill(0.0);
        let mut unclaimed = crate::buffer::Scratch::new(channels);
        let unclaimed = &mut unclaimed[..];
        isa.run(
            #[inline(always)]
            || {
                for (place, (gradient, output)) in gradient.chunks(channels).zip(output.chunks(channels)).enumerate() {
                    let rows = window(place);
                    let share = if reduce == Reduce::Mean { 1.0 / rows.len() as f32 } else { 1.0 };
                    unclaimed.iter_mut().zip(gradient).for_each(|(unclaimed, dy)| *unclaimed = share * dy);
                    for row in rows {
                        let to_row = &mut to_input[row * channels..][..channels];
                        if reduce == Reduce::Max {
                            let values = input[row * channels..].iter().zip(output);
                            for ((dx, dy), (x, y)) in to_row.iter_mut().zip(&mut *unclaimed).zip(values) {
                                let claimed = if x == y { *dy } else { 0.0 };
                                *dx += claimed;
                                *dy -= claimed;
                            }
                        } else {
                            add_row(to_row, unclaimed);
                        }
                    }
                }
            },
        );
    }
}
