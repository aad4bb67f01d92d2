//! A network as a list of operations, each on the results of earlier ones. A graph that exists is valid.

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
    most_points: Option<NonZeroUsize>,
    nodes: Vec<Node>,
    tensors: Vec<Tensor>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    pub op: Op,
    pub inputs: Vec<usize>,
    pub shape: Shape,
    /// Its share of [`Graph::tensors`].
    pub tensors: Range<usize>,
}

/// An event's result, with axes `[row, column, channel]` or `[point, channel]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    /// Rows and columns, or `None` for the event's own points.
    pub map: Option<[usize; 2]>,
    pub channels: usize,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tensor {
    pub name: String,
    pub role: Role,
    pub axes: Vec<usize>,
}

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
    /// Ends its tensors' names in model files.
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
    /// The pixels or points of the events before this one.
    pub fn rows_before(&self, batch: &Batch, event: usize) -> usize {
        match self.map {
            Some([rows, columns]) => event * rows * columns,
            None if event == batch.events() => batch.points().len(),
            None => batch.range(event).start,
        }
    }

    /// The values of a whole batch.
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
    /// The input's layers, rows and columns; or zeros, for points that may lie anywhere.
    pub fn volume(&self) -> [usize; 3] {
        self.volume
    }

    /// The batch as this graph sees it: of an event with more points than it takes, an even draw. Training draws anew
    /// with each `seed`, and inference always the same.
    pub fn thin<'a>(&self, batch: &'a Batch, seed: Option<u64>) -> Cow<'a, Batch> {
        self.most_points.map_or(Cow::Borrowed(batch), |most| Cow::Owned(batch.thinned(most.get(), seed)))
    }

    pub(crate) fn most_points(&self) -> Option<usize> {
        self.most_points.map(usize::from)
    }

    /// The last one is the output.
    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    pub fn tensors(&self) -> &[Tensor] {
        &self.tensors
    }

    pub fn parameters(&self) -> usize {
        self.tensors.iter().filter(|tensor| tensor.is_learned()).map(Tensor::values).sum()
    }

    /// The output's rows, columns and channels.
    pub fn output(&self) -> [usize; 3] {
        let Shape { map, channels } = self.nodes[self.nodes.len() - 1].shape;
        let [rows, columns] = map.unwrap_or_default();
        [rows, columns, channels]
    }

    fn empty(volume: [usize; 3]) -> Self {
        Self { volume, most_points: None, nodes: Vec::new(), tensors: Vec::new() }
    }

    fn push(&mut self, op: Op, inputs: Vec<usize>) -> Result<usize> {
        let number = self.nodes.len();
        let fault = |cause: &str| Error::Graph(format!("operation {number}, {op:?}, {cause}"));
        let shapes: Option<Vec<Shape>> = inputs.iter().map(|&input| Some(self.nodes.get(input)?.shape)).collect();
        let shapes = shapes.ok_or_else(|| fault("comes before its input"))?;
        let shape = op.shape(self.volume, &shapes).ok_or_else(|| fault(&format!("cannot take {shapes:?}")))?;
        if op.needs_neighbours() && !inputs.last().is_some_and(|&last| matches!(self.nodes[last].op, Op::Nearest(_))) {
            return Err(fault("needs lists of neighbours as its last input"));
        }
        let (first, tensors) = (self.tensors.len(), op.tensors(&shapes, shape));
        let [rows, columns] = shape.map.unwrap_or([1, 1]);
        for axes in tensors.iter().map(|(_, axes)| &axes[..]).chain([&[rows, columns, shape.channels][..]]) {
            if !(1..=MAX_VALUES).contains(&axes.iter().fold(1, |values, &axis| axis.saturating_mul(values))) {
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

#[derive(Serialize, Deserialize)]
struct StoredGraph {
    volume: [usize; 3],
    most_points: Option<NonZeroUsize>,
    nodes: Vec<(Op, Vec<usize>)>,
}

impl From<Graph> for StoredGraph {
    fn from(graph: Graph) -> Self {
        Self {
            volume: graph.volume,
            most_points: graph.most_points,
            nodes: graph.nodes.into_iter().map(|node| (node.op, node.inputs)).collect(),
        }
    }
}

impl TryFrom<StoredGraph> for Graph {
    type Error = Error;
    fn try_from(stored: StoredGraph) -> Result<Self> {
        let mut graph = Self { most_points: stored.most_points, ..Self::empty(stored.volume) };
        stored.nodes.into_iter().try_for_each(|(op, inputs)| graph.push(op, inputs).map(drop))?;
        graph.finished()
    }
}
