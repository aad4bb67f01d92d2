//! Writes a graph as a chain of calls. No call fails: the first error is kept, and [`Builder::finish`] returns it.

use std::{cell::RefCell, num::NonZeroUsize};

use super::{Function, Graph, Op, Over, Reduce, Scope, Shape, Window};
use crate::{Feature, Result};

pub struct Builder(RefCell<Result<Graph>>);

/// The result of an operation.
#[derive(Clone, Copy)]
pub struct Value<'a> {
    builder: &'a Builder,
    node: usize,
    shape: Shape,
}

impl Builder {
    /// For inputs of `[layers, rows, columns]`.
    pub fn new(volume: [usize; 3]) -> Self {
        Self(RefCell::new(Ok(Graph::empty(volume))))
    }

    /// Adds operations after those of a graph, whose output is [`Self::last`].
    pub fn continuing(graph: Graph) -> Self {
        Self(RefCell::new(Ok(graph)))
    }

    /// The result of the latest operation.
    pub fn last(&self) -> Value<'_> {
        let count = self.0.borrow().as_ref().map_or(0, |graph| graph.nodes.len());
        self.value(count.saturating_sub(1))
    }

    /// The result of the operation with this number, as [`Value::number`] gives it.
    pub fn value(&self, node: usize) -> Value<'_> {
        let shape = self.0.borrow().as_ref().ok().and_then(|graph| Some(graph.nodes.get(node)?.shape));
        Value { builder: self, node, shape: shape.unwrap_or(Shape { map: None, channels: 1 }) }
    }

    /// The input as a map, with its layers as channels.
    pub fn image(&self) -> Value<'_> {
        self.push(Op::Image, &[])
    }

    /// A map of each pixel's row and column, from −1 to 1.
    pub fn coordinates(&self) -> Value<'_> {
        self.push(Op::Coordinates, &[])
    }

    /// One feature of each point of the input.
    pub fn points(&self, feature: Feature) -> Value<'_> {
        self.push(Op::Points(feature), &[])
    }

    /// Of an event with more points than `most`, the network sees a random sample of that size.
    pub fn limit_points(&self, most: usize) {
        if let Ok(graph) = &mut *self.0.borrow_mut() {
            graph.max_points = NonZeroUsize::new(most);
        }
    }

    /// Joins the channels of these values.
    pub fn concat(&self, values: &[Value]) -> Value<'_> {
        self.push(Op::Concat, values)
    }

    pub fn finish(&self, output: Value) -> Result<Graph> {
        let mut graph = self.0.replace(Ok(Graph::empty([0; 3])))?;
        graph.nodes.truncate(output.node + 1);
        graph.tensors.truncate(graph.nodes.last().map_or(0, |last| last.tensors.end));
        graph.finished()
    }

    fn push(&self, op: Op, inputs: &[Value]) -> Value<'_> {
        let state = &mut *self.0.borrow_mut();
        if let Ok(graph) = state {
            match graph.push(op, inputs.iter().map(|input| input.node).collect()) {
                Ok(node) => return Value { builder: self, node, shape: graph.nodes[node].shape },
                Err(error) => *state = Err(error),
            }
        }
        Value { builder: self, node: 0, shape: Shape { map: None, channels: 1 } }
    }
}

impl<'a> Value<'a> {
    pub fn number(self) -> usize {
        self.node
    }

    pub fn channels(self) -> usize {
        self.shape.channels
    }

    /// The map's rows and columns. A point counts as a map of one pixel.
    pub fn size(self) -> [usize; 2] {
        self.shape.map.unwrap_or([1, 1])
    }

    /// Applies any operation that has one input.
    pub fn then(self, op: Op) -> Self {
        self.builder.push(op, &[self])
    }

    /// A convolution with a bias that keeps the map's size. Along an axis of one pixel it has one tap.
    pub fn conv(self, channels: usize, kernel: usize) -> Self {
        let size = self.size().map(|pixels| if pixels > 1 { kernel } else { 1 });
        self.conv_with(channels, Window { size, stride: 1, padding: size.map(|size| size / 2) })
    }

    pub fn conv_with(self, channels: usize, window: Window) -> Self {
        self.then(Op::Conv { channels, window: self.fit_window(window), bias: true })
    }

    /// A convolution without a bias, and a batch norm.
    pub fn conv_norm(self, channels: usize, window: Window) -> Self {
        self.then(Op::Conv { channels, window: self.fit_window(window), bias: false }).norm()
    }

