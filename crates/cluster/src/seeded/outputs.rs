//! What the network says of a seed, and how that becomes clusters.
//!
//! Each quarter of the seed's crystal is a slot for one photon, as in [`crate::decoding`]. A cluster's energy is its share of
//! the pulses in its seed's window. The network says how much of each small pulse is noise, and corrects the sum for what
//! leaks, stays below the threshold or lands in a dead crystal.

use caloscope_core::Grid;

use super::seeds::{BINS, Member, Seed, SeededEvent};
use crate::{
    Cluster,
    decoding::{MIN_PROBABILITY, scores, sigmoid},
    sharing::profile,
    signal::mean_time,
};

/// The slots' centres in the turned window, in crystals.
pub const SLOT_CENTRES: [[f32; 2]; 4] = [[-0.25, -0.25], [0.25, -0.25], [-0.25, 0.25], [0.25, 0.25]];
pub const SLOTS: usize = SLOT_CENTRES.len();
/// A slot's side, in crystals.
pub const SLOT_SIDE: f32 = 0.5;

// These constants are indices among a slot's outputs.
/// The logit of the probability that the slot holds a photon.
pub const LOGIT: usize = 0;
/// The offsets from the slot's centre in the turned window, in slots.
pub const OFFSETS: usize = 1;
/// The logarithm of the photon's energy over the seed's. It decides the cluster's share of each pulse.
pub const LOG_RATIO: usize = 3;
pub const CORRECTION: usize = 4;
/// The logarithms of the errors of the two offsets and the energy.
pub const ERRORS: usize = 5;
pub const OUTPUTS_PER_SLOT: usize = 8;
/// After the slots, each bin of the window has a gate. It changes a pulse by a part of its energy up to [`GATED_ENERGY`].
pub const GATES: usize = SLOTS * OUTPUTS_PER_SLOT;
pub const OUTPUTS: usize = GATES + BINS;

/// Added to the logit, so that an untrained network already expects most slots to be empty.
pub const LOGIT_BIAS: f32 = -2.0;
/// In MeV. A gate acts only on so much, so that the network's own jitter does not spoil a hard photon's energy.
pub const GATED_ENERGY: f32 = 10.0;
pub const GATE_SCALE: f32 = 0.3;
/// The correction is exp(this × c (1 + |c|)) for an output c. It is fine around one, and still reaches the factor that a dead
/// crystal needs.
pub const CORRECTION_SCALE: f32 = 0.05;
/// Exponents are cut off here, so that a wild output stays finite.
pub const MAX_EXPONENT: f32 = 5.0;
/// For an output of zero, in crystals and in √MeV.
pub const POSITION_ERROR: f32 = 0.15;
pub const ENERGY_ERROR: f32 = 0.7;
/// In time windows. A cluster's claim on a pulse falls to a quarter at this delay.
pub const DELAY_WIDTH: f32 = 0.6;
/// In MeV.
pub const MIN_SUM: f32 = 0.1;
/// In crystals. Clusters stay this far inside the face.
pub const FACE_MARGIN: f32 = 1e-3;
/// An event keeps its likeliest cluster, whatever the score, if noise cannot have made it. It then has so many MeV in all, and a
/// pulse of so many times the noise or so many MeV.
pub const SURE_TOTAL: f32 = 50.0;
pub const SURE_SIGMAS: f32 = 7.0;
pub const SURE_PULSE: f32 = 30.0;

/// The network's outputs for all seeds of an event. A slot's number is its seed's × [`SLOTS`] + its own.
pub struct SeedOutputs<'a> {
    pub grid: Grid,
    pub event: &'a SeededEvent,
    pub values: &'a [f32],
}

pub struct FoundCluster {
    pub slot: usize,
    pub cluster: Cluster,
    /// Of each member of its seed.
    pub shares: Vec<f32>,
    /// In MeV, before the correction.
    pub sum: f32,
}

pub fn bounded_exp(exponent: f32) -> f32 {
    exponent.clamp(-MAX_EXPONENT, MAX_EXPONENT).exp()
}

