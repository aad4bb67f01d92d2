//! The loss: to find each photon once, and to measure what was found with honest errors.
//!
//! A variable `d_q` is the derivative of the loss by the quantity q.

use caloscope_core::Photon;
use caloscope_task::evaluate::ONE_SIGMA;

use super::{
    outputs::{
        CORRECTION, CORRECTION_SCALE, ERRORS, FoundCluster, GATE_SCALE, GATED_ENERGY, LOG_RATIO, LOGIT, MAX_EXPONENT,
        MIN_SUM, OFFSETS, SLOT_CENTRES, SLOT_SIDE, SLOTS, SeedOutputs,
    },
    seeds::{MAX_DELAY, REACH, Seed, ring},
};
use crate::{
    decoding::{huber, sigmoid},
    metrics::{FAR_PULL, InterruptCheck, Matching},
};

/// Training measures the clusters above this score, whatever the cut.
const TRAINING_CUT: f32 = 0.5;
/// In MeV. A softer photon is not sought.
const MIN_ENERGY: f32 = 8.0;
/// In crystals along x and y. A photon goes to a slot of a seed that is so near.
const PHOTON_REACH: f32 = 1.5;
/// An inclined photon may have no such seed. From so many MeV on, it then goes to any in the window with this share of its energy.
const FAR_PHOTON: f32 = 40.0;
const FAR_SEED_SHARE: f32 = 0.15;
/// To invent a photon is worse than to lose one, so a seed that is no photon's counts more. Without one in its window, it is mostly
/// noise. Its weight then rises from one to `NOISE_WEIGHT` between these energies in MeV, which only rare events' noise reaches.
const NOISE_WEIGHT: f32 = 14.0;
const NOISE_ENERGIES: [f32; 2] = [14.0, 18.0];
/// With one, it is a part of that shower. It has this weight in an event of at most `FEW_PHOTONS`, and else one.
const FRAGMENT_WEIGHT: f32 = 4.0;
const FEW_PHOTONS: usize = 4;
/// Each seed answers alone, so two that share a photon evenly could both claim it, or leave it to each other. This cost gives it to
/// the one that is a peak, which both can tell.
const OFF_PEAK_COST: f32 = 0.3;
/// The slots around a photon learn it too, with this weight, so that any of them could take it over.
const NEIGHBOUR_WEIGHT: f32 = 0.1;
const OFFSET_WEIGHT: f32 = 2.0;
const RATIO_WEIGHT: f32 = 1.0;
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
/// The share of residuals beyond their error. A quantile holds for any mix of events, as a variance with its tails does not.
const BEYOND_ERROR: f32 = 1.0 - ONE_SIGMA as f32;
/// Beside a dead crystal, a residual that is far off counts so many times more, which leaves about 1% there.
const FAR_WEIGHT: f32 = 25.0;
/// A photon on the dead crystal itself can look like a soft one beside it, which is far more common.
const HIDDEN_FAR_WEIGHT: f32 = 200.0;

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
    /// Gives the event's loss, and writes its gradient with respect to the outputs.
    pub fn loss(&self, photons: &[Photon], gradient: &mut [f32]) -> f64 {
        gradient.fill(0.0);
        f64::from(self.detection_loss(photons, gradient) + self.measurement_loss(photons, gradient))
    }

    /// Every slot's cross-entropy, and the errors of position and energy in those near a photon.
    fn detection_loss(&self, photons: &[Photon], gradient: &mut [f32]) -> f32 {
        let mut kinds = vec![SeedKind::Noise; self.event.seeds.len()];
        let mut claims = self.claims(photons, &mut kinds);
        let weight_of = |(kind, seed): (SeedKind, &Seed)| match kind {
            SeedKind::Noise => {
                let [low, high] = NOISE_ENERGIES;
                1.0 + (NOISE_WEIGHT - 1.0) * ((seed.pulse.energy - low) / (high - low)).clamp(0.0, 1.0)
            }
            SeedKind::Fragment if photons.len() <= FEW_PHOTONS => FRAGMENT_WEIGHT,
            _ => 1.0,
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
                    near.push((seed_number, seed.turn.to_window(offset), distance <= PHOTON_REACH, delay()));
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
        let off_peak = if self.seed(slot).is_peak { 0.0 } else { OFF_PEAK_COST };
        let gap = (energy - photon.energy).abs() / (energy + photon.energy);
        0.5 * miss + 0.15 * (x * x + y * y).sqrt() + gap + off_peak - 2.0 * confidence
    }

    /// On the residuals that a finder is evaluated on. The gradient ignores that shares depend on the clusters' positions, and
    /// that errors scale the residuals.
    fn measurement_loss(&self, photons: &[Photon], gradient: &mut [f32]) -> f32 {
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
            let [x_error, y_error, energy_error] = cluster.errors.unwrap_or_default();
            let residual = cluster.energy - truth.energy;
            let [x_pull, y_pull] =
                seed.turn.exchange([(cluster.x - truth.x) / x_error, (cluster.y - truth.y) / y_error]);
            let far_weight = self.far_weight(seed, &truth);
            for (output, pull) in (start + ERRORS..).zip([x_pull, y_pull, residual / energy_error].map(f32::abs)) {
                total += ERROR_WEIGHT * BEYOND_ERROR * self.values[output];
                gradient[output] += ERROR_WEIGHT * BEYOND_ERROR;
                for (limit, weight) in
                    [(1.0, 1.0), (FAR_PULL as f32, far_weight)].into_iter().filter(|&(limit, _)| pull > limit)
                {
                    total += ERROR_WEIGHT * weight * (pull / limit).ln();
                    gradient[output] -= ERROR_WEIGHT * weight;
                }
            }
            let (pull_loss, pull_slope) = huber(residual / energy_error, SQUARED_PULL);
            let unit = ENERGY_UNIT.max(ENERGY_UNIT_SHARE * cluster.energy);
            let (loss, slope) = huber(residual / unit, (MAX_RELATIVE_RESIDUAL * cluster.energy / unit).min(2.0));
            total += PULL_WEIGHT * pull_loss + SQUARE_WEIGHT * loss;
            let d_log_energy =
                (PULL_WEIGHT * pull_slope / energy_error + SQUARE_WEIGHT * slope / unit) * cluster.energy;
            gradient[start + CORRECTION] +=
                d_log_energy * CORRECTION_SCALE * (1.0 + 2.0 * self.values[start + CORRECTION].abs());
            d_sums[number] = if sum > MIN_SUM { d_log_energy / sum } else { 0.0 };
        }
        self.add_sharing_gradient(&found, &d_sums, gradient);
        total
    }

    fn far_weight(&self, seed: &Seed, photon: &Photon) -> f32 {
        let [x, y] = self.centre(seed);
        let offset = [photon.x / self.pitch() - x, photon.y / self.pitch() - y].map(|crystals| crystals.round() as i32);
        match seed.dead_neighbours() {
            _ if ring(offset) <= REACH && seed.dead.contains(&seed.turn.bin(offset)) => HIDDEN_FAR_WEIGHT,
            0 => 0.0,
            _ => FAR_WEIGHT,
        }
    }

    /// A cluster with a higher estimate takes more of each pulse, from the others in proportion to their shares.
    fn add_sharing_gradient(&self, found: &[FoundCluster], d_sums: &[f32], gradient: &mut [f32]) {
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

#[cfg(test)]
mod tests {
    use caloscope_core::{Cell, Deposits};
    use caloscope_sim::StatedReadout;

    use super::*;
    use crate::seeded::{OUTPUTS, Wall, outputs::GATES, seeds::SeededEvent};

    const PHOTONS: [Photon; 3] =
        [Photon::new(-287.0, 281.0, 150.0), Photon::new(33.0, -101.0, 420.0), Photon::new(62.0, -95.0, 200.0)];

    /// Runs `check` on the outputs after so many steps down the loss.
    fn descend(steps: usize, check: impl Fn(SeedOutputs)) {
        let wall = Wall::of(&"bgo".parse().unwrap(), "heatmap").unwrap();
        let cells = [(9, 15, 30.0), (9, 16, 340.0), (9, 17, 190.0), (10, 17, 6.0), (20, 20, 9.0), (28, 0, 120.0)];
        let cells = cells.map(|(row, column, energy)| Cell { index: wall.grid.index([0, row, column]), energy });
        let event = &SeededEvent::new(&wall, &StatedReadout::default(), &Deposits::Cells(cells.into()));
        let mut values = vec![0.0; OUTPUTS * event.seeds.len()];
        let mut gradient = values.clone();
        for _ in 0..steps {
            SeedOutputs { grid: wall.grid, event, values: &values }.loss(&PHOTONS, &mut gradient);
            values.iter_mut().zip(&gradient).for_each(|(value, gradient)| *value -= 0.03 * gradient);
        }
        check(SeedOutputs { grid: wall.grid, event, values: &values });
    }

    #[test]
    fn the_outputs_of_least_loss_give_the_true_photons() {
        descend(1000, |outputs| {
            let mut clusters = outputs.clusters(0.5);
            clusters.sort_by(|a, b| a.x.total_cmp(&b.x));
            assert_eq!(clusters.len(), 3);
            for (found, photon) in clusters.iter().zip(PHOTONS) {
                assert!((found.x - photon.x).hypot(found.y - photon.y) < 0.5, "{found:?}");
                assert!((found.energy / photon.energy - 1.0).abs() < 0.02, "{found:?}");
            }
        });
    }

    #[test]
    fn the_gradient_of_the_sharing_matches_finite_differences() {
        descend(300, |outputs| {
            let found = outputs.decode(TRAINING_CUT);
            let d_sums = [0.03, -0.02, 0.01];
            let mut gradient = vec![0.0; outputs.values.len()];
            outputs.add_sharing_gradient(&found, &d_sums, &mut gradient);
            let is_shared = |at: &usize| at % OUTPUTS >= GATES || at % OUTPUTS % (GATES / SLOTS) == LOG_RATIO;
            for at in (0..gradient.len()).filter(is_shared) {
                let weighted_sum = |step: f32| {
                    let mut values = outputs.values.to_vec();
                    values[at] += step;
                    let found = SeedOutputs { values: &values, ..outputs }.decode(TRAINING_CUT);
                    found.iter().zip(d_sums).map(|(found, d_sum)| d_sum * found.sum).sum::<f32>()
                };
                assert!(((weighted_sum(0.01) - weighted_sum(-0.01)) / 0.02 - gradient[at]).abs() < 1e-3, "{at}");
            }
            assert!(gradient.iter().filter(|slope| slope.abs() > 0.02).count() > 5);
        });
    }
}
