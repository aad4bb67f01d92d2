//! The loss for measuring what was found, with honest errors.
//!
//! A variable `d_q` is the derivative of the loss by the quantity q.

use caloscope_core::Photon;
use caloscope_task::evaluate::ONE_SIGMA;

use super::FEW_PHOTONS;
use crate::{
    decoding::huber,
    metrics::{FAR_PULL, InterruptCheck, Matching},
    seeded::{
        outputs::{
            CORRECTION, CORRECTION_SCALE, ERRORS, FoundCluster, GATE_SCALE, GATED_ENERGY, LOG_RATIO, MIN_SUM,
            SeedOutputs,
        },
        seeds::{REACH, ring},
    },
};

/// Training measures the clusters above this score, whatever the cut.
pub(super) const TRAINING_CUT: f32 = 0.5;
/// Of the residual of the energy over its error, which makes isolated clusters precise.
const PULL_WEIGHT: f32 = 0.7;
/// That loss is linear beyond this pull, so that rare leaks do not move the peak.
const SQUARED_PULL: f32 = 0.5;
/// That cares least about the hardest clusters, so the energy also has a squared error. Its unit is so many MeV, or this share
/// of a higher energy.
const SQUARE_WEIGHT: f32 = 5.0;
const ENERGY_UNIT: f32 = 100.0;
const ENERGY_UNIT_SHARE: f32 = 1.0 / 6.0;
/// That error is linear beyond this share of the cluster's energy. At the edge, a hard photon sometimes deposits little, and a
/// network that allowed for that in the mean would overstate every soft photon.
const MAX_RELATIVE_RESIDUAL: f32 = 1.5;
const ERROR_WEIGHT: f32 = 0.2;
/// Events of few photons have a tenth of all photons in training, and most of those in real data.
const FEW_WEIGHT: f32 = 3.0;
/// The mean square of a Gaussian's pulls, if none counts as more than `MAX_PULL`.
const CLIPPED_VARIANCE: f32 = 0.9205;
const MAX_PULL: f32 = 2.0;
/// The share of residuals beyond their error. A quantile holds for any mix of events, as a variance with its tails does not.
const BEYOND_ERROR: f32 = 1.0 - ONE_SIGMA as f32;
/// Beside a dead crystal, a residual that is far off counts so many times more, which leaves about 1% there.
const FAR_WEIGHT: f32 = 50.0;
/// A photon on the dead crystal itself can look like a soft one beside it, which is far more common.
const HIDDEN_FAR_WEIGHT: f32 = 400.0;

/// A loss, and its derivative by the logarithm of the error. Beside [`BEYOND_ERROR`] times that logarithm, it is least where the
/// error covers 68%.
fn covering_loss(pull: f32) -> (f32, f32) {
    (pull.abs().max(1.0).ln(), -f32::from(pull.abs() > 1.0))
}

/// The same, but least where the clipped pulls have a Gaussian's variance. Leaks put an energy's whole tail on one side, and an error
/// that only covered 68% would be far narrower than its distribution.
fn clipped_loss(pull: f32) -> (f32, f32) {
    let (scale, square) = (BEYOND_ERROR / CLIPPED_VARIANCE, pull.abs().min(MAX_PULL).powi(2));
    (scale * square * (0.5 + (pull.abs() / MAX_PULL).max(1.0).ln()), -scale * square)
}

