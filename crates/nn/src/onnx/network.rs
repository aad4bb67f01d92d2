//! Each operation in ONNX's terms. Maps have axes `[event, channel, row, column]`, and points `[event, point, channel]`.

use std::cell::OnceCell;

use super::{
    Attribute::{Float, Int, Ints, Text},
    Input, Onnx, Points, Wire,
};
use crate::{Function, Graph, NORM_EPSILON, Node, Op, Over, Reduce, Shape, Weights, Window, coordinates};

impl Onnx {
    /// The network's output in inference, with axes `[event, row, column, channel]`.
    pub fn network<'a>(&'a self, graph: &Graph, weights: &Weights, input: Input<'a>) -> Wire<'a> {
        let writer = NetworkWriter { onnx: self, graph, weights, input, points: OnceCell::new() };
        let mut wires = Vec::new();
        for node in graph.nodes() {
            wires.push(writer.node(node, &node.inputs.iter().map(|&input| wires[input]).collect::<Vec<_>>()));
        }
        wires[wires.len() - 1].transpose(&[0, 2, 3, 1])
    }
}

struct NetworkWriter<'a, 'g> {
    onnx: &'a Onnx,
    graph: &'g Graph,
    weights: &'g Weights,
    input: Input<'a>,
    points: OnceCell<Points<'a>>,
}

