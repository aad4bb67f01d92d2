//! Energies that are linear in a few sums over the hits: the calibrated sum, and software compensation.
//!
//! Compensation follows CALICE (arXiv:1207.4210). Dense hits are electromagnetic and sparse ones hadronic, so each hit's weight
//! depends on its energy, and that dependence on the event's sum. Here the weight runs in straight lines between knots, in
//! place of steps between bins.

use caloscope_core::{Deposits, Result, invalid};
use caloscope_nn::{Builder, Feature, Graph, Reduce, Value, Weights};
use caloscope_shower::{Blueprint, HitFeatures, NetworkInput};

use super::{added, energies_by_section, finish, log};
use crate::metrics::quantile;

const KNOTS: usize = 10;
/// The knots reach up to the hottest hit of this share of the events.
const SHARE_BELOW_LAST_KNOT: f64 = 0.9;

/// What a hit's weight depends on, beside its section.
#[derive(Clone, Copy)]
pub enum Weighting {
    Constant,
    /// On its energy and time, and on the event's ln(sum) up to this power.
    Compensating {
        degree: usize,
    },
}

/// The sums that an energy is linear in.
pub struct SumTerms {
    /// Gives an event's terms, and has no weights.
    pub graph: Graph,
    /// The coefficients that make the detector's plain weighted sum of them.
    pub of_plain_sum: Vec<f64>,
}

impl SumTerms {
    /// The blueprint's showers decide the knots.
    pub fn new(blueprint: &Blueprint, weighting: Weighting) -> Result<Self> {
        let net = &Builder::new(NetworkInput::volume(blueprint.geometry));
        let features = HitFeatures::new(net, blueprint);
        let sections = energies_by_section(net, &features);
        let terms = match weighting {
            Weighting::Constant => vec![net.concat(&sections).pool_all(Reduce::Sum)],
            Weighting::Compensating { degree } => {
                let shapes = weight_shapes(net, &features, blueprint.showers);
                let shaped = sections.iter().map(|&energies| shapes.weighted_by(energies));
                let mut terms =
                    vec![net.concat(&sections.iter().copied().chain(shaped).collect::<Vec<_>>()).pool_all(Reduce::Sum)];
                let log_sum = (degree > 0).then(|| scaled_log_sum(added(&sections), blueprint));
                for (power, log_sum) in (0..degree).zip(log_sum.iter().cycle()) {
                    terms.push(terms[power].weighted_by(*log_sum));
                }
                terms
            }
        };
        let graph = net.finish(net.concat(&terms)).map_err(|error| invalid!("{error}"))?;
        let of_plain_sum = (0..graph.output()[2]).map(|term| f64::from(term < sections.len())).collect();
        Ok(Self { graph, of_plain_sum })
    }

    /// The whole model, whose energy is the terms times these coefficients.
    pub fn with_coefficients(self, coefficients: &[f64]) -> Result<(Graph, Weights)> {
        let net = &Builder::continuing(self.graph);
        let log_energy = log(net.last().linear(1).relu());
        let graph = finish(net, log_energy, log_energy.times(0.0))?;
        Ok((graph, Weights(vec![coefficients.iter().map(|&coefficient| coefficient as f32).collect()])))
    }
}

/// A channel for each way in which a hit's weight can vary: a ramp from each knot on, and how late and how early it is.
fn weight_shapes<'a>(net: &'a Builder, features: &HitFeatures<'a, '_>, showers: &[&Deposits]) -> Value<'a> {
    let usual = features.usual_energy();
    let hottest = showers.iter().map(|shower| f64::from(shower.energies().fold(0.0, f32::max)));
    let last_knot = (quantile(hottest.chain([0.0]).collect(), SHARE_BELOW_LAST_KNOT) as f32 / usual).ln_1p().max(1e-3);
    let density = net.points(Feature::Value).times(1.0 / usual).log1p().times(1.0 / last_knot);
    // The knots are closer at low densities, where the weight changes fastest.
    let ramp = |knot: usize| density.affine(1.0, -(knot as f32 / KNOTS as f32).powf(1.5)).relu();
    let mut shapes: Vec<Value> = (0..KNOTS).map(ramp).collect();
    shapes.extend(features.times().into_iter().flat_map(|[late, early]| [late, late.affine(1.0, -2.0).relu(), early]));
    net.concat(&shapes)
}

/// The event's ln(sum), from −1 to 1 over those of the training, and level beyond.
fn scaled_log_sum<'a>(energies: Value<'a>, blueprint: &Blueprint) -> Value<'a> {
    let log_sums: Vec<f64> =
        blueprint.showers.iter().map(|shower| blueprint.geometry.energy_sum(shower).ln()).collect();
    let [low, high] = [0.002, 0.998].map(|share| quantile(log_sums.clone(), share) as f32);
    let range = (high - low).max(1e-3);
    let below_top =
        log(energies.pool_all(Reduce::Sum)).affine(1.0 / range, -low / range).relu().affine(-1.0, 1.0).relu();
    below_top.affine(-2.0, 1.0)
}
