//! GravNet's aggregation, from Qasim et al., "Learning representations of irregular particle-detector geometry with
//! distance-weighted graph networks": the mean and the maximum over neighbours of exp(−10 d²)·f.

use std::f32::consts::{LN_2, LOG2_E};

use super::{Block, Claim, Group, Neighbours};
use crate::{Isa, isa::vectorised};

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

    /// Each point's neighbours, and their weights.
    #[inline(always)]
    fn weighed(&self) -> (Vec<u32>, Vec<f32>) {
        let (rows, count) = (self.neighbours.rows(), self.neighbours.count().max(1));
        let mut weights = vec![0.0; rows.len()];
        for (point, (list, weights)) in rows.chunks(count).zip(weights.chunks_mut(count)).enumerate() {
            for (&neighbour, weight) in list.iter().zip(weights) {
                *weight = self.offset(point, neighbour as usize).map(|offset| offset * offset).sum();
            }
        }
        weights.iter_mut().for_each(|weight| *weight = decay(Self::STRENGTH * *weight));
        (rows, weights)
    }

    /// Writes `[point, mean or maximum, channel]`.
    pub fn forward(&self, output: &mut [f32]) {
        let count = self.neighbours.count().max(1);
        vectorised!(self.isa, V => {
            let (rows, weights) = self.weighed();
            for (point, (list, weights)) in rows.chunks(count).zip(weights.chunks(count)).enumerate() {
                for block in Block::all(self.channels) {
                    let (mut sum, mut largest) = (Group::<V>::splat(0.0), Group::splat(f32::NEG_INFINITY));
                    for (&neighbour, &weight) in list.iter().zip(weights) {
                        let value = Group::splat(weight).mul(block.read(self.features, neighbour as usize));
                        (sum, largest) = (sum.add(value), largest.max(value));
                    }
                    block.halves()[0].write(output, point, sum.mul(Group::splat(1.0 / count as f32)));
                    block.halves()[1].write(output, point, largest);
                }
            }
        });
    }

    pub fn backward(&self, [output, gradient]: [&[f32]; 2], to_coordinates: &mut [f32], to_features: &mut [f32]) {
        to_coordinates.fill(0.0);
        to_features.fill(0.0);
        let count = self.neighbours.count().max(1);
        let mut to_weights = vec![0.0; count];
        vectorised!(self.isa, V => {
            let (rows, weights) = self.weighed();
            for (point, (list, weights)) in rows.chunks(count).zip(weights.chunks(count)).enumerate() {
                for block in Block::all(self.channels) {
                    let [mean, max] = block.halves();
                    let through_mean = mean.read::<V>(gradient, point).mul(Group::splat(1.0 / count as f32));
                    let mut claim = Claim { maximum: max.read(output, point), gradient: max.read(gradient, point) };
                    for ((&neighbour, &weight), to_weight) in list.iter().zip(weights).zip(&mut to_weights) {
                        let (weight, feature) = (Group::splat(weight), block.read(self.features, neighbour as usize));
                        let to_value = through_mean.add(claim.by(weight.mul(feature)));
                        block.add(to_features, neighbour as usize, to_value.mul(weight));
                        *to_weight += to_value.mul(feature).total();
                    }
                }
                for ((&neighbour, weight), to_weight) in list.iter().zip(weights).zip(&mut to_weights) {
                    let pull = -2.0 * Self::STRENGTH * weight * std::mem::take(to_weight);
                    for (dimension, offset) in self.offset(point, neighbour as usize).enumerate() {
                        to_coordinates[point * self.dimensions + dimension] += pull * offset;
                        to_coordinates[neighbour as usize * self.dimensions + dimension] -= pull * offset;
                    }
                }
            }
        });
    }
}

/// exp(−x) for x ≥ 0, to a part in a million, in a form that the compiler can vectorise: 2⁻ⁿ times a Taylor series.
#[inline(always)]
fn decay(x: f32) -> f32 {
    // Adding this rounds to a whole number, which then sits in the low bits.
    const ROUNDER: f32 = 12_582_912.0;
    let shifted = x * LOG2_E + ROUNDER;
    let rest = (shifted - ROUNDER) * LN_2 - x;
    let series = [6.0, 5.0, 4.0, 3.0, 2.0, 1.0].iter().fold(1.0, |sum, order| 1.0 + sum * rest * (1.0 / order));
    // Lower weights count for nothing, and their products would be slow subnormal numbers.
    if x > 30.0 { 0.0 } else { series * f32::from_bits(127_u32.wrapping_sub(shifted.to_bits()) << 23) }
}

#[test]
fn decay_is_the_exponential() {
    for x in (0..3000).map(|step| step as f32 / 100.0) {
        assert!((decay(x) / (-x).exp() - 1.0).abs() < 2e-6, "{x}");
    }
}
