//! GravNet's aggregation, from Qasim et al., "Learning representations of irregular particle-detector geometry with
//! distance-weighted graph networks": the mean and the maximum over neighbours of exp(−10 d²)·f.

use std::f32::consts::{LN_2, LOG2_E};

use super::{ChannelRange, MaxGradient, Neighbours, Vectors};
use crate::{InstructionSet, isa::vectorised, vector::Vector};

/// A point's coordinates are worked on in groups that fill a small register.
const DIMENSIONS_AT_ONCE: usize = 4;
type Place = [f32; DIMENSIONS_AT_ONCE];

const POINTS_AHEAD: usize = 4;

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

    /// Each point's coordinates from the dimension `first` on, filled up with zeros.
    #[inline(always)]
    fn places(&self, first: usize) -> Vec<Place> {
        let place = |all: &[f32]| std::array::from_fn(|dimension| all.get(first + dimension).copied().unwrap_or(0.0));
        self.coordinates.chunks(self.dimensions).map(place).collect()
    }

    /// Each point's neighbours and their weights exp(−10 d²), both with axes `[point, rank]`.
    #[inline(always)]
    fn lists_and_weights(&self) -> (Vec<u32>, Vec<f32>) {
        let lists = self.neighbours.indices();
        let per_point = self.neighbours.per_point().max(1);
        let mut weights = vec![0.0; lists.len()];
        for first in (0..self.dimensions).step_by(DIMENSIONS_AT_ONCE) {
            let places = self.places(first);
            for ((list, weights), &own) in lists.chunks(per_point).zip(weights.chunks_mut(per_point)).zip(&places) {
                for (&neighbour, weight) in list.iter().zip(weights) {
                    let [a, b, c, d] = minus(own, places[neighbour as usize]).map(|offset| offset * offset);
                    *weight += (a + c) + (b + d);
                }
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
        feature_gradients.fill(0.0);
        let per_point = self.neighbours.per_point().max(1);
        vectorised!(self.isa, V => {
            V::prefetch_all(self.features);
            let (lists, weights) = self.lists_and_weights();
            let mut weight_gradients = vec![0.0; weights.len()];
            let edges = lists.chunks(per_point).zip(weights.chunks(per_point)).zip(weight_gradients.chunks_mut(per_point));
            for (point, ((list, weights), weight_gradients)) in edges.enumerate() {
                // These come from memory, and a point's edges take too long for the CPU to look so far ahead.
                for rows in [output, gradient] {
                    V::prefetch_all(rows.chunks(2 * self.channels).nth(point + POINTS_AHEAD).unwrap_or_default());
                }
                for range in ChannelRange::all(self.channels) {
                    let [mean, max] = range.halves();
                    let through_mean = mean.read::<V>(gradient, point).mul(Vectors::splat(1.0 / per_point as f32));
                    let maximum = max.read(output, point);
                    let mut max_gradient = MaxGradient { maximum, gradient: max.read(gradient, point) };
                    for ((&neighbour, &weight), weight_gradient) in list.iter().zip(weights).zip(&mut *weight_gradients) {
                        let weight = Vectors::splat(weight);
                        let feature = range.read(self.features, neighbour as usize);
                        let value_gradient = through_mean.add(max_gradient.take_for(weight.mul(feature)));
                        range.add(feature_gradients, neighbour as usize, value_gradient.mul(weight));
                        *weight_gradient += value_gradient.mul(feature).total();
                    }
                }
            }
            let force = |(weight, weight_gradient): (&f32, f32)| -2.0 * Self::STRENGTH * weight * weight_gradient;
            let forces: Vec<f32> = weights.iter().zip(weight_gradients).map(force).collect();
            self.write_coordinate_gradients(&lists, &forces, coordinate_gradients);
        });
    }

    /// Each edge pulls its two ends in opposite ways, by its force times their offset.
    #[inline(always)]
    fn write_coordinate_gradients(&self, lists: &[u32], forces: &[f32], coordinate_gradients: &mut [f32]) {
        let per_point = self.neighbours.per_point().max(1);
        for first in (0..self.dimensions).step_by(DIMENSIONS_AT_ONCE) {
            let places = self.places(first);
            let mut sums = vec![Place::default(); places.len()];
            for (point, (list, forces)) in lists.chunks(per_point).zip(forces.chunks(per_point)).enumerate() {
                let mut reaction = Place::default();
                for (&neighbour, force) in list.iter().zip(forces) {
                    let pull = minus(places[point], places[neighbour as usize]).map(|offset| force * offset);
                    sums[neighbour as usize] = minus(sums[neighbour as usize], pull);
                    reaction = minus(reaction, pull);
                }
                sums[point] = minus(sums[point], reaction);
            }
            for (gradients, sums) in coordinate_gradients.chunks_mut(self.dimensions).zip(sums) {
                gradients[first..].iter_mut().zip(sums).for_each(|(gradient, sum)| *gradient = sum);
            }
        }
    }
}

#[inline(always)]
fn minus(left: Place, right: Place) -> Place {
    std::array::from_fn(|dimension| left[dimension] - right[dimension])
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
