//! GravNet's aggregation, from Qasim et al., "Learning representations of irregular particle-detector geometry with
//! distance-weighted graph networks": the mean and the maximum over neighbours of exp(−10 d²)·f.

use super::{Block, Claim, Neighbours};
use crate::{Isa, isa::vectorised, vector::Vector};

#[derive(Clone, Copy)]
pub struct Gravity<'a> {
    pub isa: Isa,
    pub neighbours: Neighbours<'a>,
    /// `[point, dimension]`
    pub coordinates: &'a [f32],
    pub dimensions: usize,
    /// `[point, channel]`
    pub features: &'a [f32],
    pub channels: usize,
}

impl Gravity<'_> {
    pub const STRENGTH: f32 = 10.0;

    #[inline(always)]
    fn offset(&self, point: usize, neighbour: usize) -> impl Iterator<Item = f32> {
        let place = |point: usize| &self.coordinates[point * self.dimensions..][..self.dimensions];
        place(point).iter().zip(place(neighbour)).map(|(ours, theirs)| ours - theirs)
    }

    /// Lists a point's neighbours with their weights.
    #[inline(always)]
    fn weigh(&self, point: usize, weights: &mut Vec<(usize, f32)>) {
        weights.clear();
        weights.extend(self.neighbours.of(point).map(|neighbour| {
            let exponent = -Self::STRENGTH * self.offset(point, neighbour).map(|offset| offset * offset).sum::<f32>();
            // Lower weights count for nothing, and their products would be slow subnormal numbers.
            (neighbour, if exponent < -30.0 { 0.0 } else { exponent.exp() })
        }));
    }

    /// Writes `[point, mean or maximum, channel]`.
    pub fn forward(&self, output: &mut [f32]) {
        let (share, mut weights) = (1.0 / self.neighbours.count() as f32, Vec::new());
        vectorised!(self.isa, V => {
            for point in 0..self.neighbours.points() {
                self.weigh(point, &mut weights);
                for block in Block::all(self.channels) {
                    let (mut sum, mut largest) = (V::splat(0.0), V::splat(f32::NEG_INFINITY));
                    for &(neighbour, weight) in &weights {
                        let value = V::splat(weight).mul(block.read(self.features, neighbour));
                        (sum, largest) = (sum.add(value), largest.max(value));
                    }
                    block.halves()[0].write(output, point, sum.mul(V::splat(share)));
                    block.halves()[1].write(output, point, largest);
                }
            }
        });
    }

    pub fn backward(&self, [output, gradient]: [&[f32]; 2], to_coordinates: &mut [f32], to_features: &mut [f32]) {
        to_coordinates.fill(0.0);
        to_features.fill(0.0);
        let (share, mut weights) = (1.0 / self.neighbours.count() as f32, Vec::new());
        vectorised!(self.isa, V => {
            let mut to_weights = vec![V::splat(0.0); self.neighbours.count()];
            for point in 0..self.neighbours.points() {
                self.weigh(point, &mut weights);
                to_weights.fill(V::splat(0.0));
                for block in Block::all(self.channels) {
                    let [mean, max] = block.halves();
                    let through_mean = mean.read::<V>(gradient, point).mul(V::splat(share));
                    let mut claim = Claim::<V> { maximum: max.read(output, point), gradient: max.read(gradient, point) };
                    for (&(neighbour, weight), to_weight) in weights.iter().zip(&mut to_weights) {
                        let (weight, feature) = (V::splat(weight), block.read(self.features, neighbour));
                        let to_value = through_mean.add(claim.by(weight.mul(feature)));
                        block.add(to_features, neighbour, to_value.mul(weight));
                        *to_weight = to_value.mul_add(feature, *to_weight);
                    }
                }
                for (&(neighbour, weight), to_weight) in weights.iter().zip(&to_weights) {
                    let pull = -2.0 * Self::STRENGTH * weight * to_weight.lanes().iter().sum::<f32>();
                    for (dimension, offset) in self.offset(point, neighbour).enumerate() {
                        to_coordinates[point * self.dimensions + dimension] += pull * offset;
                        to_coordinates[neighbour * self.dimensions + dimension] -= pull * offset;
                    }
                }
            }
        });
    }
}
