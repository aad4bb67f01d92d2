//! The layers of graph networks. Each takes the lists of neighbours as its last input.

use caloscope_kernels::{self as kernels, EdgeNorm, Edges, Neighbours, find_nearest};
use rayon::prelude::*;

use super::{Backward, Layer, Setup, event_of, events, norm::BatchNorm};
use crate::{Batch, Isa, Shape, Weights};

/// The shapes around a layer.
pub struct Shapes {
    isa: Isa,
    inputs: Vec<Shape>,
    output: Shape,
}

impl Shapes {
    pub fn new(setup: &Setup, number: usize) -> Self {
        let nodes = setup.graph.nodes();
        let inputs = nodes[number].inputs.iter().map(|&input| nodes[input].shape).collect();
        Self { isa: setup.isa, inputs, output: nodes[number].shape }
    }

    fn input<'a>(&self, inputs: &[&'a [f32]], input: usize, batch: &Batch, event: usize) -> &'a [f32] {
        event_of(inputs[input], self.inputs[input], batch, event)
    }

    fn neighbours<'a>(&self, inputs: &[&'a [f32]], batch: &Batch, event: usize) -> Neighbours<'a> {
        let last = inputs.len() - 1;
        Neighbours { lists: self.input(inputs, last, batch, event), k: self.inputs[last].channels }
    }

    fn edges<'a>(&self, inputs: &[&'a [f32]], batch: &Batch, event: usize) -> Edges<'a> {
        let (neighbours, products) = (self.neighbours(inputs, batch, event), self.input(inputs, 0, batch, event));
        Edges { isa: self.isa, neighbours, products, channels: self.output.channels }
    }

    fn gravity<'a>(&self, inputs: &[&'a [f32]], batch: &Batch, event: usize) -> kernels::Gravity<'a> {
        kernels::Gravity {
            isa: self.isa,
            neighbours: self.neighbours(inputs, batch, event),
            coordinates: self.input(inputs, 0, batch, event),
            dimensions: self.inputs[0].channels,
            features: self.input(inputs, 1, batch, event),
            channels: self.inputs[1].channels,
        }
    }

    /// An event's output and its gradient.
    fn results<'a>(&self, results: [&'a [f32]; 2], batch: &Batch, event: usize) -> [&'a [f32]; 2] {
        results.map(|values| event_of(values, self.output, batch, event))
    }
}

pub struct Nearest(pub Shapes);

impl Layer for Nearest {
    fn forward(&self, batch: &Batch, inputs: &[&[f32]], output: &mut [f32]) {
        let Self(shapes) = self;
        events(output, shapes.output, batch).for_each(|(event, lists)| {
            find_nearest(shapes.isa, shapes.input(inputs, 0, batch, event), shapes.inputs[0].channels, lists);
        });
    }
}

pub struct EdgeMax {
    pub shapes: Shapes,
    pub norm: BatchNorm,
    pub slope: f32,
}

impl EdgeMax {
    fn edge_norm(&self) -> EdgeNorm<'_> {
        EdgeNorm { mean: &self.norm.mean, scale: &self.norm.scale, shift: &self.norm.shift, slope: self.slope }
    }

    /// Each event's two rows of sums, added up and divided by the number of edges, which it returns too.
    fn means(&self, batch: &Batch, sums: Vec<Vec<f32>>) -> (Vec<f64>, usize) {
        let points = (0..batch.events()).map(|event| batch.range(event).len());
        let edges = points.map(|points| points * points.min(self.shapes.inputs[1].channels)).sum::<usize>().max(1);
        let mean = |place: usize| sums.iter().map(|sums| f64::from(sums[place])).sum::<f64>() / edges as f64;
        ((0..2 * self.shapes.output.channels).map(mean).collect(), edges)
    }
}

impl Layer for EdgeMax {
    fn prepare(&mut self, batch: &Batch, inputs: &[&[f32]], _: u64) {
        let channels = self.shapes.output.channels;
        let sums = (0..batch.events()).into_par_iter().map(|event| {
            let mut sums = vec![0.0; 2 * channels];
            self.shapes.edges(inputs, batch, event).add_moments(&mut sums);
            sums
        });
        let (means, edges) = self.means(batch, sums.collect());
        let (mean, square) = means.split_at(channels);
        let variance = mean.iter().zip(square).map(|(mean, square)| (square - mean * mean).abs());
        self.norm.observe(&mean.iter().copied().chain(variance).map(|moment| moment as f32).collect::<Vec<_>>(), edges);
    }

