//! Each operation in burn's terms. Values have axes `[pixel or point of any event, channel]`.

use burn::{
    prelude::*,
    tensor::{activation, module, ops::ConvOptions},
};
use caloscope_nn::{
    Batch, Feature, FittedLine, Function, Graph, NORM_EPSILON, NORM_MOMENTUM, Node, Op, Over, Point, Reduce, Scope,
    Shape, Window, coordinates, dropout_at,
};

use crate::{
    products::Products,
    storage::{Pieces, join_pieces},
    take::Take,
};

/// `[pixel or point of any event, channel]`
pub type Rows<B> = Tensor<B, 2>;

/// One forward pass of a batch through a graph.
pub struct ForwardPass<'a, B: Backend> {
    pub graph: &'a Graph,
    pub batch: &'a Batch,
    pub device: &'a B::Device,
    pub products: Products,
    pub take: Take<B>,
    /// It is mutable because training moves the batch norms' running statistics.
    pub tensors: &'a mut [Pieces<B>],
    /// The training step's seed, or `None` for inference.
    pub seed: Option<u64>,
}

impl<B: Backend> ForwardPass<'_, B> {
    pub fn run(mut self) -> Rows<B> {
        let nodes = self.graph.nodes();
        let mut values: Vec<Option<Rows<B>>> = Vec::new();
        for (number, node) in nodes.iter().enumerate() {
            let inputs: Vec<Rows<B>> = node.inputs.iter().filter_map(|&input| values[input].clone()).collect();
            // A result is freed as soon as its last reader has it.
            for &input in &node.inputs {
                values[input].take_if(|_| nodes[number + 1..].iter().all(|later| !later.inputs.contains(&input)));
            }
            values.push(Some(self.node(number, inputs)));
        }
        values.pop().flatten().expect("a graph has an output")
    }

    fn node(&mut self, number: usize, inputs: Vec<Rows<B>>) -> Rows<B> {
        let node = &self.graph.nodes()[number];
        let x = || inputs[0].clone();
        let input_shape = node.inputs.first().map_or(node.shape, |&input| self.graph.nodes()[input].shape);
        match node.op {
            Op::Image => self.image(),
            Op::Coordinates => self.floats(coordinates(self.graph.volume()).repeat(self.batch.events()), 2),
            Op::Points(feature) => self.feature(feature),
            Op::Conv { window, .. } => self.conv(node, window, input_shape, x()),
            Op::BatchNorm => self.batch_norm(node, x()),
            Op::Apply(Function::Relu) => activation::relu(x()),
            Op::Apply(Function::LeakyRelu(slope)) => activation::leaky_relu(x(), slope.into()),
            Op::Apply(Function::Sqrt) => x().sqrt(),
            Op::Apply(Function::Log1p) => x().log1p(),
            Op::Apply(Function::Affine { scale, shift }) => x() * scale + shift,
            Op::Dropout { rate, scope } => self.dropout(number, rate, scope, x()),
            Op::Add => x() + inputs[1].clone(),
            Op::Multiply => x() * inputs[1].clone(),
            Op::Concat => Tensor::cat(inputs, 1),
            Op::Pool { reduce, over } => self.pool(reduce, over, input_shape, x()),
            Op::Spread => self.spread(x()),
            Op::Nearest(k) => self.nearest(x(), k),
            Op::EdgeMax { slope } => self.edge_max(node, slope, x(), inputs[1].clone()),
            Op::EdgeImage(size) => self.edge_image(size, x(), inputs[1].clone()),
            Op::Gravity => self.gravity(x(), inputs[1].clone(), inputs[2].clone()),
            Op::Upsample(factor) => {
                let columns = input_shape.map.unwrap_or_default()[1];
                let pixels = x().reshape([-1, 1, columns as i32, 1, input_shape.channels as i32]);
                pixels.repeat_dim(1, factor).repeat_dim(3, factor).reshape([-1, input_shape.channels as i32])
            }
        }
    }

    pub fn floats(&self, values: Vec<f32>, channels: usize) -> Rows<B> {
        let rows = values.len() / channels;
        Tensor::from_data(TensorData::new(values, [rows, channels]), self.device)
    }

    fn indices(&self, values: impl Iterator<Item = usize>) -> Tensor<B, 1, Int> {
        Tensor::from_ints(&values.map(|value| value as i32).collect::<Vec<_>>()[..], self.device)
    }

    /// Reshapes rows to the axes `[event, channel, row, column]` that burn's convolutions take.
    pub fn planes(&self, shape: Shape, values: Rows<B>) -> Tensor<B, 4> {
        let [rows, columns] = shape.map.unwrap_or_default();
        values.reshape([self.batch.events(), rows, columns, shape.channels]).permute([0, 3, 1, 2])
    }

    /// Undoes [`Self::planes`].
    pub fn rows(planes: Tensor<B, 4>) -> Rows<B> {
        planes.permute([0, 2, 3, 1]).flatten(0, 2)
    }

    fn image(&self) -> Rows<B> {
        let [layers, rows, columns] = self.graph.volume();
        let mut image = vec![0.0; self.batch.events() * rows * columns * layers];
        for event in 0..self.batch.events() {
            for point in self.batch.event(event) {
                let [layer, row, column] = point.place.map(|place| place as usize);
                image[((event * rows + row) * columns + column) * layers + layer] = point.value;
            }
        }
        self.floats(image, layers)
    }

    pub fn spread(&self, events: Rows<B>) -> Rows<B> {
        (self.take)(events, &Vec::from_iter(self.event_and_index_of_points().map(|(event, _)| Some(event))), 0.0)
    }

    /// For each point, its event and its index within that event.
    pub fn event_and_index_of_points(&self) -> impl Iterator<Item = (usize, usize)> {
        (0..self.batch.events()).flat_map(|event| (0..self.batch.range(event).len()).map(move |index| (event, index)))
    }

    fn feature(&self, feature: Feature) -> Rows<B> {
        let column = |of: fn(&Point) -> f32| self.floats(self.batch.points().iter().map(of).collect(), 1);
        let shape = Shape { map: None, channels: 1 };
        let total = |values| self.spread(self.pool(Reduce::Sum, Over::All, shape, values));
        let share = || column(|point| point.value) / total(column(|point| point.value));
        let offset = |place: Rows<B>| place.clone() - total(place * share());
        let layers = || offset(column(|point| point.place[0]));
        let rows_and_columns = || [column(|point| point.place[1]), column(|point| point.place[2])].map(offset);
        let slope = |offsets: Rows<B>| {
            total(offsets * layers() * share()) / (total(layers().square() * share()) + FittedLine::STIFFNESS)
        };
        let length = |[rows, columns]: [Rows<B>; 2]| (rows.square() + columns.square()).sqrt();
        match feature {
            Feature::Value => column(|point| point.value),
            Feature::Time => column(|point| point.time),
            Feature::Total => {
                self.spread(self.floats((0..self.batch.events()).map(|event| self.batch.total(event)).collect(), 1))
            }
            Feature::Share => share(),
            Feature::Layer => column(|point| point.place[0]),
            Feature::Row => column(|point| point.place[1]),
            Feature::Column => column(|point| point.place[2]),
            Feature::Radius => length(rows_and_columns()),
            Feature::InclinedRadius => {
                length(rows_and_columns().map(|offsets| offsets.clone() - slope(offsets) * layers()))
            }
            Feature::Slope => length(rows_and_columns().map(slope)),
        }
    }

    fn conv(&self, node: &Node, window: Window, input_shape: Shape, input: Rows<B>) -> Rows<B> {
        let tensors = &self.tensors[node.tensors.clone()];
        let channels = node.shape.channels;
        let [rows, columns] = window.size;
        let covers_whole_map = Some(window.size) == input_shape.map && window.padding == [0, 0];
        let output = if window == Window::POINT || covers_whole_map {
            let input = input.reshape([-1, (rows * columns * input_shape.channels) as i32]);
            let depths = tensors[0].iter().map(|piece| piece.dims()[0] / channels).collect();
            let pairs = input.split_with_sizes(depths, 1).into_iter().zip(&tensors[0]);
            let products = pairs.map(|(input, piece)| {
                self.products.of([input, piece.clone().reshape([-1, channels as i32])], Tensor::matmul)
            });
            products.reduce(|sum, product| sum + product).expect("a tensor has a piece")
        } else {
            let weight =
                join_pieces(&tensors[0]).reshape([rows, columns, input_shape.channels, channels]).permute([3, 2, 0, 1]);
            let options = ConvOptions::new([1, 1], window.padding, [1, 1], 1);
            // On wgpu, burn's own stride gives a wrong gradient to the input of some small maps.
            let stride = |planes: Tensor<B, 4>, axis: usize| {
                let kept = self.indices((0..planes.dims()[axis]).step_by(window.stride));
                if window.stride > 1 { planes.select(axis, kept) } else { planes }
            };
            let convolve = |planes, weight| module::conv2d(planes, weight, None, options.clone());
            let planes = self.products.of([self.planes(input_shape, input), weight], convolve);
            Self::rows([2, 3].into_iter().fold(planes, stride))
        };
        tensors.get(1).into_iter().fold(output, |output, bias| output + join_pieces(bias).unsqueeze())
    }

    pub fn batch_norm(&mut self, node: &Node, input: Rows<B>) -> Rows<B> {
        let tensors = &mut self.tensors[node.tensors.clone()];
        let [gamma, beta, mut mean, mut variance] =
            [0, 1, 2, 3].map(|tensor| join_pieces(&tensors[tensor]).unsqueeze());
        if self.seed.is_some() {
            mean = input.clone().mean_dim(0);
            variance = (input.clone() - mean.clone()).square().mean_dim(0);
            let rows = input.dims()[0] as f32;
            if rows > 1.0 {
                for (running, moment) in
                    tensors[2..].iter_mut().zip([mean.clone(), variance.clone() * (rows / (rows - 1.0))])
                {
                    *running = vec![
                        join_pieces(running) * (1.0 - NORM_MOMENTUM) + moment.detach().flatten(0, 1) * NORM_MOMENTUM,
                    ];
                }
            }
        }
        (input - mean) * (gamma / (variance + NORM_EPSILON).sqrt()) + beta
    }

    fn dropout(&self, number: usize, rate: f32, scope: Scope, input: Rows<B>) -> Rows<B> {
        let Some(seed) = self.seed else { return input };
        let mask = dropout_at(number, rate, seed);
        let [rows, channels] = input.dims();
        let masks = if scope == Scope::Channel { self.batch.events() } else { rows };
        let factors = self.floats((0..masks * channels).map(|place| mask.factor(place)).collect(), channels);
        (input.reshape([masks, rows / masks, channels]) * factors.unsqueeze_dim(1)).flatten(0, 1)
    }
}
