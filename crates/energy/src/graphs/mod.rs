//! The models that are graphs. All give the same three numbers, so one piece of code calibrates, runs and exports them.

mod compact;
mod weighted_sums;

use caloscope_core::{Result, invalid};
use caloscope_nn::{Builder, Feature, Graph, Reduce, Value};
use caloscope_shower::HitFeatures;
pub use compact::compact;
pub use weighted_sums::{SumTerms, Weighting};

/// ln(E / MeV), the logarithm of its relative width, and the mean energy of a hit.
pub const OUTPUTS: usize = 3;
/// The limits of that logarithm.
pub const LOG_WIDTHS: [f32; 2] = [-7.0, 0.0];
/// A network's first answers are near the scaled sum, with a width of about 15%.
const FIRST_LOG_WIDTH: f32 = -2.0;
const FACTOR_STEP: f32 = 0.2;
/// In MeV. It keeps a logarithm finite at zero.
const TINY_ENERGY: f32 = 1e-6;

/// Ends a network: from its features of an event come a factor on the event's sum, and a width.
///
/// `log_scale` is the typical ln(E / sum).
pub fn answer<'a>(net: &'a Builder, features: Value<'a>, sum: Value<'a>, log_scale: f32) -> Result<Graph> {
    let log_energy = features.dense(1).affine(FACTOR_STEP, log_scale).plus(log(sum));
    finish(net, log_energy, features.dense(1).affine(1.0, FIRST_LOG_WIDTH))
}

fn finish<'a>(net: &'a Builder, log_energy: Value<'a>, log_width: Value<'a>) -> Result<Graph> {
    let hit_energy = net.points(Feature::Value).pool_all(Reduce::Mean);
    net.finish(net.concat(&[log_energy, log_width, hit_energy])).map_err(|error| invalid!("{error}"))
}

/// The sum of all hits, also of those that a graph network does not see.
pub fn plain_sum(net: &Builder) -> Value<'_> {
    net.points(Feature::Total).pool_all(Reduce::Mean)
}

fn log(energy: Value) -> Value {
    energy.times(1.0 / TINY_ENERGY).log1p().affine(1.0, TINY_ENERGY.ln())
}

/// For each section, each hit's energy times the section's weight, and zero for the hits of the others.
fn energies_by_section<'a>(net: &'a Builder, features: &HitFeatures<'a, '_>) -> Vec<Value<'a>> {
    let energy = net.points(Feature::Value);
    let sections = features.frame.sections();
    let of_section = |number: usize| {
        let layers = &sections[number].layers;
        let mut energy = energy.times(sections[number].weight);
        if number > 0 {
            energy = energy.weighted_by(features.is_from_layer(layers.start));
        }
        if number + 1 < sections.len() {
            energy = energy.weighted_by(features.is_from_layer(layers.end).affine(-1.0, 1.0));
        }
        energy
    };
    if sections.is_empty() { vec![energy] } else { (0..sections.len()).map(of_section).collect() }
}

/// There must be some.
fn added<'a>(values: &[Value<'a>]) -> Value<'a> {
    values[1..].iter().fold(values[0], |sum, &value| sum.plus(value))
}
