//! The layers of graph networks. Each takes the lists of neighbours as its last input.

use caloscope_kernels::{self as kernels, EdgeNorm, Edges, Neighbours, find_nearest};
use rayon::prelude::*;

use super::{BackwardPass, Layer, LayerSetup, StatePart, event_values, norm::BatchNorm, par_events_mut};
use crate::{Batch, InstructionSet, MultiplyAdds, Precision, Shape, Weights};

/// The shapes of a layer's inputs and output. With them it cuts one event out of a batch, for a kernel.
pub struct LayerShapes {
    isa: InstructionSet,
    inputs: Vec<Shape>,
    output: Shape,
}

impl LayerShapes {
    pub fn new(setup: &LayerSetup, number: usize) -> Self {
        let nodes = setup.graph.nodes();
        let inputs = nodes[number].inputs.iter().map(|&input| nodes[input].shape).collect();
        Self { isa: setup.isa, inputs, output: nodes[number].shape }
    }

    fn input<'a>(&self, inputs: &[&'a [f32]], input: usize, batch: &Batch, event: usize) -> &'a [f32] {
        event_values(inputs[input], self.inputs[input], batch, event)
    }

    fn neighbours<'a>(&self, inputs: &[&'a [f32]], batch: &Batch, event: usize) -> Neighbours<'a> {
        let last = inputs.len() - 1;
        Neighbours { lists: self.input(inputs, last, batch, event), k: self.inputs[last].channels }
    }

    fn edges<'a>(&self, inputs: &[&'a [f32]], batch: &Batch, event: usize) -> Edges<'a> {
        let neighbours = self.neighbours(inputs, batch, event);
        let products = self.input(inputs, 0, batch, event);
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
    fn output_and_gradient<'a>(
        &self,
        output_and_gradient: [&'a [f32]; 2],
        batch: &Batch,
        event: usize,
    ) -> [&'a [f32]; 2] {
        output_and_gradient.map(|values| event_values(values, self.output, batch, event))
    }
}

pub struct Nearest {
    pub shapes: LayerShapes,
}

impl Layer for Nearest {
    fn forward(&self, batch: &Batch, inputs: &[&[f32]], output: &mut [f32]) {
        let Self { shapes } = self;
        par_events_mut(output, shapes.output, batch).for_each(|(event, lists)| {
            find_nearest(shapes.isa, shapes.input(inputs, 0, batch, event), shapes.inputs[0].channels, lists);
        });
    }

    fn multiply_adds(&self, batch: &Batch, _: usize) -> MultiplyAdds {
        let points = (0..batch.events()).map(|event| batch.range(event).len());
        let pairs: usize = points.map(|points| points * (points + 1) / 2).sum();
        MultiplyAdds::new(Precision::F32, pairs * self.shapes.inputs[0].channels)
    }
}

pub struct EdgeMax {
    pub shapes: LayerShapes,
    pub norm: BatchNorm,
    pub slope: f32,
}