impl SeedOutputs<'_> {
    /// On the residuals that a finder is evaluated on. The gradient ignores that shares depend on the clusters' positions, and
    /// that errors scale the residuals.
    pub(super) fn measurement_loss(&self, photons: &[Photon], gradient: &mut [f32]) -> f32 {
        let found = self.decode(TRAINING_CUT);
        let clusters: Vec<_> = found.iter().map(|found| found.cluster).collect();
        // Matching refuses numbers that are not finite. The other loss is then not finite either, and reports it.
        let Ok(matching) = Matching::new(photons, &clusters, self.pitch().into(), &mut InterruptCheck::never()) else {
            return 0.0;
        };
        let mut total = 0.0;
        let mut d_sums = vec![0.0; found.len()];
        for (truth, number) in matching.pairs() {
            let FoundCluster { slot, cluster, sum, .. } = found[number];
            let (seed, start) = (self.seed(slot), self.start(slot));
            let (residual, energy_error) = (cluster.energy - truth.energy, cluster.errors.unwrap_or_default()[2]);
            // Beside a dead crystal, the weights of the far residuals are high already.
            let weight = if photons.len() <= FEW_PHOTONS && seed.dead_neighbours() == 0 { FEW_WEIGHT } else { 1.0 };
            total += self.error_loss(&found[number], &truth, weight, gradient);
            let (pull_loss, pull_slope) = huber(residual / energy_error, SQUARED_PULL);
            let pull_weight = weight * PULL_WEIGHT;
            let unit = ENERGY_UNIT.max(ENERGY_UNIT_SHARE * cluster.energy);
            let (loss, slope) = huber(residual / unit, (MAX_RELATIVE_RESIDUAL * cluster.energy / unit).min(2.0));
            total += pull_weight * pull_loss + SQUARE_WEIGHT * loss;
            let d_log_energy =
                (pull_weight * pull_slope / energy_error + SQUARE_WEIGHT * slope / unit) * cluster.energy;
            gradient[start + CORRECTION] +=
                d_log_energy * CORRECTION_SCALE * (1.0 + 2.0 * self.values[start + CORRECTION].abs());
            d_sums[number] = if sum > MIN_SUM { d_log_energy / sum } else { 0.0 };
        }
        self.add_sharing_gradient(&found, &d_sums, gradient);
        total
    }

    /// The far residuals beside a dead crystal count whatever the `weight`.
    fn error_loss(&self, found: &FoundCluster, truth: &Photon, weight: f32, gradient: &mut [f32]) -> f32 {
        let FoundCluster { slot, cluster, .. } = *found;
        let seed = self.seed(slot);
        let far_weight = match seed.dead_neighbours() {
            _ if self.is_hidden(slot, truth) => HIDDEN_FAR_WEIGHT,
            0 => 0.0,
            _ => FAR_WEIGHT,
        };
        let [x_error, y_error, energy_error] = cluster.errors.unwrap_or_default();
        let [x, y] = seed.turn.exchange([(cluster.x - truth.x) / x_error, (cluster.y - truth.y) / y_error]);
        let energy = (cluster.energy - truth.energy) / energy_error;
        let fits = [(x, covering_loss(x)), (y, covering_loss(y)), (energy, clipped_loss(energy))];
        let mut total = 0.0;
        for (output, (pull, (loss, slope))) in (self.start(slot) + ERRORS..).zip(fits) {
            let far = (pull.abs() / FAR_PULL as f32).max(1.0).ln();
            total += weight * (BEYOND_ERROR * self.values[output] + loss) + far_weight * far;
            gradient[output] += ERROR_WEIGHT * (weight * (BEYOND_ERROR + slope) - far_weight * f32::from(far > 0.0));
        }
        ERROR_WEIGHT * total
    }

    /// Whether a photon has hit a dead crystal in a slot's window.
    fn is_hidden(&self, slot: usize, photon: &Photon) -> bool {
        let seed = self.seed(slot);
        let [x, y] = self.centre(seed);
        let offset = [photon.x / self.pitch() - x, photon.y / self.pitch() - y].map(|crystals| crystals.round() as i32);
        ring(offset) <= REACH && seed.dead.contains(&seed.bin(offset))
    }

    /// A cluster with a higher estimate takes more of each pulse, from the others in proportion to their shares.
    pub(super) fn add_sharing_gradient(&self, found: &[FoundCluster], d_sums: &[f32], gradient: &mut [f32]) {
        let mut mean_slopes = vec![0.0; self.event.pulses.len()];
        for (FoundCluster { slot, shares, .. }, d_sum) in found.iter().zip(d_sums) {
            for (member, share) in self.seed(*slot).members.iter().zip(shares) {
                mean_slopes[member.pulse] += d_sum * share * self.gated(*slot, member);
                gradient[self.gate(*slot, member)] +=
                    d_sum * share * GATE_SCALE * self.event.pulses[member.pulse].energy.min(GATED_ENERGY);
            }
        }
        for (FoundCluster { slot, shares, .. }, d_sum) in found.iter().zip(d_sums) {
            for (member, share) in self.seed(*slot).members.iter().zip(shares) {
                gradient[self.start(*slot) + LOG_RATIO] +=
                    share * (d_sum * self.gated(*slot, member) - mean_slopes[member.pulse]);
            }
        }
    }
}