    /// A fully connected layer, on the whole of a map or on each point by itself.
    pub fn dense(self, channels: usize) -> Self {
        self.conv_with(channels, Window { size: self.size(), ..Window::POINT })
    }

    /// As [`Self::dense`], without a bias.
    pub fn linear(self, channels: usize) -> Self {
        self.then(Op::Conv { channels, window: Window { size: self.size(), ..Window::POINT }, bias: false })
    }

    /// A batch norm.
    pub fn norm(self) -> Self {
        self.then(Op::BatchNorm)
    }

    pub fn relu(self) -> Self {
        self.then(Op::Apply(Function::Relu))
    }

    pub fn leaky_relu(self, slope: f32) -> Self {
        self.then(Op::Apply(Function::LeakyRelu(slope)))
    }

    pub fn sqrt(self) -> Self {
        self.then(Op::Apply(Function::Sqrt))
    }

    pub fn log1p(self) -> Self {
        self.then(Op::Apply(Function::Log1p))
    }

    pub fn times(self, scale: f32) -> Self {
        self.affine(scale, 0.0)
    }

    pub fn affine(self, scale: f32, shift: f32) -> Self {
        self.then(Op::Apply(Function::Affine { scale, shift }))
    }

    pub fn plus(self, other: Value<'a>) -> Self {
        self.builder.push(Op::Add, &[self, other])
    }

    /// Each channel times the one channel of `weight`.
    pub fn weighted_by(self, weight: Value<'a>) -> Self {
        self.builder.push(Op::Multiply, &[self, weight])
    }

    pub fn dropout(self, rate: f32, scope: Scope) -> Self {
        self.then(Op::Dropout { rate, scope })
    }

    pub fn pool(self, reduce: Reduce, window: Window) -> Self {
        self.then(Op::Pool { reduce, over: Over::Window(self.fit_window(window)) })
    }

    /// Pools a larger map down to at most `size × size`, so that a dense layer after it stays small on large grids.
    pub fn at_most(self, size: usize, reduce: Reduce) -> Self {
        let stride = self.size()[0].max(self.size()[1]).div_ceil(size);
        let window = self.size().map(|pixels| pixels.min(stride + pixels % stride));
        if stride > 1 { self.pool(reduce, Window { size: window, stride, padding: [0, 0] }) } else { self }
    }

    /// Pools all pixels or points of an event to one pixel.
    pub fn pool_all(self, reduce: Reduce) -> Self {
        self.then(Op::Pool { reduce, over: Over::All })
    }

    /// Pools the points in each layer, to a map of one row with a column per layer.
    pub fn pool_layers(self, reduce: Reduce) -> Self {
        self.then(Op::Pool { reduce, over: Over::Layers })
    }

    pub fn upsample(self, factor: usize) -> Self {
        self.then(Op::Upsample(factor))
    }

    /// Puts the first points side by side in a map of one row, padded with zeros.
    pub fn in_slots(self, slots: usize) -> Self {
        self.then(Op::Pool { reduce: Reduce::Sum, over: Over::Slots(slots) })
    }

    /// Gives each point a copy of its event's single pixel.
    pub fn spread(self) -> Self {
        self.then(Op::Spread)
    }

    /// A linear layer on `[xⱼ − xᵢ, xᵢ]` for the `k` nearest j, a batch norm, a leaky ReLU and the maximum over j.
    pub fn edge_conv(self, channels: usize, k: usize, slope: f32) -> Self {
        self.builder.push(Op::EdgeMax { slope }, &[self.linear(2 * channels), self.then(Op::Nearest(k))])
    }

    /// The same linear layer, pooled to an image by point and by the neighbour's rank.
    pub fn edge_image(self, channels: usize, k: usize, size: [usize; 2]) -> Self {
        self.builder.push(Op::EdgeImage(size), &[self.linear(2 * channels), self.then(Op::Nearest(k))])
    }

    /// Collects `features` from the `k` points that are nearest in these coordinates.
    pub fn gravity(self, features: Value<'a>, k: usize) -> Self {
        self.builder.push(Op::Gravity, &[self, features, self.then(Op::Nearest(k))])
    }

    /// Shrinks a window that is larger than the map, so that a network also fits small grids.
    fn fit_window(self, window: Window) -> Window {
        Window {
            size: [0, 1].map(|axis| window.size[axis].min(self.size()[axis] + 2 * window.padding[axis])),
            ..window
        }
    }
}
