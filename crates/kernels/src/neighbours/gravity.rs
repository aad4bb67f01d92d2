//! GravNet's aggregation, from Qasim et al., "Learning representations of irregular particle-detector geometry with
//! distance-weighted graph networks": the mean and the maximum over neighbours of exp(−10 d²)·f.

use std::f32::consts::{LN_2, LOG2_E};

use super::{ChannelRange, MaxGradient, Neighbours, Vectors};
use crate::{InstructionSet, isa::vectorised, vector::Vector};

#[derive(Clone, Copy)]
pub struct Gravity<'a> {
    pub isa: InstructionSet,
    pub neighbours: Neighbours<'a>,
    /// `[point, dimension]`
    pub coordinates: &'a [f32],
    pub dimensions: usize,
    /// `[point, channel]`
    pub features: &'a [f32],
    pub channels: usize,
}

impl Gravity<'_> {
    /// The 10 in exp(−10 d²).
    pub const STRENGTH: f32 = 10.0;

    #[inline(always)]
    fn offset(&self, point: usize, neighbour: usize) -> impl Iterator<Item = f32> {
        let place = |point: usize| &self.coordinates[point * self.dimensions..][..self.dimensions];
        place(point).iter().zip(place(neighbour)).map(|(ours, theirs)| ours - theirs)
    }

    /// Each point's neighbours and their weights exp(−10 d²), both with axes `[point, rank]`.
    #[inline(always)]
    fn lists_and_weights(&self) -> (Vec<u32>, Vec<f32>) {
        let lists = self.neighbours.indices();
        let per_point = self.neighbours.per_point().max(1);
        let mut weights = vec![0.0; lists.len()];
        for (point, (list, weights)) in lists.chunks(per_point).zip(weights.chunks_mut(per_point)).enumerate() {
            for (&neighbour, weight) in list.iter().zip(weights) {
                *weight = self.offset(point, neighbour as usize).map(|offset| offset * offset).sum();
            }
        }
        weights.iter_mut().for_each(|weight| *weight = exp_minus(Self::STRENGTH * *weight));
        (lists, weights)
    }

    /// Writes `[point, mean or maximum, channel]`.
    pub fn forward(&self, output: &mut [f32]) {
        let per_point = self.neighbours.per_point().max(1);
        vectorised!(self.isa, V => {
            V::prefetch_all(self.features);
            let (lists, weights) = self.lists_and_weights();
            for (point, (list, weights)) in lists.chunks(per_point).zip(weights.chunks(per_point)).enumerate() {
                for range in ChannelRange::all(self.channels) {
                    let mut sum = Vectors::<V>::splat(0.0);
                    let mut largest = Vectors::splat(f32::NEG_INFINITY);
                    for (&neighbour, &weight) in list.iter().zip(weights) {
                        let value = Vectors::splat(weight).mul(range.read(self.features, neighbour as usize));
                        sum = sum.add(value);
                        largest = largest.max(value);
                    }
                    range.halves()[0].write(output, point, sum.mul(Vectors::splat(1.0 / per_point as f32)));
                    range.halves()[1].write(output, point, largest);
                }
            }
        });
    }

    pub fn backward(
        &self,
        [output, gradient]: [&[f32]; 2],
        coordinate_gradients: &mut [f32],
        feature_gradients: &mut [f32],
    ) {
        coordinate_gradients.fill(0.0);
        feature_gradients.fill(0.0);
        let per_point = self.neighbours.per_point().max(1);
        let mut weight_gradients = vec![0.0; per_point];
        vectorised!(self.isa, V => {
            V::prefetch_all(self.features);
            let (lists, weights) = self.lists_and_weights();
            for (point, (list, weights)) in lists.chunks(per_point).zip(weights.chunks(per_point)).enumerate() {
                for range in ChannelRange::all(self.channels) {
                    let [mean, max] = range.halves();
                    let through_mean = mean.read::<V>(gradient, point).mul(Vectors::splat(1.0 / per_point as f32));
                    let maximum = max.read(output, point);
                    let mut max_gradient = MaxGradient { maximum, gradient: max.read(gradient, point) };
                    for ((&neighbour, &weight), weight_gradient) in list.iter().zip(weights).zip(&mut weight_gradients) {
                        let weight = Vectors::splat(weight);
                        let feature = range.read(self.features, neighbour as usize);
                        let value_gradient = through_mean.add(max_gradient.take_for(weight.mul(feature)));
                        range.add(feature_gradients, neighbour as usize, value_gradient.mul(weight));
                        *weight_gradient += value_gradient.mul(feature).total();
                    }
                }
                for ((&neighbour, weight), weight_gradient) in list.iter().zip(weights).zip(&mut weight_gradients) {
                    let force = -2.0 * Self::STRENGTH * weight * std::mem::take(weight_gradient);
                    for (dimension, offset) in self.offset(point, neighbour as usize).enumerate() {
                        coordinate_gradients[point * self.dimensions + dimension] += force * offset;
                        coordinate_gradients[neighbour as usize * self.dimensions + dimension] -= force * offset;
                    }
                }
            }
        });
    }
}

/// exp(−x) for x ≥ 0, to a part in a million, in a form that the compiler can vectorise: 2⁻ⁿ times a Taylor series.
#[inline(always)]
fn exp_minus(x: f32) -> f32 {
    // Adding 1.5 × 2²³ rounds a float to a whole number, which can then be read from its low bits.
    const ROUNDER: f32 = 12_582_912.0;
    let shifted = x * LOG2_E + ROUNDER;
    let rest = (shifted - ROUNDER) * LN_2 - x;
    let series = [6.0, 5.0, 4.0, 3.0, 2.0, 1.0].iter().fold(1.0, |sum, order| 1.0 + sum * rest * (1.0 / order));
    // Smaller weights are negligible, and their products would be subnormal numbers, on which CPUs are slow.
    if x > 30.0 { 0.0 } else { series * f32::from_bits(127_u32.wrapping_sub(shifted.to_bits()) << 23) }
}

#[test]
fn exp_minus_is_the_exponential() {
    for x in (0..3000).map(|step| step as f32 / 100.0) {
        assert!((exp_minus(x) / (-x).exp() - 1.0).abs() < 2e-6, "{x}");
    }
}
