//! Lowers a graph to the steps that run it, fusing into each convolution and batch norm what costs nothing there.

use super::layers::{self, Fused, Layer, Setup};
use crate::{Function, Op, Shape, Tensor};

pub struct Step {
    pub layer: Box<dyn Layer>,
    /// Earlier steps.
    pub inputs: Vec<usize>,
    pub shape: Shape,
    pub weights: usize,
    /// Whether it, or any step that it depends on, has weights.
    pub learns: bool,
}

pub fn lower(setup: &Setup) -> Vec<Step> {
    let nodes = setup.graph.nodes();
    let is_idle = |node: usize| setup.batch.is_none() && matches!(nodes[node].op, Op::Dropout { .. });
    let source = |mut node: usize| {
        while is_idle(node) {
            node = nodes[node].inputs[0];
        }
        node
    };
    let mut readers = vec![Vec::new(); nodes.len()];
    for reader in (0..nodes.len()).filter(|&node| !is_idle(node)) {
        nodes[reader].inputs.iter().for_each(|&input| readers[source(input)].push(reader));
    }
    let only_reader =
        |node: usize| if let [reader] = readers[node][..] { Some((reader, nodes[reader].op)) } else { None };

    let mut steps: Vec<Step> = Vec::new();
    let mut step_of: Vec<Option<usize>> = vec![None; nodes.len()];
    for (number, node) in nodes.iter().enumerate() {
        let folded = matches!((node.op, only_reader(number)), (Op::Upsample(_), Some((_, Op::Conv { .. }))));
        if is_idle(number) || folded || step_of[number].is_some() {
            continue;
        }
        let mut inputs: Vec<usize> = node.inputs.iter().map(|&input| source(input)).collect();
        let mut fused = Fused { upsample: 1, norm: None, slope: 1.0 };
        if matches!(node.op, Op::Conv { .. }) {
            if let (Op::Upsample(factor), None) = (nodes[inputs[0]].op, step_of[inputs[0]]) {
                (fused.upsample, inputs[0]) = (factor, source(nodes[inputs[0]].inputs[0]));
            }
            if let (Some((norm, Op::BatchNorm)), None) = (only_reader(number), setup.batch) {
                (fused.norm, step_of[norm]) = (Some(norm), Some(steps.len()));
            }
        }
        if let Some((activation, Op::Apply(function))) = only_reader(fused.norm.unwrap_or(number)) {
            match (node.op, function) {
                (Op::Conv { .. } | Op::BatchNorm, Function::Relu) => fused.slope = 0.0,
                (Op::BatchNorm, Function::LeakyRelu(slope)) if slope > 0.0 => fused.slope = slope,
                _ => {}
            }
            step_of[activation] = (fused.slope != 1.0).then_some(steps.len());
        }
        let inputs: Vec<usize> = inputs.iter().filter_map(|&input| step_of[input]).collect();
        let passes_gradient = !matches!(node.op, Op::Nearest(_));
        let weights: usize = setup.graph.tensors()[node.tensors.clone()].iter().map(Tensor::values).sum();
        let learns = weights > 0 || (passes_gradient && inputs.iter().any(|&input| steps[input].learns));
        step_of[number] = Some(steps.len());
        steps.push(Step { layer: layers::layer(setup, number, fused), inputs, shape: node.shape, weights, learns });
    }
    steps
}
