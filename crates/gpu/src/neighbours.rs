//! The operations of graph networks. Unlike our kernels, these store every edge.

use burn::{prelude::*, tensor::activation};
use caloscope_nn::{GRAVITY, Node, Over, Reduce, Shape};

use crate::forward::{ForwardPass, Rows};

/// All edges of a batch. Each point's edges are consecutive, with the nearest neighbour first.
struct EdgeList<B: Backend> {
    /// `[edge]`: the point that each edge starts from.
    centres: Tensor<B, 1, Int>,
    /// `[edge]`: the point that each edge leads to.
    neighbours: Tensor<B, 1, Int>,
    edges_of_point: Vec<Vec<usize>>,
}

impl<B: Backend> EdgeList<B> {
    /// `[edge, channel]`: pⱼ − pᵢ + qᵢ
    fn values(&self, products: Rows<B>) -> Rows<B> {
        let channels = products.dims()[1] / 2;
        let [p, q] = [0, channels].map(|first| products.clone().narrow(1, first, channels));
        p.clone().select(0, self.neighbours.clone()) + (q - p).select(0, self.centres.clone())
    }
}

impl<B: Backend> ForwardPass<'_, B> {
    /// `[point, rank]`: the indices, within its event, of each point's `k` nearest points.
    pub fn nearest(&self, points: Rows<B>, k: usize) -> Rows<B> {
        let events = self.batch.events();
        let [count, channels] = points.dims();
        let longest = (0..events).map(|event| self.batch.range(event).len()).max().unwrap_or(0);
        let slots = || (0..events).flat_map(|event| (0..longest).map(move |slot| self.batch.range(event).nth(slot)));
        // The points are measured from their event's mean, so that the squares below lose fewer digits when they
        // cancel.
        let points = points.detach();
        let means = self.pool(Reduce::Mean, Over::All, Shape { map: None, channels }, points.clone());
        let padded = (points - self.spread(means)).select(0, self.indices(slots().map(|point| point.unwrap_or(0))));
        let padded = padded.reshape([events, longest, channels]);
        let padding_penalty =
            self.floats(slots().map(|point| if point.is_some() { 0.0 } else { f32::MAX / 4.0 }).collect(), longest);
        // |a − b|² = |a|² − 2a·b + |b|². The term |a|² is left out, since it is the same for all neighbours b of a.
        let squares = padded.clone().square().sum_dim(2).swap_dims(1, 2) + padding_penalty.unsqueeze_dim(1);
        let distances = squares - padded.clone().matmul(padded.swap_dims(1, 2)) * 2.0;
        let rows = self.indices(self.event_and_index_of_points().map(|(event, rank)| event * longest + rank));
        let mut distances = distances.flatten::<2>(0, 1).select(0, rows);
        let numbers =
            Tensor::<B, 1, Int>::arange(0..longest as i64, self.device).unsqueeze::<2>().expand([count, longest]);
        let take_nearest = |_| {
            let nearest = distances.clone().argmin(1);
            distances =
                distances.clone().mask_fill(numbers.clone().equal(nearest.clone().expand([count, longest])), f32::MAX);
            nearest.float()
        };
        Tensor::cat((0..k).map(take_nearest).collect(), 1)
    }

    fn edges(&self, lists: Rows<B>) -> EdgeList<B> {
        let k = lists.dims()[1];
        let mut entries = Vec::new();
        let mut starts = Vec::new();
        let mut edges_of_point = Vec::new();
        for (point, (event, _)) in self.event_and_index_of_points().enumerate() {
            let first = entries.len();
            let event = self.batch.range(event);
            entries.extend(point * k..point * k + k.min(event.len()));
            starts.resize(entries.len(), event.start);
            edges_of_point.push((first..entries.len()).collect());
        }
        let in_event = lists.flatten::<1>(0, 1).int().select(0, self.indices(entries.iter().copied()));
        let centres = self.indices(entries.iter().map(|entry| entry / k));
        EdgeList { centres, neighbours: in_event + self.indices(starts.into_iter()), edges_of_point }
    }

    pub fn edge_max(&mut self, node: &Node, slope: f32, products: Rows<B>, lists: Rows<B>) -> Rows<B> {
        let edges = self.edges(lists);
        let values = self.batch_norm(node, edges.values(products));
        activation::leaky_relu(self.pool_groups(Reduce::Max, &edges.edges_of_point, values), slope.into())
    }

    pub fn edge_image(&self, [rows, columns]: [usize; 2], products: Rows<B>, lists: Rows<B>) -> Rows<B> {
        fn bin<T>(items: &[T], bin: usize, bins: usize) -> &[T] {
            &items[bin * items.len() / bins..((bin + 1) * items.len()).div_ceil(bins)]
        }
        let edges = self.edges(lists);
        let members = |pixel: usize| {
            let points =
                bin(&edges.edges_of_point[self.batch.range(pixel / (rows * columns))], pixel / columns % rows, rows);
            points.iter().flat_map(|edges| bin(edges, pixel % columns, columns)).copied().collect()
        };
        let members: Vec<Vec<usize>> = (0..self.batch.events() * rows * columns).map(members).collect();
        self.pool_groups(Reduce::Max, &members, edges.values(products))
    }

    pub fn gravity(&self, coordinates: Rows<B>, features: Rows<B>, lists: Rows<B>) -> Rows<B> {
        let EdgeList { centres, neighbours, edges_of_point } = self.edges(lists);
        let offsets = coordinates.clone().select(0, centres) - coordinates.select(0, neighbours.clone());
        let values = features.select(0, neighbours) * (offsets.square().sum_dim(1) * -GRAVITY).exp();
        Tensor::cat(
            [Reduce::Mean, Reduce::Max].map(|reduce| self.pool_groups(reduce, &edges_of_point, values.clone())).into(),
            1,
        )
    }
}
