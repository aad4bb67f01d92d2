//! Which slot each photon is given to in training.
//!
//! The choice follows the network's output: a slot that is already confident and about right keeps its photon. Were it
//! always the slot under the photon, the probability would be spread over all slots that the photon might be in.

use caloscope_core::Photon;

use super::SlotOutputs;

/// A photon may go to a slot up to this many slots from the one that it hit.
const REACH: usize = 2;

/// A slot that could take a photon.
struct Candidate {
    cost: f32,
    slot: usize,
    photon: usize,
}

impl SlotOutputs<'_> {
    /// Pairs of a slot and the index of its photon. The cheapest pair is made first.
    pub(super) fn assign(&self, photons: &[Photon]) -> Vec<(usize, usize)> {
        let mut candidates = Vec::new();
        for (index, photon) in photons.iter().enumerate() {
            for slot in self.slots.at(photon.x, photon.y).into_iter().flat_map(|slot| self.slots.around(slot, REACH)) {
                candidates.push(Candidate { cost: self.assignment_cost(slot, photon), slot, photon: index });
            }
        }
        candidates.sort_by(|a, b| a.cost.total_cmp(&b.cost));
        let mut has_photon = vec![false; self.slots.count()];
        let mut has_slot = vec![false; photons.len()];
        let mut pairs = Vec::new();
        for Candidate { slot, photon, .. } in candidates {
            if !has_photon[slot] && !has_slot[photon] {
                has_photon[slot] = true;
                has_slot[photon] = true;
                pairs.push((slot, photon));
            }
        }
        pairs
    }

    /// A slot is cheap if it is near the photon, predicts its position and energy well, and is confident.
    fn assignment_cost(&self, slot: usize, photon: &Photon) -> f32 {
        let estimate = self.estimate(slot);
        let [centre_x, centre_y] = self.slots.centre(slot);
        let distance_in_slots = |x: f32, y: f32| (x - photon.x).hypot(y - photon.y) / self.slots.side;
        let position_error = distance_in_slots(estimate.x, estimate.y);
        let energy_error = (estimate.energy - photon.energy).abs() / (estimate.energy + photon.energy.abs());
        // Beyond a crystal's width a cluster is a fake, however confident.
        let confidence = if position_error <= 2.0 { estimate.score.unwrap_or(0.0) } else { 0.0 };
        0.5 * position_error + 0.15 * distance_in_slots(centre_x, centre_y) + energy_error - 2.0 * confidence
    }
}
