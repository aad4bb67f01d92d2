//! EdgeConv, from Wang et al., "Dynamic graph CNN for learning on point clouds".
//!
//! Its dense layer is linear: W·[xⱼ − xᵢ, xᵢ] = pⱼ − pᵢ + qᵢ. So a point has two products p and q, and an edge is two
//! additions, which are cheaper to repeat than to store.

use std::ops::Range;

use super::{Block, Claim, Group, Neighbours};
use crate::{Isa, isa::vectorised, vector::Vector};

#[derive(Clone, Copy)]
pub struct Edges<'a> {
    pub isa: Isa,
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
    /// qᵢ − pᵢ
    #[inline(always)]
    fn centre<V: Vector>(&self, block: Block, point: usize) -> Group<V> {
        let [p, q] = block.halves();
        q.read::<V>(self.products, point).sub(p.read(self.products, point))
    }

    #[inline(always)]
    fn edge<V: Vector>(&self, block: Block, centre: Group<V>, neighbour: u32) -> Group<V> {
        centre.add(block.halves()[0].read(self.products, neighbour as usize))
    }

    /// Adds the gradient of all of a point's edges to its own products.
    #[inline(always)]
    fn add_to_centre<V: Vector>(block: Block, point: usize, gradient: Group<V>, to_products: &mut [f32]) {
        block.halves()[0].add(to_products, point, Group::<V>::splat(0.0).sub(gradient));
        block.halves()[1].add(to_products, point, gradient);
    }

    /// A point's largest z, and the edge that gives it.
    #[inline(always)]
    fn largest<V: Vector>(&self, norm: &EdgeNorm, block: Block, (point, list): (usize, &[u32])) -> [Group<V>; 2] {
        let (centre, scale, shift) = (self.centre(block, point), block.read(norm.scale, 0), block.read(norm.shift, 0));
        let [mut largest, mut best] = [Group::<V>::splat(f32::NEG_INFINITY), Group::<V>::splat(0.0)];
        for &neighbour in list {
            let edge = self.edge::<V>(block, centre, neighbour);
            let z = edge.mul_add(scale, shift);
            (largest, best) = (largest.max(z), largest.if_less(z, edge, best));
        }
        [largest, best]
    }

    /// Adds the edges to the first row of `sums`, and their squares to the second.
    pub fn add_moments(&self, sums: &mut [f32]) {
        let (rows, count) = (self.neighbours.rows(), self.neighbours.count());
        vectorised!(self.isa, V => {
            for (point, list) in rows.chunks(count.max(1)).enumerate() {
                for block in Block::all(self.channels) {
                    let (centre, mut sum, mut squares) = (self.centre(block, point), Group::<V>::splat(0.0), Group::<V>::splat(0.0));
                    for &neighbour in list {
                        let edge = self.edge::<V>(block, centre, neighbour);
                        (sum, squares) = (sum.add(edge), edge.mul_add(edge, squares));
                    }
                    block.add(sums, 0, sum);
                    block.add(sums, 1, squares);
                }
            }
        });
    }

    /// Each point's maximum over its edges, after the norm and the activation.
    pub fn max(&self, norm: &EdgeNorm, output: &mut [f32]) {
        let (rows, count) = (self.neighbours.rows(), self.neighbours.count());
        vectorised!(self.isa, V => {
            for (point, list) in rows.chunks(count.max(1)).enumerate() {
                for block in Block::all(self.channels) {
                    let [z, _] = self.largest::<V>(norm, block, (point, list));
                    block.write(output, point, z.if_less(Group::<V>::splat(0.0), z.mul(Group::<V>::splat(norm.slope)), z));
                }
            }
        });
    }

    /// Takes `gradient` back through the activation, and adds dz·(e − μ) to the first row of `sums` and dz to the second.
    pub fn add_gradient_sums(&self, norm: &EdgeNorm, gradient: &mut [f32], sums: &mut [f32]) {
        let (rows, count) = (self.neighbours.rows(), self.neighbours.count());
        vectorised!(self.isa, V => {
            for (point, list) in rows.chunks(count.max(1)).enumerate() {
                for block in Block::all(self.channels) {
                    let ([z, edge], dy) = (self.largest::<V>(norm, block, (point, list)), block.read::<V>(gradient, point));
                    let dz = Group::<V>::splat(0.0).if_less(z, dy, dy.mul(Group::<V>::splat(norm.slope)));
                    block.write(gradient, point, dz);
                    block.add(sums, 0, dz.mul(edge.sub(block.read(norm.mean, 0))));
                    block.add(sums, 1, dz);
                }
            }
        });
    }

    /// Then, with the norm's `pulls` of a slope and an offset: de = scale·(dz − offset − slope·(e − μ)).
    pub fn max_backward(&self, norm: &EdgeNorm, pulls: &[f32], gradient: &[f32], to_products: &mut [f32]) {
        to_products.fill(0.0);
        let (rows, count) = (self.neighbours.rows(), self.neighbours.count());
        vectorised!(self.isa, V => {
            for (point, list) in rows.chunks(count.max(1)).enumerate() {
                for block in Block::all(self.channels) {
                    let (scale, shift, mean) = (block.read(norm.scale, 0), block.read(norm.shift, 0), block.read(norm.mean, 0));
                    let (slope, offset) = (block.read::<V>(pulls, 0), block.read(pulls, 1));
                    let mut claim = Claim { maximum: self.largest::<V>(norm, block, (point, list))[0], gradient: block.read(gradient, point) };
                    let (centre, mut total) = (self.centre(block, point), Group::<V>::splat(0.0));
                    for &neighbour in list {
                        let edge = self.edge::<V>(block, centre, neighbour);
                        let de = claim.by(edge.mul_add(scale, shift)).sub(slope.mul_add(edge.sub(mean), offset)).mul(scale);
                        block.halves()[0].add(to_products, neighbour as usize, de);
                        total = total.add(de);
                    }
                    Self::add_to_centre(block, point, total, to_products);
                }
            }
        });
    }

    /// For each rank of neighbour, the largest edge of these points.
    #[inline(always)]
    fn largest_by_rank<V: Vector>(&self, block: Block, points: Range<usize>, rows: &[u32], largest: &mut [Group<V>]) {
        largest.fill(Group::splat(f32::NEG_INFINITY));
        for point in points {
            let (centre, list) = (self.centre(block, point), &rows[point * largest.len()..]);
            for (largest, &neighbour) in largest.iter_mut().zip(list) {
                *largest = largest.max(self.edge(block, centre, neighbour));
            }
        }
    }

    /// Max-pools the table of edges, by point and by the neighbour's rank, to an image of this size.
    pub fn image(&self, [height, width]: [usize; 2], image: &mut [f32]) {
        let (rows, count) = (self.neighbours.rows(), self.neighbours.count());
        vectorised!(self.isa, V => {
            let mut by_rank = vec![Group::<V>::splat(0.0); count];
            for row in 0..height {
                for block in Block::all(self.channels) {
                    self.largest_by_rank(block, bin(row, height, self.neighbours.points()), &rows, &mut by_rank);
                    for column in 0..width {
                        let mut largest = Group::splat(if count == 0 { 0.0 } else { f32::NEG_INFINITY });
                        for &edge in &by_rank[bin(column, width, count)] {
                            largest = largest.max(edge);
                        }
                        block.write(image, row * width + column, largest);
                    }
                }
            }
        });
    }

    pub fn image_backward(&self, [height, width]: [usize; 2], [image, gradient]: [&[f32]; 2], to_products: &mut [f32]) {
        to_products.fill(0.0);
        let (rows, count) = (self.neighbours.rows(), self.neighbours.count());
        vectorised!(self.isa, V => {
            let (mut by_rank, mut claims) = (vec![Group::<V>::splat(0.0); count], Vec::new());
            for row in 0..height {
                let points = bin(row, height, self.neighbours.points());
                for block in Block::all(self.channels) {
                    self.largest_by_rank(block, points.clone(), &rows, &mut by_rank);
                    claims.clear();
                    for &maximum in &by_rank {
                        claims.push(Claim { maximum, gradient: Group::splat(0.0) });
                    }
                    for column in 0..width {
                        let pixel = row * width + column;
                        let mut pooled = Claim { maximum: block.read(image, pixel), gradient: block.read(gradient, pixel) };
                        for rank in &mut claims[bin(column, width, count)] {
                            rank.gradient = rank.gradient.add(pooled.by(rank.maximum));
                        }
                    }
                    for point in points.clone() {
                        let (centre, mut total) = (self.centre(block, point), Group::<V>::splat(0.0));
                        for (claim, &neighbour) in claims.iter_mut().zip(&rows[point * count..]) {
                            let de = claim.by(self.edge(block, centre, neighbour));
                            block.halves()[0].add(to_products, neighbour as usize, de);
                            total = total.add(de);
                        }
                        Self::add_to_centre(block, point, total, to_products);
                    }
                }
            }
        });
    }
}

/// Of `count` things, those in one of `bins`, as in PyTorch's adaptive pooling.
fn bin(bin: usize, bins: usize, count: usize) -> Range<usize> {
    bin * count / bins..((bin + 1) * count).div_ceil(bins)
}
