//! A network as a list of operations, each on the results of earlier ones. It is checked as it is built or read, so
//! every [`Graph`] is valid.

mod builder;
mod op;

use std::{borrow::Cow, num::NonZeroUsize, ops::Range};

pub use builder::{Builder, Value};
pub use op::{Function, GRAVITY, NORM_EPSILON, NORM_MOMENTUM, Op, Over, Reduce, Scope, Window, coordinates};
use serde::{Deserialize, Serialize};

use crate::{Batch, Error, Result};

/// The most values in a tensor, or in one event's result of an operation.
const MAX_VALUES: usize = 1 << 28;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "StoredGraph", into = "StoredGraph")]
pub struct Graph {
    volume: [usize; 3],
    max_points: Option<NonZeroUsize>,
    nodes: Vec<Node>,
    tensors: Vec<Tensor>,
}

/// An operation in a graph.
#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    pub op: Op,
    /// The earlier nodes whose results it reads.
    pub inputs: Vec<usize>,
    pub shape: Shape,
    /// Its weights, as a range of [`Graph::tensors`].
    pub tensors: Range<usize>,
}

/// An event's result, with axes `[row, column, channel]` or `[point, channel]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    /// Rows and columns, or `None` for the event's own points.
    pub map: Option<[usize; 2]>,
    pub channels: usize,
}

/// Describes an array of weights. Its values are in [`Weights`](crate::Weights).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tensor {
    pub name: String,
    pub role: Role,
    pub axes: Vec<usize>,
}

/// What a tensor is for. The last four are a batch norm's γ, β and running statistics.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// `[kernel row, kernel column, input, output]`
    Weight,
    Bias,
    Scale,
    Shift,
    Mean,
    Variance,
}

impl Role {
    /// The last part of a tensor's name in a model file.
    fn name(self) -> &'static str {
        match self {
            Self::Weight => "weight",
            Self::Bias => "bias",
            Self::Scale => "scale",
            Self::Shift => "shift",
            Self::Mean => "mean",
            Self::Variance => "variance",
        }
    }
}

impl Shape {
    /// The number of pixels or points in the events before this one.
    pub fn rows_before(&self, batch: &Batch, event: usize) -> usize {
        match self.map {
            Some([rows, columns]) => event * rows * columns,
            None if event == batch.events() => batch.points().len(),
            None => batch.range(event).start,
        }
    }

    /// The number of floats in the result for a whole batch.
    pub fn values(&self, batch: &Batch) -> usize {
        self.rows_before(batch, batch.events()) * self.channels
    }
}

impl Tensor {
    pub fn values(&self) -> usize {
        self.axes.iter().product()
    }

    /// Running statistics are measured, not learned.
    pub fn is_learned(&self) -> bool {
        !matches!(self.role, Role::Mean | Role::Variance)
    }
}

impl Graph {
    /// The input's layers, rows and columns. Those along which points may lie anywhere are zero.
    pub fn volume(&self) -> [usize; 3] {
        self.volume
    }

