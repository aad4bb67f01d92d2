//! The two parts of the loss: to find each photon once, and to measure what was found with honest errors.

use std::collections::BTreeMap;

use caloscope_core::Photon;

use super::{
    CORRECTION, CORRECTION_SCALE, ENERGY_UNIT, ERRORS, FoundSlots, LOGIT, MIN_SQRT_ENERGY, OFFSETS, SQRT_ENERGY,
    SlotOutputs, sigmoid,
};
use crate::{
    crystals::Crystals,
    metrics::{InterruptCheck, Matching},
    sharing::total,
};

/// The slots around a photon learn the offset to it too, with this weight, so that any of them could take it over.
const NEIGHBOUR_SLOT_WEIGHT: f32 = 0.1;
const LIKELIHOOD_WEIGHT: f32 = 0.15;
/// The likelihood cares least about the clusters that are hardest, so the energy has a plain squared error too.
const SQUARED_ENERGY_WEIGHT: f32 = 1.0;
/// The gradient of an energy's residual is capped at this fraction of the cluster's energy. At the edge, a hard photon
/// sometimes deposits little, and a network that allowed for that in the mean would overstate every soft photon.
const MAX_RELATIVE_RESIDUAL: f32 = 0.4;

/// Huber's loss and its slope: x² / 2, which goes on in a straight line beyond the knee.
pub fn huber(x: f32, knee: f32) -> (f32, f32) {
    let slope = x.clamp(-knee, knee);
    (slope * (x - slope / 2.0), slope)
}

impl SlotOutputs<'_> {
    /// Every slot's cross-entropy, and the errors of position and energy in those with a photon.
    pub(super) fn detection_loss(&self, photons: &[Photon], gradient: &mut [f32]) -> f64 {
        let mut total_loss = 0.0;
        for start in (0..self.output.len()).step_by(super::OUTPUTS_PER_SLOT) {
            let logit = self.output[start + LOGIT] + super::LOGIT_BIAS;
            total_loss += f64::from(logit.max(0.0) + (-logit.abs()).exp().ln_1p());
            gradient[start + LOGIT] = sigmoid(logit);
        }
        // Each slot near a photon learns the one that is nearest to it, with a weight that falls with the distance.
        let mut targets = BTreeMap::<usize, (f32, &Photon)>::new();
        for photon in photons {
            for slot in self.slots.at(photon.x, photon.y).into_iter().flat_map(|slot| self.slots.around(slot, 1)) {
                let [x, y] = self.slots.centre(slot);
                let weight =
                    NEIGHBOUR_SLOT_WEIGHT * (-((photon.x - x).hypot(photon.y - y) / self.slots.side).powi(2)).exp();
                let target = targets.entry(slot).or_insert((weight, photon));
                *target = if weight > target.0 { (weight, photon) } else { *target };
            }
        }
        // The slot that a photon is assigned to has the label 1, and learns that photon with full weight.
        for (slot, photon) in self.assign(photons) {
            total_loss -= f64::from(self.logit(slot));
            gradient[self.first_output(slot) + LOGIT] -= 1.0;
            targets.insert(slot, (1.0, &photons[photon]));
        }
        for (slot, (weight, photon)) in targets {
            let [x, y] = self.slots.centre(slot);
            let side = self.slots.side;
            let sqrt_energy = (photon.energy.max(0.0) / ENERGY_UNIT).sqrt();
            for (channel, target_value) in
                [(OFFSETS, (photon.x - x) / side), (OFFSETS + 1, (photon.y - y) / side), (SQRT_ENERGY, sqrt_energy)]
            {
                let (loss, slope) = huber(self.outputs_of(slot)[channel] - target_value, 1.0);
                total_loss += f64::from(2.0 * weight * loss);
                gradient[self.first_output(slot) + channel] += 2.0 * weight * slope;
            }
        }
        total_loss
    }

    /// The Gaussian likelihood of the residuals that a finder is evaluated on. The gradient ignores that the sharing of
    /// energy depends on the clusters' positions. A variable `d_q` is the derivative of the loss by the quantity q.
    pub(super) fn measurement_loss(
        &self,
        crystals: &Crystals,
        FoundSlots { slots, clusters, parts }: &FoundSlots,
        photons: &[Photon],
        gradient: &mut [f32],
    ) -> f64 {
        // Matching refuses numbers that are not finite. The finding loss is then not finite either, and reports it.
        let Ok(matching) = Matching::new(photons, clusters, crystals.bins.side.into(), &mut InterruptCheck::never())
        else {
            return 0.0;
        };
        let mut total_loss = 0.0;
        let mut d_shared_energies = vec![0.0; clusters.len()];
        for (truth, number) in matching.pairs().filter(|&(_, number)| clusters[number].energy > 0.0) {
            let cluster = clusters[number];
            let start = self.first_output(slots[number]);
            let residuals = [cluster.x - truth.x, cluster.y - truth.y, cluster.energy - truth.energy];
            let [d_x, d_y, d_energy] = [0, 1, 2].map(|quantity| {
                let error = cluster.errors.unwrap_or_default()[quantity];
                let minimum = self.error_scales()[quantity].minimum;
                let pull = residuals[quantity] / error;
                let (loss, slope) = huber(pull, 6.0);
                total_loss += f64::from(LIKELIHOOD_WEIGHT * (loss + (error / minimum).ln()));
                gradient[start + ERRORS + quantity] +=
                    LIKELIHOOD_WEIGHT * (1.0 - slope * pull) * (1.0 - minimum / error);
                LIKELIHOOD_WEIGHT * slope / error
            });
            let (loss, slope) = huber(residuals[2] / ENERGY_UNIT, 2.0);
            total_loss += f64::from(SQUARED_ENERGY_WEIGHT * loss);
            let cap = (MAX_RELATIVE_RESIDUAL * cluster.energy / residuals[2].abs()).min(1.0);
            let d_energy = cap * (d_energy + SQUARED_ENERGY_WEIGHT * slope / ENERGY_UNIT);
            gradient[start + OFFSETS] += d_x * self.slots.side;
            gradient[start + OFFSETS + 1] += d_y * self.slots.side;
            gradient[start + CORRECTION] += d_energy * cluster.energy * CORRECTION_SCALE;
            d_shared_energies[number] = d_energy * cluster.energy / total(&parts[number]);
        }
        // A cluster with a higher estimate takes more of each crystal, from the others in proportion to their parts.
        let mut mean_slopes = vec![0.0; crystals.energies.len()];
        for (parts, slope) in parts.iter().zip(&d_shared_energies) {
            parts.iter().for_each(|&(crystal, part)| mean_slopes[crystal] += slope * part / crystals.energies[crystal]);
        }
        for ((parts, slope), &slot) in parts.iter().zip(&d_shared_energies).zip(slots) {
            let sqrt_energy = self.outputs_of(slot)[SQRT_ENERGY];
            if sqrt_energy > MIN_SQRT_ENERGY {
                let d_log_estimate: f32 =
                    parts.iter().map(|&(crystal, part)| part * (slope - mean_slopes[crystal])).sum();
                gradient[self.first_output(slot) + SQRT_ENERGY] += d_log_estimate * 2.0 / sqrt_energy;
            }
        }
        total_loss
    }
}