impl EdgeMax {
    fn edge_norm(&self) -> EdgeNorm<'_> {
        EdgeNorm { mean: &self.norm.mean, scale: &self.norm.scale, shift: &self.norm.shift, slope: self.slope }
    }

    /// Adds up the events' sums, and divides them by the number of edges. Returns those means and that number.
    fn edge_means(&self, batch: &Batch, sums: Vec<Vec<f32>>) -> (Vec<f64>, usize) {
        let points = (0..batch.events()).map(|event| batch.range(event).len());
        let edges = points.map(|points| points * points.min(self.shapes.inputs[1].channels)).sum::<usize>().max(1);
        let mean = |index: usize| sums.iter().map(|sums| f64::from(sums[index])).sum::<f64>() / edges as f64;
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
        let (edge_means, edges) = self.edge_means(batch, sums.collect());
        let (mean, square) = edge_means.split_at(channels);
        let variance = mean.iter().zip(square).map(|(mean, square)| (square - mean * mean).abs());
        self.norm.observe(&mean.iter().copied().chain(variance).map(|moment| moment as f32).collect::<Vec<_>>(), edges);
    }

    fn forward(&self, batch: &Batch, inputs: &[&[f32]], output: &mut [f32]) {
        let per_event = par_events_mut(output, self.shapes.output, batch);
        per_event.for_each(|(event, output)| self.shapes.edges(inputs, batch, event).max(&self.edge_norm(), output));
    }

    fn backward(&mut self, BackwardPass { batch, rule, inputs, gradient, input_gradients, .. }: BackwardPass) {
        let shapes = &self.shapes;
        let norm = self.edge_norm();
        let channels = self.shapes.output.channels;
        let sums = par_events_mut(gradient, shapes.output, batch).map(|(event, gradient)| {
            let mut sums = vec![0.0; 2 * channels];
            shapes.edges(inputs, batch, event).add_gradient_sums(&norm, gradient, &mut sums);
            sums
        });
        let (edge_means, edges) = self.edge_means(batch, sums.collect());
        // The first row of the means belongs to γ, and is divided by a power of σ. The second belongs to β, and is not.
        let scaled = |factor: f64, power: i32| -> Vec<f32> {
            let by_sigma =
                self.norm.inverse_sigma.iter().map(|inverse| inverse.powi(power)).chain(std::iter::repeat(1.0));
            edge_means.iter().zip(by_sigma).map(|(mean, by_sigma)| (mean * factor) as f32 * by_sigma).collect()
        };
        let norm_terms = scaled(1.0, 2);
        let gradients = scaled(edges as f64, 1);
        if let Some(product_gradients) = &mut input_gradients[0] {
            par_events_mut(product_gradients, shapes.inputs[0], batch).for_each(|(event, product_gradients)| {
                let gradient = event_values(gradient, shapes.output, batch, event);
                shapes.edges(inputs, batch, event).max_backward(&norm, &norm_terms, gradient, product_gradients);
            });
        }
        self.norm.learn(&gradients, rule);
    }

    fn store(&self, part: StatePart, weights: &mut Weights) {
        self.norm.store(part, weights);
    }
}

pub struct EdgeImage {
    pub shapes: LayerShapes,
    /// The image's rows and columns.
    pub size: [usize; 2],
}

impl Layer for EdgeImage {
    fn forward(&self, batch: &Batch, inputs: &[&[f32]], output: &mut [f32]) {
        let Self { shapes, size } = self;
        par_events_mut(output, shapes.output, batch)
            .for_each(|(event, image)| shapes.edges(inputs, batch, event).image(*size, image));
    }

    fn backward(&mut self, BackwardPass { batch, inputs, output, gradient, input_gradients, .. }: BackwardPass) {
        let Self { shapes, size } = &*self;
        let Some(product_gradients) = &mut input_gradients[0] else { return };
        par_events_mut(product_gradients, shapes.inputs[0], batch).for_each(|(event, product_gradients)| {
            let output_and_gradient = shapes.output_and_gradient([output, gradient], batch, event);
            shapes.edges(inputs, batch, event).image_backward(*size, output_and_gradient, product_gradients);
        });
    }
}

pub struct GravityLayer {
    pub shapes: LayerShapes,
}

impl Layer for GravityLayer {
    fn forward(&self, batch: &Batch, inputs: &[&[f32]], output: &mut [f32]) {
        par_events_mut(output, self.shapes.output, batch)
            .for_each(|(event, output)| self.shapes.gravity(inputs, batch, event).forward(output));
    }

    fn backward(&mut self, BackwardPass { batch, inputs, output, gradient, input_gradients, .. }: BackwardPass) {
        let shapes = &self.shapes;
        // The kernel gives both gradients, wanted or not.
        let [mut coordinate_gradients, mut feature_gradients] = [0, 1].map(|input| {
            input_gradients[input].take().unwrap_or_else(|| kernels::AlignedBuffer::zeros(inputs[input].len()))
        });
        let per_event = par_events_mut(&mut coordinate_gradients, shapes.inputs[0], batch).zip(par_events_mut(
            &mut feature_gradients,
            shapes.inputs[1],
            batch,
        ));
        per_event.for_each(|((event, coordinate_gradients), (_, feature_gradients))| {
            let output_and_gradient = shapes.output_and_gradient([output, gradient], batch, event);
            shapes.gravity(inputs, batch, event).backward(output_and_gradient, coordinate_gradients, feature_gradients);
        });
        input_gradients[0] = Some(coordinate_gradients);
        input_gradients[1] = Some(feature_gradients);
    }
}
