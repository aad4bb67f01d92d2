//! EdgeConv, from Wang et al., "Dynamic graph CNN for learning on point clouds".
//!
//! Its dense layer is linear: W·[xⱼ − xᵢ, xᵢ] = pⱼ − pᵢ + qᵢ. So a point has two products p and q, and an edge is two
//! additions, which are cheaper to repeat than to store.

use std::ops::Range;

use super::{ChannelRange, MaxGradient, Neighbours, Vectors};
use crate::{InstructionSet, isa::vectorised, vector::Vector};

/// The edges of one event, from each point to its nearest neighbours.
#[derive(Clone, Copy)]
pub struct Edges<'a> {
    pub isa: InstructionSet,
    pub neighbours: Neighbours<'a>,
    /// `[point, p or q, channel]`
    pub products: &'a [f32],
    pub channels: usize,
}

/// The batch norm over all edges, as z = scale·e + shift, and the leaky ReLU after it.
#[derive(Clone, Copy)]
pub struct EdgeNorm<'a> {
    pub mean: &'a [f32],
    pub scale: &'a [f32],
    pub shift: &'a [f32],
    pub slope: f32,
}

impl Edges<'_> {
    /// qᵢ − pᵢ, the part that all edges of point i share.
    #[inline(always)]
    fn centre<V: Vector>(&self, range: ChannelRange, point: usize) -> Vectors<V> {
        let [p, q] = range.halves();
        q.read::<V>(self.products, point).sub(p.read(self.products, point))
    }

    /// e = pⱼ − pᵢ + qᵢ
    #[inline(always)]
    fn edge<V: Vector>(&self, range: ChannelRange, centre: Vectors<V>, neighbour: u32) -> Vectors<V> {
        centre.add(range.halves()[0].read(self.products, neighbour as usize))
    }

    /// Passes the summed gradient of a point's edges to its own products: with a minus to p, and with a plus to q.
    #[inline(always)]
    fn add_to_centre<V: Vector>(
        range: ChannelRange,
        point: usize,
        gradient: Vectors<V>,
        product_gradients: &mut [f32],
    ) {
        let [p, q] = range.halves();
        p.add(product_gradients, point, Vectors::<V>::splat(0.0).sub(gradient));
        q.add(product_gradients, point, gradient);
    }

    /// A point's largest z, and the edge that gives it.
    #[inline(always)]
    fn largest<V: Vector>(&self, norm: &EdgeNorm, range: ChannelRange, point: usize, list: &[u32]) -> [Vectors<V>; 2] {
        let centre = self.centre(range, point);
        let scale = range.read(norm.scale, 0);
        let shift = range.read(norm.shift, 0);
        let mut largest = Vectors::<V>::splat(f32::NEG_INFINITY);
        let mut best_edge = Vectors::<V>::splat(0.0);
        for &neighbour in list {
            let edge = self.edge::<V>(range, centre, neighbour);
            let z = edge.mul_add(scale, shift);
            best_edge = largest.if_less(z, edge, best_edge);
            largest = largest.max(z);
        }
        [largest, best_edge]
    }

    /// Adds the edges to the first row of `sums`, and their squares to the second.
    pub fn add_moments(&self, sums: &mut [f32]) {
        let lists = self.neighbours.indices();
        let per_point = self.neighbours.per_point();
        vectorised!(self.isa, V => {
            V::prefetch_all(self.products);
            for (point, list) in lists.chunks(per_point.max(1)).enumerate() {
                for range in ChannelRange::all(self.channels) {
                    let centre = self.centre(range, point);
                    let mut sum = Vectors::<V>::splat(0.0);
                    let mut squares = Vectors::<V>::splat(0.0);
                    for &neighbour in list {
                        let edge = self.edge::<V>(range, centre, neighbour);
                        sum = sum.add(edge);
                        squares = edge.mul_add(edge, squares);
                    }
                    range.add(sums, 0, sum);
                    range.add(sums, 1, squares);
                }
            }
        });
    }

    /// Each point's maximum over its edges, after the norm and the activation.
    pub fn max(&self, norm: &EdgeNorm, output: &mut [f32]) {
        let lists = self.neighbours.indices();
        let per_point = self.neighbours.per_point();
        vectorised!(self.isa, V => {
            V::prefetch_all(self.products);
            for (point, list) in lists.chunks(per_point.max(1)).enumerate() {
                for range in ChannelRange::all(self.channels) {
                    let [z, _] = self.largest::<V>(norm, range, point, list);
                    let leaked = z.mul(Vectors::<V>::splat(norm.slope));
                    range.write(output, point, z.if_less(Vectors::<V>::splat(0.0), leaked, z));
                }
            }
        });
    }

    /// Takes `gradient` back through the activation, and adds dz·(e − μ) to the first row of `sums` and dz to the second.
    pub fn add_gradient_sums(&self, norm: &EdgeNorm, gradient: &mut [f32], sums: &mut [f32]) {
        let lists = self.neighbours.indices();
        let per_point = self.neighbours.per_point();
        vectorised!(self.isa, V => {
            V::prefetch_all(self.products);
            for (point, list) in lists.chunks(per_point.max(1)).enumerate() {
                for range in ChannelRange::all(self.channels) {
                    let [z, edge] = self.largest::<V>(norm, range, point, list);
                    let dy = range.read::<V>(gradient, point);
                    let dz = Vectors::<V>::splat(0.0).if_less(z, dy, dy.mul(Vectors::<V>::splat(norm.slope)));
                    range.write(gradient, point, dz);
                    range.add(sums, 0, dz.mul(edge.sub(range.read(norm.mean, 0))));
                    range.add(sums, 1, dz);
                }
            }
        });
    }

    /// The step after [`Self::add_gradient_sums`], which leaves dz in `gradient`. The two rows of `norm_terms` are the
    /// slope and the offset in de = scale·(dz − offset − slope·(e − μ)).
    pub fn max_backward(&self, norm: &EdgeNorm, norm_terms: &[f32], gradient: &[f32], product_gradients: &mut [f32]) {
        product_gradients.fill(0.0);
        let lists = self.neighbours.indices();
        let per_point = self.neighbours.per_point();
        vectorised!(self.isa, V => {
            V::prefetch_all(self.products);
            for (point, list) in lists.chunks(per_point.max(1)).enumerate() {
                for range in ChannelRange::all(self.channels) {
                    let scale = range.read(norm.scale, 0);
                    let shift = range.read(norm.shift, 0);
                    let mean = range.read(norm.mean, 0);
                    let slope = range.read::<V>(norm_terms, 0);
                    let offset = range.read(norm_terms, 1);
                    let [maximum, _] = self.largest::<V>(norm, range, point, list);
                    let mut max_gradient = MaxGradient { maximum, gradient: range.read(gradient, point) };
                    let centre = self.centre(range, point);
                    let mut total = Vectors::<V>::splat(0.0);
                    for &neighbour in list {
                        let edge = self.edge::<V>(range, centre, neighbour);
                        let dz = max_gradient.take_for(edge.mul_add(scale, shift));
                        let edge_gradient = dz.sub(slope.mul_add(edge.sub(mean), offset)).mul(scale);
                        range.halves()[0].add(product_gradients, neighbour as usize, edge_gradient);
                        total = total.add(edge_gradient);
                    }
                    Self::add_to_centre(range, point, total, product_gradients);
                }
            }
        });
    }

    /// For each rank of neighbour, the largest edge of these points.
    #[inline(always)]
    fn largest_by_rank<V: Vector>(
        &self,
        range: ChannelRange,
        points: Range<usize>,
        lists: &[u32],
        largest: &mut [Vectors<V>],
    ) {
        largest.fill(Vectors::splat(f32::NEG_INFINITY));
        for point in points {
            let centre = self.centre(range, point);
            let list = &lists[point * largest.len()..];
            for (largest, &neighbour) in largest.iter_mut().zip(list) {
                *largest = largest.max(self.edge(range, centre, neighbour));
            }
        }
    }

    /// Max-pools the edges `[point, neighbour's rank, channel]` to an image `[row, column, channel]`.
    pub fn image(&self, [height, width]: [usize; 2], image: &mut [f32]) {
        let lists = self.neighbours.indices();
        let per_point = self.neighbours.per_point();
        vectorised!(self.isa, V => {
            let mut by_rank = vec![Vectors::<V>::splat(0.0); per_point];
            for row in 0..height {
                for range in ChannelRange::all(self.channels) {
                    let points = adaptive_bin(row, height, self.neighbours.points());
                    self.largest_by_rank(range, points, &lists, &mut by_rank);
                    for column in 0..width {
                        let mut largest = Vectors::splat(if per_point == 0 { 0.0 } else { f32::NEG_INFINITY });
                        for &edge in &by_rank[adaptive_bin(column, width, per_point)] {
                            largest = largest.max(edge);
                        }
                        range.write(image, row * width + column, largest);
                    }
                }
            }
        });
    }

    pub fn image_backward(
        &self,
        [height, width]: [usize; 2],
        [image, gradient]: [&[f32]; 2],
        product_gradients: &mut [f32],
    ) {
        product_gradients.fill(0.0);
        let lists = self.neighbours.indices();
        let per_point = self.neighbours.per_point();
        vectorised!(self.isa, V => {
            let mut by_rank = vec![Vectors::<V>::splat(0.0); per_point];
            let mut rank_gradients = Vec::new();
            for row in 0..height {
                let points = adaptive_bin(row, height, self.neighbours.points());
                for range in ChannelRange::all(self.channels) {
                    self.largest_by_rank(range, points.clone(), &lists, &mut by_rank);
                    rank_gradients.clear();
                    for &maximum in &by_rank {
                        rank_gradients.push(MaxGradient { maximum, gradient: Vectors::splat(0.0) });
                    }
                    for column in 0..width {
                        let pixel = row * width + column;
                        let maximum = range.read(image, pixel);
                        let mut pooled = MaxGradient { maximum, gradient: range.read(gradient, pixel) };
                        for rank in &mut rank_gradients[adaptive_bin(column, width, per_point)] {
                            rank.gradient = rank.gradient.add(pooled.take_for(rank.maximum));
                        }
                    }
                    for point in points.clone() {
                        let centre = self.centre(range, point);
                        let mut total = Vectors::<V>::splat(0.0);
                        for (max_gradient, &neighbour) in rank_gradients.iter_mut().zip(&lists[point * per_point..]) {
                            let edge_gradient = max_gradient.take_for(self.edge(range, centre, neighbour));
                            range.halves()[0].add(product_gradients, neighbour as usize, edge_gradient);
                            total = total.add(edge_gradient);
                        }
                        Self::add_to_centre(range, point, total, product_gradients);
                    }
                }
            }
        });
    }
}

/// Which of a number of items fall into one of `bins` bins, as in PyTorch's adaptive pooling. Bins may overlap.
fn adaptive_bin(index: usize, bins: usize, items: usize) -> Range<usize> {
    index * items / bins..((index + 1) * items).div_ceil(bins)
}