    fn forward(&self, batch: &Batch, inputs: &[&[f32]], output: &mut [f32]) {
        let each = events(output, self.shapes.output, batch);
        each.for_each(|(event, output)| self.shapes.edges(inputs, batch, event).max(&self.edge_norm(), output));
    }

    fn backward(&mut self, Backward { batch, rule, inputs, gradient, to_inputs, .. }: Backward) {
        let (shapes, norm, channels) = (&self.shapes, self.edge_norm(), self.shapes.output.channels);
        let sums = events(gradient, shapes.output, batch).map(|(event, gradient)| {
            let mut sums = vec![0.0; 2 * channels];
            shapes.edges(inputs, batch, event).add_gradient_sums(&norm, gradient, &mut sums);
            sums
        });
        let (means, edges) = self.means(batch, sums.collect());
        // The first row belongs to γ and the second to β.
        let scaled = |factor: f64, power: i32| -> Vec<f32> {
            let by_sigma =
                self.norm.inverse_sigma.iter().map(|inverse| inverse.powi(power)).chain(std::iter::repeat(1.0));
            means.iter().zip(by_sigma).map(|(mean, by_sigma)| (mean * factor) as f32 * by_sigma).collect()
        };
        let (pulls, gradients) = (scaled(1.0, 2), scaled(edges as f64, 1));
        if let Some(to_products) = &mut to_inputs[0] {
            events(to_products, shapes.inputs[0], batch).for_each(|(event, to_products)| {
                let gradient = event_of(gradient, shapes.output, batch, event);
                shapes.edges(inputs, batch, event).max_backward(&norm, &pulls, gradient, to_products);
            });
        }
        self.norm.learn(&gradients, rule);
    }

    fn store(&self, copy: usize, weights: &mut Weights) {
        self.norm.store(copy, weights);
    }
}

pub struct EdgeImage(pub Shapes, pub [usize; 2]);

impl Layer for EdgeImage {
    fn forward(&self, batch: &Batch, inputs: &[&[f32]], output: &mut [f32]) {
        let Self(shapes, size) = self;
        events(output, shapes.output, batch)
            .for_each(|(event, image)| shapes.edges(inputs, batch, event).image(*size, image));
    }

    fn backward(&mut self, Backward { batch, inputs, output, gradient, to_inputs, .. }: Backward) {
        let (Self(shapes, size), Some(to_products)) = (&*self, &mut to_inputs[0]) else { return };
        events(to_products, shapes.inputs[0], batch).for_each(|(event, to_products)| {
            let results = shapes.results([output, gradient], batch, event);
            shapes.edges(inputs, batch, event).image_backward(*size, results, to_products);
        });
    }
}

pub struct Gravity(pub Shapes);

impl Layer for Gravity {
    fn forward(&self, batch: &Batch, inputs: &[&[f32]], output: &mut [f32]) {
        events(output, self.0.output, batch)
            .for_each(|(event, output)| self.0.gravity(inputs, batch, event).forward(output));
    }

    fn backward(&mut self, Backward { batch, inputs, output, gradient, to_inputs, .. }: Backward) {
        let shapes = &self.0;
        // The kernel gives both gradients, wanted or not.
        let [mut to_coordinates, mut to_features] =
            [0, 1].map(|input| to_inputs[input].take().unwrap_or_else(|| kernels::Buffer::zeros(inputs[input].len())));
        let each =
            events(&mut to_coordinates, shapes.inputs[0], batch).zip(events(&mut to_features, shapes.inputs[1], batch));
        each.for_each(|((event, to_coordinates), (_, to_features))| {
            let results = shapes.results([output, gradient], batch, event);
            shapes.gravity(inputs, batch, event).backward(results, to_coordinates, to_features);
        });
        (to_inputs[0], to_inputs[1]) = (Some(to_coordinates), Some(to_features));
    }
}
