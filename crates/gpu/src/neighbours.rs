//! The operations of graph networks. Unlike our kernels, these store every edge.

use burn::{prelude::*, tensor::activation};
use caloscope_nn::{GRAVITY, Node, Reduce};

use crate::forward::{ForwardPass, Rows};

/// The differences between all pairs of points are held for so many channels.
const CHANNELS_AT_ONCE: usize = 8;

/// All edges of a batch. Each point's edges are consecutive, with the nearest neighbour first.
struct EdgeList<B: Backend> {
    /// `[edge]`: the point that each edge starts from.
    centres: Vec<Option<usize>>,
    /// `[event, rank, slot, 1]`: the slot that each edge leads to. A point's slot is its index within its event.
    neighbours: Tensor<B, 4, Int>,
    /// `[edge]`: its place among those.
    places: Vec<Option<usize>>,
    edges_of_point: Vec<Vec<usize>>,
}

impl<B: Backend> ForwardPass<'_, B> {
    fn longest_event(&self) -> usize {
        (0..self.batch.events()).map(|event| self.batch.range(event).len()).max().unwrap_or(0)
    }

    /// `[event, slot, channel]`
    fn padded(&self, points: Rows<B>, filler: f32) -> Tensor<B, 3> {
        let (events, longest, channels) = (self.batch.events(), self.longest_event(), points.dims()[1]);
        let slots = (0..events).flat_map(|event| (0..longest).map(move |slot| self.batch.range(event).nth(slot)));
        (self.take)(points, &Vec::from_iter(slots), filler).reshape([events, longest, channels])
    }

    /// `[point, rank]`: the indices, within its event, of each point's `k` nearest points.
    pub fn nearest(&self, points: Rows<B>, k: usize) -> Rows<B> {
        let [count, channels] = points.dims();
        let longest = self.longest_event();
        let padded = self.padded(points.detach(), 0.0);
        let padding_penalty = self.padded(Tensor::zeros([count, 1], self.device), f32::MAX / 4.0).swap_dims(1, 2);
        // Differences, since a matrix product of the points would lose the digits that tell near neighbours apart.
        let distances = (0..channels).step_by(CHANNELS_AT_ONCE).fold(padding_penalty, |sum, first| {
            let part = padded.clone().narrow(2, first, CHANNELS_AT_ONCE.min(channels - first));
            // burn's fusion on wgpu gives wrong differences between a tensor and its own `swap_dims`.
            let differences = part.clone().unsqueeze_dim::<4>(2) - part.unsqueeze_dim::<4>(1);
            sum + differences.square().sum_dim(3).squeeze_dim::<3>(3)
        });
        let rows = self.event_and_index_of_points().map(|(event, slot)| Some(event * longest + slot));
        let mut distances = (self.take)(distances.flatten(0, 1), &Vec::from_iter(rows), 0.0);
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
        let (k, longest) = (lists.dims()[1], self.longest_event());
        let mut centres = Vec::new();
        let mut places = Vec::new();
        let mut edges_of_point = Vec::new();
        for (point, (event, slot)) in self.event_and_index_of_points().enumerate() {
            let first = places.len();
            let ranks = 0..k.min(self.batch.range(event).len());
            places.extend(ranks.map(|rank| Some((event * k + rank) * longest + slot)));
            centres.resize(places.len(), Some(point));
            edges_of_point.push((first..places.len()).collect());
        }
        let neighbours = self.padded(lists, 0.0).swap_dims(1, 2).unsqueeze_dim(3).int();
        EdgeList { centres, neighbours, places, edges_of_point }
    }

    /// `[edge, channel]`: the values of the point that it leads to. Each event and rank has a copy of the points, so that the
    /// gradient of `gather` loops over one event's slots, and not over all edges.
    fn at_neighbours(&self, edges: &EdgeList<B>, points: Rows<B>) -> Rows<B> {
        let [events, k, longest, _] = edges.neighbours.dims();
        let shape = [events, k, longest, points.dims()[1]];
        let copies = self.padded(points, 0.0).unsqueeze_dim::<4>(1).expand(shape);
        (self.take)(copies.gather(2, edges.neighbours.clone().expand(shape)).flatten(0, 2), &edges.places, 0.0)
    }

    /// `[edge, channel]`: pⱼ − pᵢ + qᵢ
    fn edge_values(&self, edges: &EdgeList<B>, products: Rows<B>) -> Rows<B> {
        let channels = products.dims()[1] / 2;
        let [p, q] = [0, channels].map(|first| products.clone().narrow(1, first, channels));
        self.at_neighbours(edges, p.clone()) + (self.take)(q - p, &edges.centres, 0.0)
    }

    pub fn edge_max(&mut self, node: &Node, slope: f32, products: Rows<B>, lists: Rows<B>) -> Rows<B> {
        let edges = self.edges(lists);
        let values = self.batch_norm(node, self.edge_values(&edges, products));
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
        self.pool_groups(Reduce::Max, &members, self.edge_values(&edges, products))
    }

    pub fn gravity(&self, coordinates: Rows<B>, features: Rows<B>, lists: Rows<B>) -> Rows<B> {
        let edges = self.edges(lists);
        let offsets = (self.take)(coordinates.clone(), &edges.centres, 0.0) - self.at_neighbours(&edges, coordinates);
        let values = self.at_neighbours(&edges, features) * (offsets.square().sum_dim(1) * -GRAVITY).exp();
        let pool = |reduce| self.pool_groups(reduce, &edges.edges_of_point, values.clone());
        Tensor::cat([Reduce::Mean, Reduce::Max].map(pool).into(), 1)
    }
}
