//! How well a classifier tells a group's two sides apart, on events that it has not seen.
//!
//! The AUC is the chance that an event of the second side scores higher than one of the first: 0.5 for samples that
//! are alike. Only events of one fold and one slice of energy are ranked against each other.

use std::f64::consts::SQRT_2;

use caloscope_core::Result;

use super::{ComparedEvent, Figure, Group, Measured, groups::balanced};

const FOLDS: usize = 5;
/// With fewer families of events on a side, there is nothing to learn from.
const LEAST_EVENTS: usize = 25;

pub trait Discriminator {
    /// Learns the sides of events with these weights, and scores how much each held-out event is like the second.
    fn score(&self, training: &[(&ComparedEvent, f32)], held_out: &[&ComparedEvent]) -> Result<Vec<f32>>;
}

impl Group {
    /// Each event is held out once, together with its family: a copy in the training events would give it away.
    /// `done` hears of the events of each finished fold.
    pub fn auc(&self, judge: &dyn Discriminator, done: &mut dyn FnMut(usize) -> Result<()>) -> Result<Measured> {
        let events = &self.events;
        let families = || events.chunk_by(|a, b| a.family == b.family);
        let has_enough =
            |side| families().filter(|family| family.iter().any(|e| e.side == side)).count() >= LEAST_EVENTS;
        if !(has_enough(0) && has_enough(1)) {
            done(events.len())?;
            return Ok(Measured { value: f64::NAN, error: f64::NAN });
        }
        let block = |(event, slice): (&ComparedEvent, &usize)| slice * FOLDS + (event.family % FOLDS as u64) as usize;
        let blocks: Vec<usize> = events.iter().zip(&self.slices).map(block).collect();
        // Balanced in every block, or a fold's chance excess of one side would be learned from its lack in the others.
        let weights = balanced(events, &blocks);
        let mean = weights.iter().sum::<f64>() / weights.len() as f64;
        let mut used: Vec<usize> = (0..events.len()).filter(|&event| weights[event] > 0.0).collect();
        let mut scores = vec![0.0; events.len()];
        for fold in 0..FOLDS {
            let (held_out, training): (Vec<usize>, Vec<_>) = used.iter().partition(|&&at| blocks[at] % FOLDS == fold);
            let training: Vec<_> = training.iter().map(|&at| (&events[at], (weights[at] / mean) as f32)).collect();
            if !held_out.is_empty() && !training.is_empty() {
                let found = judge.score(&training, &held_out.iter().map(|&at| &events[at]).collect::<Vec<_>>())?;
                held_out.iter().zip(found).for_each(|(&at, score)| scores[at] = score);
            }
            done(held_out.len())?;
        }

        used.sort_by(|&a, &b| blocks[a].cmp(&blocks[b]).then(scores[a].total_cmp(&scores[b])));
        let total = weights.iter().sum::<f64>() / 2.0;
        let mut wins = vec![0.0; events.len()];
        for block in used.chunk_by(|&a, &b| blocks[a] == blocks[b]) {
            let weigh = |some: &[usize], side| {
                some.iter().filter(|&&at| events[at].side == side).map(|&at| weights[at]).sum::<f64>()
            };
            let (whole, mut below) = (weigh(block, 0), [0.0; 2]);
            for tied in block.chunk_by(|&a, &b| scores[a] == scores[b]) {
                let here = [0, 1].map(|side| weigh(tied, side) / whole);
                let beaten = [0, 1].map(|side| below[side] + here[side] / 2.0);
                tied.iter().for_each(|&at| wins[at] = [1.0 - beaten[1], beaten[0]][events[at].side]);
                below = [0, 1].map(|side| below[side] + here[side]);
            }
        }
        // Each side's events share out the same pairs, so the mean over both is the AUC. The influences are DeLong's.
        let value = Figure::mean(&wins, &weights).value;
        let influences = wins.iter().zip(&weights).map(|(wins, weight)| weight * (wins - value) / total).collect();
        let Measured { value, error } = self.measured(Figure { value, influences });
        // A chance likeness of two events counts twice, since each helps to train the other's classifier.
        Ok(Measured { value, error: SQRT_2 * error })
    }
}

#[cfg(test)]
mod tests {
    use caloscope_core::{Cell, Deposits, Moments, Seed};
    use rand::Rng;

    use super::*;
    use crate::comparison::Groups;

    /// ScoreTable by the energy, in the direction that the training events show.
    struct Linear;

    impl Discriminator for Linear {
        fn score(&self, training: &[(&ComparedEvent, f32)], held_out: &[&ComparedEvent]) -> Result<Vec<f32>> {
            let lead =
                |&(event, weight): &(&ComparedEvent, f32)| [-1.0, 1.0][event.side] * f64::from(weight) * event.energy();
            let direction: f64 = training.iter().map(lead).sum();
            Ok(held_out.iter().map(|event| (direction * event.energy()) as f32).collect())
        }
    }

    /// The pulls of the AUC and of the mean's difference, for energies even in 1..2 and in 1 + shift..2 + shift.
    fn pulls(shift: f64, copies: usize) -> [Moments; 2] {
        let mut pulls = [Moments::default(); 2];
        for repeat in 0..300 {
            let mut random = Seed::from(repeat).stream("events", 0);
            let mut events = Vec::new();
            for side in (0..600).map(|event| usize::from(event % 3 == 0)) {
                let energy = (random.random_range(1.0..2.0) + shift * side as f64) as f32;
                let (family, weight) = (random.random(), random.random_range(0.2..2.0));
                let deposits = || Deposits::Cells([Cell { index: 0, energy }].into());
                let copy =
                    |_| ComparedEvent { side, family, class: None, beam_energy: None, weight, deposits: deposits() };
                events.extend((0..copies).map(copy));
            }
            let group = &Groups::of(events).groups[0];
            let auc = group.auc(&Linear, &mut |_| Ok(())).unwrap();
            let mean = group.moments(ComparedEvent::energy)[0].difference;
            pulls[0].add((auc.value - (1.0 - (1.0 - shift).powi(2) / 2.0)) / auc.error);
            pulls[1].add((mean.value - shift / 1.5) / mean.error);
        }
        pulls
    }

    #[test]
    fn errors_cover_the_truth_with_weights_and_copies() {
        for (shift, copies) in [(0.0, 1), (0.0, 3), (0.3, 1)] {
            let [auc, mean] = pulls(shift, copies);
            assert!(auc.mean().abs() < 0.2 && (0.6..1.1).contains(&auc.sigma()), "{} {}", auc.mean(), auc.sigma());
            assert!(mean.mean().abs() < 0.2 && (0.88..1.12).contains(&mean.sigma()), "{}", mean.sigma());
        }
    }
}
