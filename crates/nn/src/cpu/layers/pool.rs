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
    AllPoints,
    PointsInLayers,
}

impl Rows {
    fn of_points(&self, points: &[Point], place: usize) -> Range<usize> {
        let before = |layer: usize| points.partition_point(|point| point.place[0] < layer as f32);
        if matches!(self, Self::PointsInLayers) { before(place)..before(place + 1) } else { 0..points.len() }
    }
}

impl Pool {
    pub fn new(setup: &Setup, number: usize, reduce: Reduce, over: Over) -> Self {
        let reduce = match reduce {
            Reduce::Sum => pool::Reduce::Sum,
            Reduce::Mean => pool::Reduce::Mean,
            Reduce::Max => pool::Reduce::Max,
        };
        Self::spanning(setup, number, reduce, |axis, place| match over {
            Over::Window(window) => {
                let [start, end] = [0, window.size[axis]].map(|tap| place * window.stride + tap);
                start.saturating_sub(window.padding[axis])..end - window.padding[axis]
            }
            Over::All | Over::Layers => 0..usize::MAX,
        })
    }

    pub fn upsample(setup: &Setup, number: usize, factor: usize) -> Self {
        Self::spanning(setup, number, pool::Reduce::Sum, |_, place| place / factor..place / factor + 1)
    }

    /// For maps, `span` gives an axis's input pixels for a place in the output.
    fn spanning(
        setup: &Setup,
        number: usize,
        reduce: pool::Reduce,
        span: impl Fn(usize, usize) -> Range<usize>,
    ) -> Self {
        let (input, node) = (setup.input_shape(number), &setup.graph.nodes()[number]);
        let rows = match (input.map, node.shape.map.unwrap_or_default()) {
            (Some(size), [rows, columns]) => {
                let span = |axis: usize, place: usize| span(axis, place).take_while(move |&pixel| pixel < size[axis]);
                let window = |pixel: usize| {
                    span(0, pixel / columns)
                        .flat_map(|row| span(1, pixel % columns).map(move |column| row * size[1] + column))
                        .collect()
                };
                Rows::Pixels((0..rows * columns).map(window).collect())
            }
            (None, [1, 1]) => Rows::AllPoints,
            (None, _) => Rows::PointsInLayers,
        };
        Self { pooling: Pooling { isa: setup.isa, reduce, channels: input.channels }, input, output: node.shape, rows }
    }
}

impl Layer for Pool {
    fn forward(&self, batch: &Batch, inputs: &[&[f32]], output: &mut [f32]) {
        events(output, self.output, batch).for_each(|(event, output)| {
            let input = event_of(inputs[0], self.input, batch, event);
            match &self.rows {
                Rows::Pixels(pixels) => self.pooling.forward(|place| pixels[place].iter().copied(), input, output),
                rows => self.pooling.forward(|place| rows.of_points(batch.event(event), place), input, output),
            }
        });
    }

    fn backward(&mut self, Backward { batch, inputs, output, gradient, to_inputs, .. }: Backward) {
        let Some(to_input) = &mut to_inputs[0] else { return };
        events(to_input, self.input, batch).for_each(|(event, to_input)| {
            let values = [event_of(inputs[0], self.input, batch, event), event_of(output, self.output, batch, event)];
            let (pooling, gradient) = (self.pooling, event_of(gradient, self.output, batch, event));
            match &self.rows {
                Rows::Pixels(pixels) => {
                    pooling.backward(|place| pixels[place].iter().copied(), values, gradient, to_input)
                }
                rows => pooling.backward(|place| rows.of_points(batch.event(event), place), values, gradient, to_input),
            }
        });
    }
}
