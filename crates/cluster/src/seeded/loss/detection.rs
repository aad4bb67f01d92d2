//! The loss for finding each photon once.

use caloscope_core::Photon;

use super::FEW_PHOTONS;
use crate::{
    decoding::{huber, sigmoid},
    seeded::{
        outputs::{LOG_RATIO, LOGIT, MAX_EXPONENT, OFFSETS, SLOT_CENTRES, SLOT_SIDE, SLOTS, SeedOutputs},
        seeds::{MAX_DELAY, REACH, Seed},
    },
};

/// In MeV. A softer photon is not sought.
const MIN_ENERGY: f32 = 8.0;
/// In crystals along x and y. A photon goes to a slot of a seed that is so near.
const PHOTON_REACH: f32 = 1.5;
/// An inclined photon may have no such seed. From so many MeV on, it then goes to any in the window with this share of its energy.
const FAR_PHOTON: f32 = 40.0;
const FAR_SEED_SHARE: f32 = 0.15;
/// A seed without a photon in its window is mostly noise. Where a high threshold leaves fewer other hits than `FEW_HITS` in a thousand
/// crystals, nothing tells how high that noise is, and it has this weight.
const HIDDEN_NOISE_WEIGHT: f32 = 16.0;
const FEW_HITS: f32 = 7.0;
/// Otherwise its weight rises between these energies in MeV, which only the highest noise reaches.
const NOISE_WEIGHTS: [f32; 2] = [0.5, 5.0];
const NOISE_ENERGIES: [f32; 2] = [15.0, 19.0];
/// With one, it is a part of that shower.
const FRAGMENT_WEIGHT: f32 = 5.0;
/// Each seed answers alone. If the more confident of two got a photon, both could claim it, or leave it to each other. So the
/// nearer one does, by this cost for each crystal, and their probabilities add up to one.
const SEED_DISTANCE_COST: f32 = 3.0;
/// In crystals. A seed that is no peak counts as so much further, which settles most photons between two crystals.
const OFF_PEAK_DISTANCE: f32 = 0.15;
/// The slots around a photon learn it too, with this weight, so that any of them could take it over.
const NEIGHBOUR_WEIGHT: f32 = 0.1;
const OFFSET_WEIGHT: f32 = 2.0;
const RATIO_WEIGHT: f32 = 1.0;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum SeedKind {
    /// No photon is in its window.
    Noise,
    /// Those in its window are too far for its slots.
    Fragment,
    Claimed,
}

/// A photon that a slot could take.
#[derive(Clone, Copy)]
struct Claim {
    slot: usize,
    photon: usize,
    /// From the slot's centre to the photon in the turned window, in slots.
    offsets: [f32; 2],
    cost: f32,
}