impl SeedOutputs<'_> {
    pub fn pitch(&self) -> f32 {
        self.grid.pitch.0 as f32
    }

    pub fn slots(&self) -> std::ops::Range<usize> {
        0..SLOTS * self.event.seeds.len()
    }

    pub fn seed(&self, slot: usize) -> &Seed {
        &self.event.seeds[slot / SLOTS]
    }

    /// Where a slot's outputs start.
    pub fn start(&self, slot: usize) -> usize {
        slot / SLOTS * OUTPUTS + slot % SLOTS * OUTPUTS_PER_SLOT
    }

    pub fn of_slot(&self, slot: usize) -> &[f32] {
        &self.values[self.start(slot)..][..OUTPUTS_PER_SLOT]
    }

    pub fn logit(&self, slot: usize) -> f32 {
        self.of_slot(slot)[LOGIT] + LOGIT_BIAS
    }

    /// Where the gate of a member of a slot's seed is among the outputs.
    pub fn gate(&self, slot: usize, member: &Member) -> usize {
        slot / SLOTS * OUTPUTS + GATES + self.seed(slot).bin(member.offset)
    }

    /// A member's energy after its gate.
    pub fn gated(&self, slot: usize, member: &Member) -> f32 {
        let energy = self.event.pulses[member.pulse].energy;
        energy + GATE_SCALE * self.values[self.gate(slot, member)] * energy.min(GATED_ENERGY)
    }

    /// The x and y of a seed's crystal, in crystals from the middle of the face.
    pub fn centre(&self, seed: &Seed) -> [f32; 2] {
        [0, 1].map(|axis| seed.place[axis] as f32 + 0.5 - self.half_side(axis))
    }

    fn half_side(&self, axis: usize) -> f32 {
        [self.grid.columns, self.grid.rows][axis] as f32 / 2.0
    }

    /// A slot's cluster before scoring and sharing: it has the slot's own probability, the network's estimate of the energy
    /// and the seed's time.
    pub fn estimate(&self, slot: usize) -> Cluster {
        let (seed, outputs) = (self.seed(slot), self.of_slot(slot));
        let turned = [0, 1].map(|axis| SLOT_CENTRES[slot % SLOTS][axis] + SLOT_SIDE * outputs[OFFSETS + axis]);
        let [centre, offset] = [self.centre(seed), seed.turn.undo(turned)];
        let [x, y] = [0, 1].map(|axis| {
            let limit = self.half_side(axis) - FACE_MARGIN;
            (centre[axis] + offset[axis]).clamp(-limit, limit) * self.pitch()
        });
        Cluster {
            score: Some(sigmoid(self.logit(slot))),
            time: self.event.time_window.map(|_| seed.pulse.time),
            ..Cluster::new(x, y, seed.pulse.energy * bounded_exp(outputs[LOG_RATIO]))
        }
    }

    /// Scores the likely slots, and shares the pulses among those above the cut.
    pub fn decode(&self, cut: f32) -> Vec<FoundCluster> {
        let mut found = self.above(cut);
        let mut claims = vec![0.0; self.event.pulses.len()];
        for FoundCluster { slot, cluster, shares, .. } in &mut found {
            let seed = self.seed(*slot);
            let [x, y] = self.centre(seed);
            let [x, y] = [x - cluster.x / self.pitch(), y - cluster.y / self.pitch()];
            shares.extend(seed.members.iter().map(|&Member { pulse, offset, delay }| {
                let squared_distance = (x + offset[0] as f32).powi(2) + (y + offset[1] as f32).powi(2);
                let claim = cluster.energy * profile(squared_distance) / (1.0 + (delay / DELAY_WIDTH).powi(2)).powi(2);
                claims[pulse] += claim;
                claim
            }));
        }
        for found in &mut found {
            let members = &self.seed(found.slot).members;
            found.shares.iter_mut().zip(members).for_each(|(claim, member)| *claim /= claims[member.pulse]);
            self.measure(found);
        }
        found
    }

    fn above(&self, cut: f32) -> Vec<FoundCluster> {
        let census = &self.event.census;
        let is_sure = census.total >= SURE_TOTAL && census.highest >= SURE_PULSE.min(SURE_SIGMAS * census.noise_limit);
        let likeliest = self.slots().min_by(|&a, &b| self.logit(b).total_cmp(&self.logit(a))).filter(|_| is_sure);
        let floor = (MIN_PROBABILITY / (1.0 - MIN_PROBABILITY)).ln();
        let slots: Vec<_> = self.slots().filter(|&slot| self.logit(slot) > floor || Some(slot) == likeliest).collect();
        let candidates: Vec<Cluster> = slots.iter().map(|&slot| self.estimate(slot)).collect();
        let scores = scores(&candidates, self.pitch(), self.event.time_window.unwrap_or(0.0));
        let found = slots.into_iter().zip(candidates).zip(scores);
        found
            .filter(|&((slot, _), score)| score > cut || Some(slot) == likeliest)
            .map(|((slot, cluster), score)| FoundCluster {
                slot,
                cluster: Cluster { score: Some(score), ..cluster },
                shares: Vec::new(),
                sum: 0.0,
            })
            .collect()
    }

    /// Gives a cluster the energy, the errors and the time that follow from its shares.
    fn measure(&self, FoundCluster { slot, cluster, shares, sum }: &mut FoundCluster) {
        let (seed, outputs) = (self.seed(*slot), self.of_slot(*slot));
        let members = || seed.members.iter().zip(shares.iter());
        *sum = members().map(|(member, share)| share * self.gated(*slot, member)).sum::<f32>().max(MIN_SUM);
        cluster.energy = *sum * bounded_exp(CORRECTION_SCALE * outputs[CORRECTION] * (1.0 + outputs[CORRECTION].abs()));
        let [x, y] =
            seed.turn.exchange([0, 1].map(|axis| POSITION_ERROR * self.pitch() * bounded_exp(outputs[ERRORS + axis])));
        cluster.errors = Some([x, y, ENERGY_ERROR * cluster.energy.sqrt() * bounded_exp(outputs[ERRORS + 2])]);
        let parts = members().filter(|(member, _)| member.is_in_time()).map(|(member, share)| {
            let pulse = &self.event.pulses[member.pulse];
            (pulse.time, share * pulse.energy)
        });
        cluster.time = cluster.time.map(|_| mean_time(parts));
    }
}
