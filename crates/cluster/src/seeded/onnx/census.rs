//! An event's noise, threshold and crowding.

use caloscope_nn::onnx::Wire;

use super::{least, number};
use crate::seeded::census::{LEVELS, MAX_NOISE, Wall};

/// Each has axes `[event, 1]`.
pub struct Census<'a> {
    pub counts: [Wire<'a>; LEVELS.len()],
    pub lowest: Wire<'a>,
    pub highest: Wire<'a>,
    pub total: Wire<'a>,
    pub noise_limit: Wire<'a>,
    pub bulk_noise: Wire<'a>,
}

impl<'a> Census<'a> {
    pub fn new(wall: &Wall, energies: Wire<'a>, threshold: f32) -> Self {
        let onnx = energies.onnx;
        let highest = energies.largest(1).widen(1);
        let sorted = energies.take(energies.apply("Neg").smallest(energies.length(1)));
        let ranked = onnx.concat(&[sorted, highest * 0.0], 1).at_least(threshold);
        // Ranks beyond the table get so few σ that they set no limit.
        let sigmas = [&wall.noise_sigmas[..], &[f32::MIN_POSITIVE]].concat();
        let ranks = ranked.length(1).range().at_most(wall.noise_sigmas.len() as i64);
        let limits = ranked.above(0.0).choose(ranked / onnx.floats(&sigmas, &[sigmas.len()]).lookup(ranks), MAX_NOISE);
        let last_rank = (energies.above(0.0).count(1).at_most(wall.noise_sigmas.len() as i64) - 1).at_least(0);
        Self {
            counts: LEVELS.map(|level| number(energies.above(level)).sum(1).widen(1) * wall.per_thousand),
            lowest: least(energies.above(0.0).choose(energies, highest)),
            highest,
            total: energies.sum(1).widen(1),
            noise_limit: least(limits).at_most(MAX_NOISE),
            bulk_noise: limits.take(last_rank.widen(1)).at_most(MAX_NOISE),
        }
    }
}
