//! The whole finder in ONNX's operators. Each part follows the module of its name.
//!
//! Every pulse that is high enough goes through the network here, and those that are no seeds are masked.

mod census;
mod features;
mod outputs;
mod seeds;

use caloscope_nn::{
    Graph, Weights,
    onnx::{Attribute, Input, Operand, Points, Type, Wire},
};
use caloscope_sim::StatedReadout;
use census::Census;
use seeds::Seeds;

use super::{
    SeedFinder,
    features::FEATURES,
    outputs::OUTPUTS,
    range::{FIRST_NOISE_LEVEL, SHOWER_SLOPE},
};

/// With axes `[event, pulse]`.
#[derive(Clone, Copy)]
struct Pulses<'a> {
    /// `[column, row]`
    place: [Wire<'a>; 2],
    /// Zero for padding.
    energy: Wire<'a>,
    time: Wire<'a>,
}

impl SeedFinder {
    /// Gives an `[event, cluster]` array for each quantity of a cluster, in which an entry without energy is padding; and whether
    /// each event is out of range.
    pub fn onnx<'a>(
        &self,
        readout: &StatedReadout,
        (graph, weights): (&Graph, &Weights),
        points: Points<'a>,
    ) -> (Vec<Wire<'a>>, Wire<'a>) {
        let [_, row, column, energy, time] = points.parts();
        let onnx = energy.onnx;
        let pulses = Pulses { place: [column, row], energy, time };
        let census = Census::new(&self.wall, energy, readout.threshold);
        let seeds = Seeds::new(&self.wall, readout, pulses, &census);
        let features = features::features(self, readout, &census, &seeds);
        let values = onnx.network(graph, weights, Input::Image(features.reshape(&[-1, FEATURES as i64, 1, 1])));
        let values = reshaped(values, &[features.length(0), features.length(1), (OUTPUTS as i64).on(onnx)]);
        let quantities = outputs::quantities(self, pulses, (&census, &seeds), values);
        let out_of_range = self.onnx_out_of_range(&census, &seeds, number(quantities[2].above(0.0)).sum(1).widen(1));
        (quantities, out_of_range)
    }

    fn onnx_out_of_range<'a>(&self, census: &Census<'a>, seeds: &Seeds<'a>, clusters: Wire<'a>) -> Wire<'a> {
        let limits = self.coding.range.limits();
        let most = |values: Wire<'a>| seeds.is_seed.choose(values, 0.0).largest(1).widen(1);
        let counts = &census.counts[FIRST_NOISE_LEVEL..];
        let is_noisy = limits
            .noise
            .iter()
            .enumerate()
            .map(|(level, &limit)| (counts[level] - counts[level + 2] * SHOWER_SLOPE).above(limit));
        let is_beyond = census.highest.above(limits.pulse_energy)
            | (clusters * self.wall.per_thousand).above(limits.photons)
            | most(seeds.crowding[1]).above(limits.crowding)
            | most(seeds.dead_neighbours()).above(limits.dead_neighbours as f32);
        is_noisy.fold(is_beyond, |any, next| any | next).part(0)
    }
}

/// The indices of the true entries of each event, in their order, and which of those indices are no padding.
fn select(is_kept: Wire) -> (Wire, Wire) {
    let indices = is_kept.choose(is_kept.length(1).range(), i64::MAX).smallest(is_kept.count(1).largest(0).at_least(1));
    (indices, is_kept.take(indices))
}

fn reshaped<'a>(values: Wire<'a>, lengths: &[Wire<'a>]) -> Wire<'a> {
    values.with("Reshape", values.onnx.concat(&Vec::from_iter(lengths.iter().map(|length| length.widen(0))), 0))
}

/// `values[event, seed, indices[event, seed, item]]`
fn pick<'a>(values: Wire<'a>, indices: Wire<'a>) -> Wire<'a> {
    values.op("GatherElements", &[indices], &[("axis", Attribute::Int(2))])
}

/// The minimum along the last of two axes, which keeps a length of one.
fn least(values: Wire) -> Wire {
    values.apply("Neg").largest(1).apply("Neg").widen(1)
}

fn number(is_true: Wire) -> Wire {
    is_true.cast(Type::Float)
}

fn is_within<'a>(values: Wire<'a>, limit: f32) -> Wire<'a> {
    values.apply("Abs").above(limit).apply("Not")
}
