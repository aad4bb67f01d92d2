//! How well a classifier tells a group's two sides apart, on events that it has not seen.
//!
//! The AUC is the probability that an event of the second side scores higher than one of the first: 0.5 for samples that
//! are alike. Only events of one fold and one slice of energy are ranked against each other.

use std::f64::consts::SQRT_2;

use caloscope_core::Result;

use super::{ComparedEvent, Group, Statistic, ValueWithError, groups::balanced_weights};

const FOLDS: usize = 5;
/// With fewer families of events on a side, there is nothing to learn from.
const MIN_FAMILIES: usize = 25;

pub trait Discriminator {
    /// Learns the sides of events with these weights, and scores how much each held-out event is like the second.
    fn score(&self, training: &[(&ComparedEvent, f32)], held_out: &[&ComparedEvent]) -> Result<Vec<f32>>;
}

/// An event that takes part in the cross-validation.
struct RankedEvent {
    /// Its index in the group.
    index: usize,
    side: usize,
    /// One fold of one slice of the beam energies.
    block: usize,
    weight: f64,
    score: f32,
}

impl RankedEvent {
    fn fold(&self) -> usize {
        self.block % FOLDS
    }
}

impl Group {
    /// Each event is held out once, together with its family: a copy in the training events would give it away.
    /// `advance` is called with the number of events in each finished fold.
    pub fn auc(
        &self,
        discriminator: &dyn Discriminator,
        advance: &mut dyn FnMut(usize) -> Result<()>,
    ) -> Result<ValueWithError> {
        let events = &self.events;
        if self.families_of(0).min(self.families_of(1)) < MIN_FAMILIES {
            advance(events.len())?;
            return Ok(ValueWithError { value: f64::NAN, error: f64::NAN });
        }
        let block = |(event, slice): (&ComparedEvent, &usize)| slice * FOLDS + (event.family % FOLDS as u64) as usize;
        let blocks: Vec<usize> = events.iter().zip(&self.slices).map(block).collect();
        // Every block is balanced. Otherwise a fold's random excess of one side would be learned from its lack in the
        // others.
        let weights = balanced_weights(events, &blocks);
        let total_weight = weights.iter().sum::<f64>();
        let mean_weight = total_weight / weights.len() as f64;
        let unscored = |index: usize| RankedEvent {
            index,
            side: events[index].side,
            block: blocks[index],
            weight: weights[index],
            score: 0.0,
        };
        let mut ranked: Vec<_> = (0..events.len()).map(unscored).filter(|event| event.weight > 0.0).collect();

        for fold in 0..FOLDS {
            let (held_out, training): (Vec<&mut RankedEvent>, Vec<_>) =
                ranked.iter_mut().partition(|event| event.fold() == fold);
            let training: Vec<_> =
                training.iter().map(|event| (&events[event.index], (event.weight / mean_weight) as f32)).collect();
            let unseen: Vec<_> = held_out.iter().map(|event| &events[event.index]).collect();
            if !unseen.is_empty() && !training.is_empty() {
                let scores = discriminator.score(&training, &unseen)?;
                held_out.into_iter().zip(scores).for_each(|(event, score)| event.score = score);
            }
            advance(unseen.len())?;
        }

        // Both sides take part in the same pairs, so the mean over all events is the AUC. The influences are DeLong's.
        let placements = placements(ranked, events.len());
        let value = Statistic::mean(&placements, &weights).value;
        let side_weight = total_weight / 2.0;
        let influence = |(placement, weight): (&f64, &f64)| weight * (placement - value) / side_weight;
        let influences = placements.iter().zip(&weights).map(influence).collect();
        let ValueWithError { value, error } = self.with_error(Statistic { value, influences });
        // A random likeness of two events counts twice, since each helps to train the other's classifier.
        Ok(ValueWithError { value, error: SQRT_2 * error })
    }

    /// The number of families that have an event of this side.
    fn families_of(&self, side: usize) -> usize {
        let families = self.events.chunk_by(|a, b| a.family == b.family);
        families.filter(|family| family.iter().any(|event| event.side == side)).count()
    }
}

/// For each event of a group, the weighted fraction of the other side's events in its block against which it is ranked
/// the right way round. A tie counts half.
fn placements(mut ranked: Vec<RankedEvent>, event_count: usize) -> Vec<f64> {
    let weight_of = |events: &[RankedEvent], side: usize| {
        events.iter().filter(|event| event.side == side).map(|event| event.weight).sum::<f64>()
    };
    ranked.sort_by(|a, b| a.block.cmp(&b.block).then(a.score.total_cmp(&b.score)));
    let mut placements = vec![0.0; event_count];
    for block in ranked.chunk_by(|a, b| a.block == b.block) {
        let side_weight = weight_of(block, 0);
        // For each side, the fraction of its weight that has a lower score.
        let mut below = [0.0; 2];
        for tied in block.chunk_by(|a, b| a.score == b.score) {
            let at_score = [0, 1].map(|side| weight_of(tied, side) / side_weight);
            let [first_below, second_below] = [0, 1].map(|side| below[side] + at_score[side] / 2.0);
            for event in tied {
                placements[event.index] = if event.side == 0 { 1.0 - second_below } else { first_below };
            }
            below = [0, 1].map(|side| below[side] + at_score[side]);
        }
    }
    placements
}

#[cfg(test)]
mod tests {
    use caloscope_core::{Cell, Deposits, Moments, Seed};
    use rand::Rng;

    use super::*;
    use crate::comparison::MatchedGroups;

    /// Scores by the energy, in the direction that the training events show.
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
                let family = random.random();
                let weight = random.random_range(0.2..2.0);
                let deposits = || Deposits::Cells([Cell { index: 0, energy }].into());
                let copy = |_| ComparedEvent {
                    side,
                    family,
                    class: None,
                    beam_energy: None,
                    weight,
                    energy: energy.into(),
                    deposits: deposits(),
                };
                events.extend((0..copies).map(copy));
            }
            let group = &MatchedGroups::of(events).groups[0];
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
