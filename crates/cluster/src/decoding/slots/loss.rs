//! The two parts of the loss: to find each photon once, and to measure what was found with honest errors.

use std::collections::BTreeMap;

use caloscope_core::Photon;

use super::{
    CORRECTION, CORRECTION_SCALE, ENERGY_UNIT, ERRORS, FoundSlots, LEAST_ROOT, LOGIT, OFFSETS, ROOT, SlotOutputs,
    sigmoid,
};
use crate::{
    crystals::Crystals,
    metrics::{Interrupter, Matching},
    sharing::total,
};

/// The slots around a photon learn the offset to it too, with this weight, so that any of them could take it over.
const BYSTANDER: f32 = 0.1;
const LIKELIHOOD: f32 = 0.15;
/// The likelihood cares least about the clusters that are hardest, so the energy has a plain squared error too.
const SQUARED_ENERGY: f32 = 1.0;
/// An energy's residual pulls only up to this share of the cluster's energy. At the edge, a hard photon now and then
/// leaves little, and to allow for that in the mean would overstate every soft one.
const LARGEST_MISS: f32 = 0.4;

/// x² / 2, which goes on in a straight line beyond the knee; and its slope.
fn huber(x: f32, knee: f32) -> (f32, f32) {
    let slope = x.clamp(-knee, knee);
    (slope * (x - slope / 2.0), slope)
}

impl SlotOutputs<'_> {
    /// Every slot's cross-entropy, and the errors of position and energy in those with a photon.
    pub(super) fn finding_loss(&self, photons: &[Photon], gradient: &mut [f32]) -> f64 {
        let mut sum = 0.0;
        for start in (0..self.output.len()).step_by(super::OUTPUTS) {
            let logit = self.output[start + LOGIT] + super::PRIOR;
            sum += f64::from(logit.max(0.0) + (-logit.abs()).exp().ln_1p());
            gradient[start + LOGIT] = sigmoid(logit);
        }
        let mut targets = BTreeMap::<usize, (f32, &Photon)>::new();
        for photon in photons {
            for slot in self.slots.at(photon.x, photon.y).into_iter().flat_map(|slot| self.slots.around(slot, 1)) {
                let [x, y] = self.slots.centre(slot);
                let weight = BYSTANDER * (-((photon.x - x).hypot(photon.y - y) / self.slots.side).powi(2)).exp();
                let target = targets.entry(slot).or_insert((weight, photon));
                *target = if weight > target.0 { (weight, photon) } else { *target };
            }
        }
        for (slot, photon) in self.assign(photons) {
            sum -= f64::from(self.logit(slot));
            gradient[self.start(slot) + LOGIT] -= 1.0;
            targets.insert(slot, (1.0, &photons[photon]));
        }
        for (slot, (weight, photon)) in targets {
            let ([x, y], side) = (self.slots.centre(slot), self.slots.side);
            let root = (photon.energy.max(0.0) / ENERGY_UNIT).sqrt();
            for (place, label) in [(OFFSETS, (photon.x - x) / side), (OFFSETS + 1, (photon.y - y) / side), (ROOT, root)]
            {
                let (loss, slope) = huber(self.of(slot)[place] - label, 1.0);
                sum += f64::from(2.0 * weight * loss);
                gradient[self.start(slot) + place] += 2.0 * weight * slope;
            }
        }
        sum
    }

    /// The Gaussian likelihood of the very residuals that a finder is judged by. That the sharing depends on the
    /// clusters' positions is left out of the gradient.
    pub(super) fn measuring_loss(
        &self,
        crystals: &Crystals,
        FoundSlots { slots, clusters, parts }: &FoundSlots,
        photons: &[Photon],
        gradient: &mut [f32],
    ) -> f64 {
        // Matching refuses numbers that are not finite. The finding loss is then not finite either, and reports it.
        let Ok(matching) = Matching::new(photons, clusters, crystals.bins.side.into(), &mut Interrupter::never())
        else {
            return 0.0;
        };
        let mut sum = 0.0;
        let mut to_shares = vec![0.0; clusters.len()];
        for (truth, number) in matching.pairs().filter(|&(_, number)| clusters[number].energy > 0.0) {
            let (cluster, start) = (clusters[number], self.start(slots[number]));
            let residuals = [cluster.x - truth.x, cluster.y - truth.y, cluster.energy - truth.energy];
            let [to_x, to_y, to_energy] = [0, 1, 2].map(|at| {
                let error = cluster.errors.unwrap_or_default()[at];
                let least = self.error_scales()[at].least;
                let pull = residuals[at] / error;
                let (loss, slope) = huber(pull, 6.0);
                sum += f64::from(LIKELIHOOD * (loss + (error / least).ln()));
                gradient[start + ERRORS + at] += LIKELIHOOD * (1.0 - slope * pull) * (1.0 - least / error);
                LIKELIHOOD * slope / error
            });
            let (loss, slope) = huber(residuals[2] / ENERGY_UNIT, 2.0);
            sum += f64::from(SQUARED_ENERGY * loss);
            let restraint = (LARGEST_MISS * cluster.energy / residuals[2].abs()).min(1.0);
            let to_energy = restraint * (to_energy + SQUARED_ENERGY * slope / ENERGY_UNIT);
            gradient[start + OFFSETS] += to_x * self.slots.side;
            gradient[start + OFFSETS + 1] += to_y * self.slots.side;
            gradient[start + CORRECTION] += to_energy * cluster.energy * CORRECTION_SCALE;
            to_shares[number] = to_energy * cluster.energy / total(&parts[number]);
        }
        // A cluster with a higher estimate takes more of each crystal, from the others in proportion to their parts.
        let mut mean_slopes = vec![0.0; crystals.energies.len()];
        for (parts, slope) in parts.iter().zip(&to_shares) {
            parts.iter().for_each(|&(crystal, part)| mean_slopes[crystal] += slope * part / crystals.energies[crystal]);
        }
        for ((parts, slope), &slot) in parts.iter().zip(&to_shares).zip(slots) {
            let root = self.of(slot)[ROOT];
            if root > LEAST_ROOT {
                let to_log: f32 = parts.iter().map(|&(crystal, part)| part * (slope - mean_slopes[crystal])).sum();
                gradient[self.start(slot) + ROOT] += to_log * 2.0 / root;
            }
        }
        sum
    }
}
