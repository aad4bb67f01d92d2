//! The operations that a network is made of, and the shapes that they give. Model files store them by these names.

use serde::{Deserialize, Serialize};

use super::{Role, Shape};
use crate::Feature;

/// The 10 in [`Op::Gravity`].
pub const GRAVITY: f32 = caloscope_kernels::Gravity::STRENGTH;
/// Added to a batch norm's variance.
pub const NORM_EPSILON: f32 = 1e-5;
/// A batch's weight in a batch norm's running statistics.
pub const NORM_MOMENTUM: f32 = 0.1;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Op {
    /// The input as a map, with its layers as channels.
    Image,
    /// The map of [`coordinates`], the same for every event.
    Coordinates,
    /// One number for each point of the input.
    Points(Feature),
    /// A dense layer is the convolution whose window is one point, one pixel or the whole map.
    Conv {
        channels: usize,
        window: Window,
        bias: bool,
    },
    BatchNorm,
    Apply(Function),
    Dropout {
        rate: f32,
        scope: Scope,
    },
    Add,
    /// Each channel of the first input times the one channel of the second.
    Multiply,
    /// Joins channels.
    Concat,
    Pool {
        reduce: Reduce,
        over: Over,
    },
    /// Repeats each pixel along rows and columns.
    Upsample(usize),
    /// Gives each point a copy of its event's single pixel.
    Spread,
    /// The numbers of each point's k nearest points by their channels, itself included. Ties go to the lower number.
    /// The three operations below take it as their last input.
    Nearest(usize),
    /// With channels `[p, q]`, the edge from point i to its neighbour j is pⱼ − pᵢ + qᵢ. This is each point's
    /// maximum over its edges, after a batch norm over all edges and a leaky ReLU.
    EdgeMax {
        slope: f32,
    },
    /// Those edges as a table by point and by the neighbour's rank, max-pooled adaptively to these rows and columns.
    EdgeImage([usize; 2]),
    /// From coordinates and features f, the mean and the maximum over neighbours of exp(−10 d²)·f.
    Gravity,
}

/// `[row, column, 2]`: the row and the column of each pixel's centre, from −1 at one edge of the map to 1 at the other.
pub fn coordinates([_, rows, columns]: [usize; 3]) -> Vec<f32> {
    let along = |pixel: usize, pixels: usize| (2 * pixel + 1) as f32 / pixels as f32 - 1.0;
    (0..rows * columns).flat_map(|pixel| [along(pixel / columns, rows), along(pixel % columns, columns)]).collect()
}

/// The window of a convolution or a pooling. Its size and padding are `[rows, columns]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Window {
    pub size: [usize; 2],
    pub stride: usize,
    pub padding: [usize; 2],
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Function {
    Relu,
    /// With this slope below zero.
    LeakyRelu(f32),
    Sqrt,
    Log1p,
    Affine {
        scale: f32,
        shift: f32,
    },
}

/// What dropout removes at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    Value,
    /// A channel in all pixels of an event.
    Channel,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reduce {
    Sum,
    Mean,
    Max,
}

/// What is pooled. Padding does not count, and an empty group gives zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Over {
    Window(Window),
    /// All pixels or points of an event.
    All,
    /// The points in each layer. The result is a map of one row, with a column per layer.
    Layers,
    /// The first points, each by itself. The result is a map of one row, with this number of columns.
    Slots(usize),
}

impl Window {
    pub const POINT: Self = Self { size: [1, 1], stride: 1, padding: [0, 0] };

    pub fn square(size: usize, stride: usize, padding: usize) -> Self {
        Self { size: [size; 2], stride, padding: [padding; 2] }
    }

    /// The size of the map that this window gives when it slides over `map`, or `None` if it does not fit.
    fn output_size(self, map: Option<[usize; 2]>) -> Option<[usize; 2]> {
        let along = |axis: usize| {
            let padding = Some(self.padding[axis]).filter(|&padding| padding < self.size[axis].min(1 << 16))?;
            Some((map?[axis] + 2 * padding).checked_sub(self.size[axis])?.checked_div(self.stride)? + 1)
        };
        Some([along(0)?, along(1)?])
    }
}

impl Op {
    /// The output's shape, or `None` if the inputs do not suit.
    pub(super) fn shape(self, [layers, rows, columns]: [usize; 3], inputs: &[Shape]) -> Option<Shape> {
        let (map, channels) = match (self, inputs) {
            (Self::Image, []) => (Some([rows, columns]), layers),
            (Self::Coordinates, []) => (Some([rows, columns]), 2),
            (Self::Points(_), []) => (None, 1),
            (Self::Conv { channels, window: Window::POINT, .. }, [x]) => (x.map, channels),
            (Self::Conv { channels, window, .. }, [x]) => (Some(window.output_size(x.map)?), channels),
            (Self::BatchNorm | Self::Apply(_), [x]) => (x.map, x.channels),
            (Self::Dropout { rate, scope }, [x]) if (0.0..1.0).contains(&rate) => {
                (if scope == Scope::Channel { Some(x.map?) } else { x.map }, x.channels)
            }
            (Self::Add, [x, y]) if x == y => (x.map, x.channels),
            (Self::Multiply, [x, y]) if x.map == y.map && y.channels == 1 => (x.map, x.channels),
            (Self::Concat, [x, ..]) if inputs.iter().all(|y| y.map == x.map) => {
                (x.map, inputs.iter().map(|y| y.channels).sum())
            }
            (Self::Pool { over: Over::Window(window), .. }, [x]) => (Some(window.output_size(x.map)?), x.channels),
            (Self::Pool { over: Over::All, .. }, [x]) => (Some([1, 1]), x.channels),
            (Self::Pool { over: Over::Layers, .. }, [x]) if x.map.is_none() => (Some([1, layers]), x.channels),
            (Self::Upsample(factor), [x]) => (Some(x.map?.map(|size| size.saturating_mul(factor))), x.channels),
            (Self::Pool { over: Over::Slots(slots), .. }, [x]) if x.map.is_none() => (Some([1, slots]), x.channels),
            (Self::Spread, [x]) if x.map == Some([1, 1]) => (None, x.channels),
            // The remaining operations work only on points.
            _ if inputs.iter().any(|input| input.map.is_some()) => return None,
            (Self::Nearest(k), [_]) => (None, k),
            (Self::EdgeMax { .. }, [x, _]) if x.channels % 2 == 0 => (None, x.channels / 2),
            (Self::EdgeImage(size), [x, _]) if x.channels % 2 == 0 => (Some(size), x.channels / 2),
            (Self::Gravity, [_, features, _]) => (None, 2 * features.channels),
            _ => return None,
        };
        Some(Shape { map, channels })
    }

    pub(super) fn needs_neighbours(self) -> bool {
        matches!(self, Self::EdgeMax { .. } | Self::EdgeImage(_) | Self::Gravity)
    }

    /// The role and the axes of each tensor that this operation keeps.
    pub(super) fn tensors(self, inputs: &[Shape], output: Shape) -> Vec<(Role, Vec<usize>)> {
        match self {
            Self::Conv { channels, window: Window { size: [rows, columns], .. }, bias } => {
                let weight = (Role::Weight, vec![rows, columns, inputs[0].channels, channels]);
                [weight].into_iter().chain(bias.then(|| (Role::Bias, vec![channels]))).collect()
            }
            Self::BatchNorm | Self::EdgeMax { .. } => {
                [Role::Scale, Role::Shift, Role::Mean, Role::Variance].map(|role| (role, vec![output.channels])).into()
            }
            _ => Vec::new(),
        }
    }
}
