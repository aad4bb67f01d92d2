//! Turns a graph into the steps that run it. A convolution or a batch norm also does the cheap operations next to it.

use super::layers::{FusedOps, Layer, LayerSetup, build_layer};
use crate::{Function, Node, Op, Scope, Shape, Tensor};

pub struct Step {
    pub layer: Box<dyn Layer>,
    /// The earlier steps whose results it reads.
    pub inputs: Vec<usize>,
    pub shape: Shape,
    pub weight_count: usize,
    /// Whether it, or any step that it depends on, has weights.
    pub needs_gradient: bool,
}

pub fn plan_steps(setup: &LayerSetup) -> Vec<Step> {
    let nodes = setup.graph.nodes();
    let flow = DataFlow::new(nodes, setup.is_training());
    let mut steps: Vec<Step> = Vec::new();
    // The step that computes each node. Nodes that are fused share one.
    let mut step_of: Vec<Option<usize>> = vec![None; nodes.len()];
    for (number, node) in nodes.iter().enumerate() {
        if flow.is_skipped(number) || flow.fused_upsampling(number).is_some() || step_of[number].is_some() {
            continue;
        }
        let mut inputs: Vec<usize> = node.inputs.iter().map(|&input| flow.source(input)).collect();
        let mut fused = FusedOps { upsample: 1, norm: flow.fused_norm(number), slope: 1.0, dropout: None };
        if let Some(factor) = inputs.first().and_then(|&input| flow.fused_upsampling(input)) {
            fused.upsample = factor;
            inputs[0] = flow.source(nodes[inputs[0]].inputs[0]);
        }
        if let Some(norm) = fused.norm {
            step_of[norm] = Some(steps.len());
        }
        if let Some(activation) = flow.only_reader(fused.norm.unwrap_or(number))
            && let Some(slope) = fused_slope(node.op, nodes[activation].op)
        {
            fused.slope = slope;
            step_of[activation] = Some(steps.len());
            fused.dropout = flow.dropout_after(activation).filter(|_| matches!(node.op, Op::Conv { .. }));
        }
        if let Some((dropout, _)) = fused.dropout {
            step_of[dropout] = Some(steps.len());
        }
        let inputs: Vec<usize> = inputs.iter().filter_map(|&input| step_of[input]).collect();
        let weight_count: usize = setup.graph.tensors()[node.tensors.clone()].iter().map(Tensor::values).sum();
        let is_differentiable = !matches!(node.op, Op::Nearest(_));
        let passes_gradient = is_differentiable && inputs.iter().any(|&input| steps[input].needs_gradient);
        step_of[number] = Some(steps.len());
        steps.push(Step {
            layer: build_layer(setup, number, fused),
            inputs,
            shape: node.shape,
            weight_count,
            needs_gradient: weight_count > 0 || passes_gradient,
        });
    }
    steps
}

/// The slope below zero of the activation `next`, if the layer of `op` can apply it too.
fn fused_slope(op: Op, next: Op) -> Option<f32> {
    match (op, next) {
        (Op::Conv { .. } | Op::BatchNorm, Op::Apply(Function::Relu)) => Some(0.0),
        (Op::BatchNorm, Op::Apply(Function::LeakyRelu(slope))) => Some(slope),
        _ => None,
    }
}

/// Which nodes read which, once those that do nothing are left out.
struct DataFlow<'a> {
    nodes: &'a [Node],
    is_training: bool,
    readers: Vec<Vec<usize>>,
}

impl<'a> DataFlow<'a> {
    fn new(nodes: &'a [Node], is_training: bool) -> Self {
        let flow = Self { nodes, is_training, readers: Vec::new() };
        let mut readers = vec![Vec::new(); nodes.len()];
        for reader in (0..nodes.len()).filter(|&node| !flow.is_skipped(node)) {
            nodes[reader].inputs.iter().for_each(|&input| readers[flow.source(input)].push(reader));
        }
        Self { readers, ..flow }
    }

    /// Dropout does nothing in inference.
    fn is_skipped(&self, node: usize) -> bool {
        !self.is_training && matches!(self.nodes[node].op, Op::Dropout { .. })
    }

    /// The node that computes this node's result: itself, unless it is skipped.
    fn source(&self, mut node: usize) -> usize {
        while self.is_skipped(node) {
            node = self.nodes[node].inputs[0];
        }
        node
    }

    fn only_reader(&self, node: usize) -> Option<usize> {
        if let [reader] = self.readers[node][..] { Some(reader) } else { None }
    }

    /// The factor of an upsampling that only a convolution reads, which then does both.
    fn fused_upsampling(&self, node: usize) -> Option<usize> {
        match (self.nodes[node].op, self.nodes[self.only_reader(node)?].op) {
            (Op::Upsample(factor), Op::Conv { .. }) => Some(factor),
            _ => None,
        }
    }

    /// The node and the rate of a dropout of single values that alone reads this node.
    fn dropout_after(&self, node: usize) -> Option<(usize, f32)> {
        let reader = self.only_reader(node)?;
        if let Op::Dropout { rate, scope: Scope::Value } = self.nodes[reader].op { Some((reader, rate)) } else { None }
    }

    /// The batch norm after a convolution, which in inference is folded into the convolution's weights.
    fn fused_norm(&self, node: usize) -> Option<usize> {
        let reader = self.only_reader(node)?;
        let is_conv_then_norm =
            matches!((self.nodes[node].op, self.nodes[reader].op), (Op::Conv { .. }, Op::BatchNorm));
        (is_conv_then_norm && !self.is_training).then_some(reader)
    }
}