impl SeedOutputs<'_> {
    /// Every slot's cross-entropy, and the errors of position and energy in those near a photon.
    pub(super) fn detection_loss(&self, photons: &[Photon], gradient: &mut [f32]) -> f32 {
        let mut kinds = vec![SeedKind::Noise; self.event.seeds.len()];
        let mut claims = self.claims(photons, &mut kinds);
        let weight_of = |(kind, seed): (SeedKind, &Seed)| match kind {
            _ if photons.len() > FEW_PHOTONS => 1.0,
            SeedKind::Noise if seed.crowding[0] < FEW_HITS => HIDDEN_NOISE_WEIGHT,
            SeedKind::Noise => {
                let ([low, high], [least, most]) = (NOISE_ENERGIES, NOISE_WEIGHTS);
                least + (most - least) * ((seed.pulse.energy - low) / (high - low)).clamp(0.0, 1.0)
            }
            SeedKind::Fragment => FRAGMENT_WEIGHT,
            SeedKind::Claimed => 1.0,
        };
        let weights: Vec<f32> = kinds.into_iter().zip(&self.event.seeds).map(weight_of).collect();
        let mut total = 0.0;
        for slot in self.slots() {
            let (logit, weight) = (self.logit(slot), weights[slot / SLOTS]);
            total += weight * (logit.max(0.0) + (-logit.abs()).exp().ln_1p());
            gradient[self.start(slot) + LOGIT] = weight * sigmoid(logit);
        }
        // The cheapest claims are granted first. A slot that gets no photon learns the nearest, with a small weight.
        claims.sort_by(|a, b| a.cost.total_cmp(&b.cost));
        let mut has_slot = vec![false; photons.len()];
        let mut targets: Vec<Option<(f32, Claim)>> = vec![None; self.slots().len()];
        for claim @ Claim { slot, photon, offsets: [x, y], .. } in claims {
            let earlier = targets[slot].map_or(0.0, |(weight, _)| weight);
            let is_granted = earlier < 1.0 && !std::mem::replace(&mut has_slot[photon], true);
            if is_granted {
                total -= self.logit(slot);
                gradient[self.start(slot) + LOGIT] -= 1.0;
            }
            let weight = if is_granted { 1.0 } else { NEIGHBOUR_WEIGHT * (-x * x - y * y).exp() };
            if weight > earlier {
                targets[slot] = Some((weight, claim));
            }
        }
        for (weight, Claim { slot, photon, offsets: [x, y], .. }) in targets.into_iter().flatten() {
            let log_ratio = (photons[photon].energy / self.seed(slot).pulse.energy).ln();
            for (output, target, factor) in
                [(OFFSETS, x, OFFSET_WEIGHT), (OFFSETS + 1, y, OFFSET_WEIGHT), (LOG_RATIO, log_ratio, RATIO_WEIGHT)]
            {
                let (loss, slope) = huber(self.of_slot(slot)[output] - target, 1.0);
                total += factor * weight * loss;
                gradient[self.start(slot) + output] += factor * weight * slope;
            }
        }
        total
    }

    /// All pairs of a photon and a slot near it. It also tells the kind of each seed.
    fn claims(&self, photons: &[Photon], kinds: &mut [SeedKind]) -> Vec<Claim> {
        let mut claims = Vec::new();
        let mut near = Vec::new();
        for (number, photon) in photons.iter().enumerate() {
            near.clear();
            for (seed_number, seed) in self.event.seeds.iter().enumerate() {
                let [x, y] = self.centre(seed);
                let offset = [photon.x / self.pitch() - x, photon.y / self.pitch() - y];
                let distance = offset[0].abs().max(offset[1].abs());
                let delay = || photon.time.map_or(0.0, |time| self.event.delay(&seed.pulse, time).abs());
                if distance <= REACH as f32 + 0.5 && delay() <= MAX_DELAY {
                    kinds[seed_number] = kinds[seed_number].max(SeedKind::Fragment);
                    near.push((seed_number, seed.turn.apply(offset), distance <= PHOTON_REACH, delay()));
                }
            }
            let is_far = photon.energy >= FAR_PHOTON && !near.iter().any(|&(_, _, is_close, _)| is_close);
            for &(seed, offset, is_close, delay) in near.iter().filter(|_| photon.energy >= MIN_ENERGY) {
                if is_close || is_far && self.event.seeds[seed].pulse.energy >= FAR_SEED_SHARE * photon.energy {
                    kinds[seed] = SeedKind::Claimed;
                    claims.extend((seed * SLOTS..(seed + 1) * SLOTS).map(|slot| {
                        let offsets = [0, 1].map(|axis| (offset[axis] - SLOT_CENTRES[slot % SLOTS][axis]) / SLOT_SIDE);
                        Claim { slot, photon: number, offsets, cost: self.cost(slot, offsets, photon) + delay }
                    }));
                }
            }
        }
        claims
    }

    /// A slot is cheap if it is near the photon, predicts it well, and is confident. Were it always the slot under the photon,
    /// the probability would be spread over all that the photon might be in.
    fn cost(&self, slot: usize, [x, y]: [f32; 2], photon: &Photon) -> f32 {
        let outputs = self.of_slot(slot);
        let miss = ((outputs[OFFSETS] - x).powi(2) + (outputs[OFFSETS + 1] - y).powi(2)).sqrt();
        let energy = self.seed(slot).pulse.energy * outputs[LOG_RATIO].min(MAX_EXPONENT).exp();
        // Beyond a crystal's width a cluster is a fake, however confident.
        let confidence = if miss * SLOT_SIDE <= 1.0 { sigmoid(self.logit(slot)) } else { 0.0 };
        let [centre_x, centre_y] = SLOT_CENTRES[slot % SLOTS];
        let off_peak = if self.seed(slot).is_peak { 0.0 } else { OFF_PEAK_DISTANCE };
        let from_seed = (centre_x + SLOT_SIDE * x).hypot(centre_y + SLOT_SIDE * y) + off_peak;
        let gap = (energy - photon.energy).abs() / (energy + photon.energy);
        0.5 * miss + 0.15 * (x * x + y * y).sqrt() + gap + SEED_DISTANCE_COST * from_seed - 2.0 * confidence
    }
}
