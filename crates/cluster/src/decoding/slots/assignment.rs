//! Which slot each photon is given to in training.
//!
//! The network has a say: a slot that is already confident and about right keeps its photon. Were it always the slot
//! under the photon, the probability would be spread over all slots that the photon might be in.

use caloscope_core::Photon;

use super::SlotOutputs;

/// How many slots from its own a photon's may be.
const REACH: usize = 2;

impl SlotOutputs<'_> {
    /// Pairs of a slot and its photon, the best first.
    pub(super) fn assign(&self, photons: &[Photon]) -> Vec<(usize, usize)> {
        let mut offers = Vec::new();
        for (number, photon) in photons.iter().enumerate() {
            for slot in self.slots.at(photon.x, photon.y).into_iter().flat_map(|slot| self.slots.around(slot, REACH)) {
                let (estimate, [x, y]) = (self.estimate(slot), self.slots.centre(slot));
                let slots_from = |x: f32, y: f32| (x - photon.x).hypot(y - photon.y) / self.slots.side;
                let miss = slots_from(estimate.x, estimate.y);
                let gap = (estimate.energy - photon.energy).abs() / (estimate.energy + photon.energy.abs());
                // Beyond a crystal's width a cluster is a fake, however confident.
                let confidence = if miss <= 2.0 { estimate.score.unwrap_or(0.0) } else { 0.0 };
                offers.push((0.5 * miss + 0.15 * slots_from(x, y) + gap - 2.0 * confidence, slot, number));
            }
        }
        offers.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (mut is_taken, mut is_placed) = (vec![false; self.slots.count()], vec![false; photons.len()]);
        let accept = |(_, slot, photon): (f32, usize, usize)| {
            (!is_taken[slot] && !is_placed[photon]).then(|| {
                (is_taken[slot], is_placed[photon]) = (true, true);
                (slot, photon)
            })
        };
        offers.into_iter().filter_map(accept).collect()
    }
}
