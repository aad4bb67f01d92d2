//! Pooling and upsampling: each output row comes from a list of the event's input rows.

use std::ops::Range;

use caloscope_kernels::pool::{self, Pooling};
use rayon::prelude::*;

use super::{BackwardPass, Layer, LayerSetup, event_values, par_events_mut};
use crate::{Batch, Over, Point, Reduce, Shape};

pub struct PoolLayer {
    pooling: Pooling,
    input: Shape,
    output: Shape,
    windows: PoolWindows,
}

/// Which input rows each output row pools.
enum PoolWindows {
    /// The input pixels of each output pixel. They are the same in every event.
    Pixels(Vec<Vec<usize>>),
    /// A range of rows for each output row, which depends on the event's points.
    Consecutive(PointWindow),
}

/// Gives an output row's input rows from the event's points, the output row's index, and the end of the window before.
type PointWindow = fn(&[Point], usize, usize) -> Range<usize>;

fn point_windows(span: PointWindow, points: &[Point]) -> impl Iterator<Item = Range<usize>> {
    (0..).scan(0, move |end, place| Some(span(points, place, *end)).inspect(|rows| *end = rows.end))
}

fn pixel_windows(pixels: &[Vec<usize>]) -> impl Iterator<Item = impl ExactSizeIterator<Item = usize> + Clone> {
    pixels.iter().map(|rows| rows.iter().copied())
}

impl PoolLayer {
    pub fn new(setup: &LayerSetup, number: usize, reduce: Reduce, over: Over) -> Self {
        let windows = match (over, setup.input_shape(number).map) {
            (Over::Window(window), _) => windows_on_map(setup, number, |axis, place| {
                let [start, end] = [0, window.size[axis]].map(|tap| place * window.stride + tap);
                start.saturating_sub(window.padding[axis])..end - window.padding[axis]
            }),
            (Over::All, Some(size)) => windows_on_map(setup, number, |axis, _| 0..size[axis]),
            (Over::All, None) => PoolWindows::Consecutive(|points, _, _| 0..points.len()),
            (Over::Slots(_), _) => PoolWindows::Consecutive(|points, slot, _| slot..points.len().min(slot + 1)),
            (Over::Layers, _) => PoolWindows::Consecutive(|points, layer, start| {
                start..start + points[start..].iter().take_while(|point| point.place[0] < (layer + 1) as f32).count()
            }),
        };
        Self::with_windows(setup, number, reduce, windows)
    }

    pub fn upsample(setup: &LayerSetup, number: usize, factor: usize) -> Self {
        Self::with_windows(
            setup,
            number,
            Reduce::Sum,
            windows_on_map(setup, number, |_, place| place / factor..place / factor + 1),
        )
    }

    pub fn spread(setup: &LayerSetup, number: usize) -> Self {
        Self::with_windows(setup, number, Reduce::Sum, PoolWindows::Consecutive(|_, _, _| 0..1))
    }

    fn with_windows(setup: &LayerSetup, number: usize, reduce: Reduce, windows: PoolWindows) -> Self {
        let reduce = match reduce {
            Reduce::Sum => pool::Reduction::Sum,
            Reduce::Mean => pool::Reduction::Mean,
            Reduce::Max => pool::Reduction::Max,
        };
        let input = setup.input_shape(number);
        let output = setup.graph.nodes()[number].shape;
        Self { pooling: Pooling { isa: setup.isa, reduce, channels: input.channels }, input, output, windows }
    }
}

/// `span` takes an axis and an output pixel's position along it, and gives the input pixels along that axis.
fn windows_on_map(setup: &LayerSetup, number: usize, span: impl Fn(usize, usize) -> Range<usize>) -> PoolWindows {
    let size = setup.input_shape(number).map.unwrap_or_default();
    let [rows, columns] = setup.graph.nodes()[number].shape.map.unwrap_or_default();
    let span = |axis: usize, place: usize| span(axis, place).take_while(move |&pixel| pixel < size[axis]);
    let window = |pixel: usize| {
        span(0, pixel / columns)
            .flat_map(|row| span(1, pixel % columns).map(move |column| row * size[1] + column))
            .collect()
    };
    PoolWindows::Pixels((0..rows * columns).map(window).collect())
}

impl Layer for PoolLayer {
    fn forward(&self, batch: &Batch, inputs: &[&[f32]], output: &mut [f32]) {
        par_events_mut(output, self.output, batch).for_each(|(event, output)| {
            let input = event_values(inputs[0], self.input, batch, event);
            match &self.windows {
                PoolWindows::Pixels(pixels) => self.pooling.forward(pixel_windows(pixels), input, output),
                PoolWindows::Consecutive(rows) => {
                    self.pooling.forward(point_windows(*rows, batch.event(event)), input, output)
                }
            }
        });
    }

    fn backward(&mut self, BackwardPass { batch, inputs, output, gradient, input_gradients, .. }: BackwardPass) {
        let Some(input_gradient) = &mut input_gradients[0] else { return };
        par_events_mut(input_gradient, self.input, batch).for_each(|(event, input_gradient)| {
            let input = event_values(inputs[0], self.input, batch, event);
            let output = event_values(output, self.output, batch, event);
            let pooling = self.pooling;
            let gradient = event_values(gradient, self.output, batch, event);
            match &self.windows {
                PoolWindows::Pixels(pixels) => {
                    pooling.backward(pixel_windows(pixels), input, output, gradient, input_gradient)
                }
                PoolWindows::Consecutive(rows) => {
                    pooling.backward(point_windows(*rows, batch.event(event)), input, output, gradient, input_gradient)
                }
            }
        });
    }
}
