//! Pooling and upsampling: each output row comes from a list of the event's input rows.

use std::ops::Range;

use caloscope_kernels::pool::{self, Pooling};
use rayon::prelude::*;

use super::{Backward, Layer, Setup, event_of, events};
use crate::{Batch, Over, Point, Reduce, Shape};

pub struct Pool {
    pooling: Pooling,
    input: Shape,
    output: Shape,
    rows: Rows,
}

enum Rows {
    /// For each output pixel, the same in every event.
    Pixels(Vec<Vec<usize>>),
    Consecutive(Span),
}

/// From an event's points, the place in the output, and where the span before it ended.
type Span = fn(&[Point], usize, usize) -> Range<usize>;

fn consecutive(span: Span, points: &[Point]) -> impl Iterator<Item = Range<usize>> {
    (0..).scan(0, move |end, place| Some(span(points, place, *end)).inspect(|rows| *end = rows.end))
}

fn listed(pixels: &[Vec<usize>]) -> impl Iterator<Item = impl ExactSizeIterator<Item = usize> + Clone> {
    pixels.iter().map(|rows| rows.iter().copied())
}

impl Pool {
    pub fn new(setup: &Setup, number: usize, reduce: Reduce, over: Over) -> Self {
        let rows = match (over, setup.input_shape(number).map) {
            (Over::Window(window), _) => pixels(setup, number, |axis, place| {
                let [start, end] = [0, window.size[axis]].map(|tap| place * window.stride + tap);
                start.saturating_sub(window.padding[axis])..end - window.padding[axis]
            }),
            (Over::All, Some(size)) => pixels(setup, number, |axis, _| 0..size[axis]),
            (Over::All, None) => Rows::Consecutive(|points, _, _| 0..points.len()),
            (Over::Slots(_), _) => Rows::Consecutive(|points, slot, _| slot..points.len().min(slot + 1)),
            (Over::Layers, _) => Rows::Consecutive(|points, layer, start| {
                start..start + points[start..].iter().take_while(|point| point.place[0] < (layer + 1) as f32).count()
            }),
        };
        Self::of(setup, number, reduce, rows)
    }

    pub fn upsample(setup: &Setup, number: usize, factor: usize) -> Self {
        Self::of(setup, number, Reduce::Sum, pixels(setup, number, |_, place| place / factor..place / factor + 1))
    }

    pub fn spread(setup: &Setup, number: usize) -> Self {
        Self::of(setup, number, Reduce::Sum, Rows::Consecutive(|_, _, _| 0..1))
    }

    fn of(setup: &Setup, number: usize, reduce: Reduce, rows: Rows) -> Self {
        let reduce = match reduce {
            Reduce::Sum => pool::Reduce::Sum,
            Reduce::Mean => pool::Reduce::Mean,
            Reduce::Max => pool::Reduce::Max,
        };
        let (input, output) = (setup.input_shape(number), setup.graph.nodes()[number].shape);
        Self { pooling: Pooling { isa: setup.isa, reduce, channels: input.channels }, input, output, rows }
    }
}

/// `span` gives an axis's input pixels for a place in the output.
fn pixels(setup: &Setup, number: usize, span: impl Fn(usize, usize) -> Range<usize>) -> Rows {
    let [size, [rows, columns]] =
        [setup.input_shape(number), setup.graph.nodes()[number].shape].map(|shape| shape.map.unwrap_or_default());
    let span = |axis: usize, place: usize| span(axis, place).take_while(move |&pixel| pixel < size[axis]);
    let window = |pixel: usize| {
        span(0, pixel / columns)
            .flat_map(|row| span(1, pixel % columns).map(move |column| row * size[1] + column))
            .collect()
    };
    Rows::Pixels((0..rows * columns).map(window).collect())
}

impl Layer for Pool {
    fn forward(&self, batch: &Batch, inputs: &[&[f32]], output: &mut [f32]) {
        events(output, self.output, batch).for_each(|(event, output)| {
            let input = event_of(inputs[0], self.input, batch, event);
            match &self.rows {
                Rows::Pixels(pixels) => self.pooling.forward(listed(pixels), input, output),
                Rows::Consecutive(rows) => self.pooling.forward(consecutive(*rows, batch.event(event)), input, output),
            }
        });
    }

    fn backward(&mut self, Backward { batch, inputs, output, gradient, to_inputs, .. }: Backward) {
        let Some(to_input) = &mut to_inputs[0] else { return };
        events(to_input, self.input, batch).for_each(|(event, to_input)| {
            let values = [event_of(inputs[0], self.input, batch, event), event_of(output, self.output, batch, event)];
            let (pooling, gradient) = (self.pooling, event_of(gradient, self.output, batch, event));
            match &self.rows {
                Rows::Pixels(pixels) => pooling.backward(listed(pixels), values, gradient, to_input),
                Rows::Consecutive(rows) => {
                    pooling.backward(consecutive(*rows, batch.event(event)), values, gradient, to_input)
                }
            }
        });
    }
}