impl<'a> NetworkWriter<'a, '_> {
    fn points(&self) -> Points<'a> {
        *self.points.get_or_init(|| {
            let points = match self.input {
                Input::Image(image) => Points::of_image(image, self.graph.volume()),
                Input::Points(points) => points,
            };
            self.graph.max_points().map_or(points, |most| points.thinned(most))
        })
    }

    fn node(&self, node: &Node, inputs: &[Wire<'a>]) -> Wire<'a> {
        let x = || inputs[0];
        let tensors = &self.weights.0[node.tensors.clone()];
        let input_shape = node.inputs.first().map_or(node.shape, |&input| self.graph.nodes()[input].shape);
        // A graph without a grid has no operation that reads `image`, so for points any wire can stand in for it.
        let (Input::Image(image) | Input::Points(Points { table: image, .. })) = self.input;
        let halves =
            || [0, 1].map(|half| x().slice(2, half * input_shape.channels / 2..(half + 1) * input_shape.channels / 2));
        match node.op {
            Op::Image => image,
            Op::Coordinates => {
                let [_, rows, columns] = self.graph.volume();
                let map = self.onnx.floats(&coordinates(self.graph.volume()), &[1, rows, columns, 2]);
                map.transpose(&[0, 3, 1, 2]).with("Expand", image.slice(1, 0..1).apply("Shape"))
            }
            Op::Points(feature) => self.points().feature(feature),
            Op::Conv { window, .. } => self.conv(x(), window, input_shape, tensors),
            Op::BatchNorm if input_shape.map.is_some() => {
                let tensors: Vec<_> = tensors.iter().map(|tensor| self.vector(tensor)).collect();
                x().op("BatchNormalization", &tensors, &[("epsilon", Float(NORM_EPSILON))])
            }
            Op::BatchNorm => {
                let [scale, shift] = self.scale_and_shift(tensors);
                x() * scale + shift
            }
            Op::Apply(Function::Relu) => x().apply("Relu"),
            Op::Apply(Function::LeakyRelu(slope)) => x().op("LeakyRelu", &[], &[("alpha", Float(slope))]),
            Op::Apply(Function::Sqrt) => x().apply("Sqrt"),
            Op::Apply(Function::Log1p) => (x() + 1.0).apply("Log"),
            Op::Apply(Function::Affine { scale, shift }) => x() * scale + shift,
            Op::Dropout { .. } => x(),
            Op::Add => x() + inputs[1],
            Op::Multiply => x() * inputs[1],
            Op::Concat => self.onnx.concat(inputs, if input_shape.map.is_some() { 1 } else { 2 }),
            Op::Pool { reduce, over } => match (over, input_shape.map) {
                (Over::Window(window), _) => pool(x(), reduce, window),
                (_, Some(size)) => pool(x(), reduce, Window { size, ..Window::POINT }),
                (_, None) => self.points().pool(x(), reduce, over, node.shape.map.unwrap_or_default()[1]),
            },
            Op::Upsample(factor) => {
                let scales = [self.vector(&[]), self.vector(&[1.0, 1.0, factor as f32, factor as f32])];
                let nearest = [("coordinate_transformation_mode", Text("asymmetric")), ("nearest_mode", Text("floor"))];
                x().op("Resize", &scales, &nearest)
            }
            Op::Spread => self.points().spread(x()),
            Op::Nearest(k) => self.points().nearest(x(), k),
            Op::EdgeMax { slope } => {
                let [p, q] = halves();
                let [scale, shift] = self.scale_and_shift(tensors);
                let highest = (p * scale).take(inputs[1]).largest(2) + (q - p) * scale + shift;
                highest.op("LeakyRelu", &[], &[("alpha", Float(slope))])
            }
            Op::EdgeImage(size) => {
                let [p, q] = halves();
                self.points().edge_image(p.take(inputs[1]) + (q - p).widen(2), size)
            }
            Op::Gravity => self.points().gravity(x(), inputs[1], inputs[2]),
        }
    }

    fn vector(&self, values: &[f32]) -> Wire<'a> {
        self.onnx.floats(values, &[values.len()])
    }

    /// A batch norm's four tensors as y = scale·x + shift.
    fn scale_and_shift(&self, tensors: &[Vec<f32>]) -> [Wire<'a>; 2] {
        let [gamma, beta, mean, variance] = [0, 1, 2, 3].map(|tensor| self.vector(&tensors[tensor]));
        let scale = gamma / (variance + NORM_EPSILON).apply("Sqrt");
        [scale, beta - scale * mean]
    }

    fn conv(&self, x: Wire<'a>, window: Window, input_shape: Shape, tensors: &[Vec<f32>]) -> Wire<'a> {
        let [rows, columns] = window.size;
        let weights = &tensors[0];
        let taps = rows * columns;
        let bias = tensors.get(1).map(|bias| self.vector(bias));
        let fan_in = taps * input_shape.channels;
        let outputs = weights.len() / (taps * input_shape.channels);
        let product = |x: Wire<'a>| {
            let product = x.with("MatMul", self.onnx.floats(weights, &[fan_in, outputs]));
            bias.map_or(product, |bias| product + bias)
        };
        match input_shape.map {
            None => product(x),
            Some(size) if size == window.size && window.padding == [0, 0] => {
                product(x.transpose(&[0, 2, 3, 1]).reshape(&[0, fan_in as i64])).reshape(&[0, outputs as i64, 1, 1])
            }
            Some(_) => {
                // From our axes `[row, column, input, output]` to ONNX's `[output, input, row, column]`.
                let weight = |index: usize| {
                    weights[(index % taps * input_shape.channels + index % fan_in / taps) * outputs + index / fan_in]
                };
                let filters: Vec<f32> = (0..weights.len()).map(weight).collect();
                let filters = self.onnx.floats(&filters, &[outputs, input_shape.channels, rows, columns]);
                windowed_op(x, "Conv", &Vec::from_iter([filters].into_iter().chain(bias)), window, None)
            }
        }
    }
}

fn pool(x: Wire, reduce: Reduce, window: Window) -> Wire {
    match reduce {
        Reduce::Max => windowed_op(x, "MaxPool", &[], window, None),
        Reduce::Mean => windowed_op(x, "AveragePool", &[], window, None),
        Reduce::Sum => {
            windowed_op(x, "AveragePool", &[], window, Some("count_include_pad"))
                * (window.size[0] * window.size[1]) as f32
        }
    }
}

/// An operator that slides a window over a map. `flag` names an attribute to switch on.
fn windowed_op<'a>(x: Wire<'a>, operator: &str, others: &[Wire<'a>], window: Window, flag: Option<&str>) -> Wire<'a> {
    let [size, padding] = [window.size, window.padding].map(|pair| pair.map(|length| length as i64));
    let pads = [padding, padding].concat();
    let strides = [window.stride as i64; 2];
    let attributes = [("kernel_shape", Ints(&size)), ("pads", Ints(&pads)), ("strides", Ints(&strides))];
    x.op(operator, others, &Vec::from_iter(attributes.into_iter().chain(flag.map(|flag| (flag, Int(1))))))
}