    /// The batch as this graph sees it: an event with more points than its limit is cut down to a random sample.
    /// Training takes a new sample with each `seed`. Inference has no seed, and always takes the same.
    pub fn thin<'a>(&self, batch: &'a Batch, seed: Option<u64>) -> Cow<'a, Batch> {
        self.max_points.map_or(Cow::Borrowed(batch), |most| Cow::Owned(batch.thinned(most.get(), seed)))
    }

    pub(crate) fn max_points(&self) -> Option<usize> {
        self.max_points.map(usize::from)
    }

    /// The last one is the output.
    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    pub fn has(&self, op: Op) -> bool {
        self.nodes.iter().any(|node| node.op == op)
    }

    pub fn tensors(&self) -> &[Tensor] {
        &self.tensors
    }

    /// The number of weights that training moves.
    pub fn parameters(&self) -> usize {
        self.tensors.iter().filter(|tensor| tensor.is_learned()).map(Tensor::values).sum()
    }

    /// The output's rows, columns and channels.
    pub fn output(&self) -> [usize; 3] {
        let Shape { map, channels } = self.nodes[self.nodes.len() - 1].shape;
        let [rows, columns] = map.unwrap_or_default();
        [rows, columns, channels]
    }

    /// Two copies of this graph on the same input, with their outputs joined. The second's tensors follow the first's.
    pub fn doubled(&self) -> Result<Self> {
        let mut doubled = self.clone();
        let count = self.nodes.len();
        for node in &self.nodes {
            doubled.push(node.op, node.inputs.iter().map(|input| input + count).collect())?;
        }
        doubled.push(Op::Concat, vec![count - 1, 2 * count - 1])?;
        Ok(doubled)
    }

    /// The graph that this one is [`Self::doubled`] from, if there is one.
    pub fn half(&self) -> Option<Self> {
        let nodes = self.nodes[..self.nodes.len() / 2].to_vec();
        let tensors = self.tensors[..nodes.last()?.tensors.end].to_vec();
        Some(Self { nodes, tensors, ..*self }).filter(|half| half.doubled().is_ok_and(|doubled| doubled == *self))
    }

    fn empty(volume: [usize; 3]) -> Self {
        Self { volume, max_points: None, nodes: Vec::new(), tensors: Vec::new() }
    }

    fn push(&mut self, op: Op, inputs: Vec<usize>) -> Result<usize> {
        let number = self.nodes.len();
        let fault = |cause: &str| Error::Graph(format!("operation {number}, {op:?}, {cause}"));
        let shapes: Option<Vec<Shape>> = inputs.iter().map(|&input| Some(self.nodes.get(input)?.shape)).collect();
        let shapes = shapes.ok_or_else(|| fault("comes before its input"))?;
        let shape = op.shape(self.volume, &shapes).ok_or_else(|| fault(&format!("cannot take {shapes:?}")))?;
        let has_neighbours = inputs.last().is_some_and(|&last| matches!(self.nodes[last].op, Op::Nearest(_)));
        if op.needs_neighbours() && !has_neighbours {
            return Err(fault("needs lists of neighbours as its last input"));
        }
        let first = self.tensors.len();
        let tensors = op.tensors(&shapes, shape);
        let [rows, columns] = shape.map.unwrap_or([1, 1]);
        for axes in tensors.iter().map(|(_, axes)| &axes[..]).chain([&[rows, columns, shape.channels][..]]) {
            let values = axes.iter().fold(1, |values, &axis| axis.saturating_mul(values));
            if !(1..=MAX_VALUES).contains(&values) {
                return Err(fault(&format!("has the size {axes:?}, and the limit is {MAX_VALUES} values")));
            }
        }
        let name = |role: Role| format!("{number}.{}", role.name());
        self.tensors.extend(tensors.into_iter().map(|(role, axes)| Tensor { name: name(role), role, axes }));
        self.nodes.push(Node { op, inputs, shape, tensors: first..self.tensors.len() });
        Ok(number)
    }

    fn finished(self) -> Result<Self> {
        let is_used = |number: usize| self.nodes[number..].iter().any(|node| node.inputs.contains(&number));
        match self.nodes.last() {
            Some(last) if last.shape.map.is_some() && (0..self.nodes.len() - 1).all(is_used) => Ok(self),
            _ => Err(Error::Graph("every operation must lead to the last, which must give a map".to_owned())),
        }
    }
}

/// A graph as model files store it. Shapes and tensors are derived again when it is read.
#[derive(Serialize, Deserialize)]
struct StoredGraph {
    volume: [usize; 3],
    #[serde(rename = "most_points")]
    max_points: Option<NonZeroUsize>,
    /// Each operation with its inputs.
    nodes: Vec<(Op, Vec<usize>)>,
}

impl From<Graph> for StoredGraph {
    fn from(graph: Graph) -> Self {
        Self {
            volume: graph.volume,
            max_points: graph.max_points,
            nodes: graph.nodes.into_iter().map(|node| (node.op, node.inputs)).collect(),
        }
    }
}

impl TryFrom<StoredGraph> for Graph {
    type Error = Error;
    fn try_from(stored: StoredGraph) -> Result<Self> {
        let mut graph = Self { max_points: stored.max_points, ..Self::empty(stored.volume) };
        stored.nodes.into_iter().try_for_each(|(op, inputs)| graph.push(op, inputs).map(drop))?;
        graph.finished()
    }
}
