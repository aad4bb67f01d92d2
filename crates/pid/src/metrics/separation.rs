//! Signal against one background, as a cut on a score moves.

use caloscope_core::{Fraction, Histogram};

/// The events of two classes, each as its score and its weight.
pub struct Separation {
    /// From the lowest score up.
    signal: Vec<(f64, f64)>,
    background: Vec<(f64, f64)>,
}

pub struct CutResult {
    /// Events with at least this score pass.
    pub cut: f64,
    /// The background that passes, whose inverse is the rejection.
    pub passing_background: Fraction,
}

impl Separation {
    pub(crate) fn new(mut signal: Vec<(f64, f64)>, background: Vec<(f64, f64)>) -> Self {
        signal.sort_by(|a, b| a.0.total_cmp(&b.0));
        Self { signal, background }
    }

    /// The share of both classes that a cut at one half sorts rightly.
    pub fn accuracy(&self) -> Fraction {
        let mut right = Fraction::default();
        self.signal.iter().for_each(|&(score, weight)| right.add(score > 0.5, weight));
        self.background.iter().for_each(|&(score, weight)| right.add(score <= 0.5, weight));
        right
    }

    /// The tightest cut that keeps at least this share of the signal. Without signal events, no background is counted.
    pub fn cut_at(&self, efficiency: f64) -> CutResult {
        // Often a whole number of events makes up exactly what may be lost. Rounding must not decide that case.
        let mut to_lose = (1.0 - efficiency + 1e-12) * self.signal.iter().map(|&(_, weight)| weight).sum::<f64>();
        let first_kept = self.signal.iter().find(|&&(_, weight)| {
            to_lose -= weight;
            to_lose < 0.0
        });
        let cut = first_kept.map_or(0.0, |&(score, _)| score);
        CutResult {
            cut,
            passing_background: first_kept.map_or_else(Fraction::default, |_| self.passing_background(cut)),
        }
    }

    /// The share of the signal with at least this score.
    pub fn efficiency(&self, cut: f64) -> Fraction {
        passing(&self.signal, cut)
    }

    /// The share of the background with at least this score.
    pub fn passing_background(&self, cut: f64) -> Fraction {
        passing(&self.background, cut)
    }

    /// For each bin of the score that has events: their mean score, and the share of them that is signal.
    pub fn calibration(&self, bins: usize) -> Vec<(f64, Fraction)> {
        let mut sums = vec![(0.0, 0.0, Fraction::default()); bins];
        for (events, is_signal) in [(&self.signal, true), (&self.background, false)] {
            for &(score, weight) in events {
                let (scores, weights, share) = &mut sums[((score * bins as f64) as usize).min(bins - 1)];
                *scores += weight * score;
                *weights += weight;
                share.add(is_signal, weight);
            }
        }
        sums.into_iter().filter(|sums| sums.1 > 0.0).map(|(scores, weights, share)| (scores / weights, share)).collect()
    }

    /// The scores of the signal, and those of the background.
    pub fn histograms(&self, bins: usize) -> [Histogram; 2] {
        [&self.signal, &self.background].map(|events| {
            let mut histogram = Histogram::new(bins, 0.0, 1.0);
            events.iter().for_each(|&(score, weight)| histogram.fill(score, weight));
            histogram
        })
    }
}

fn passing(events: &[(f64, f64)], cut: f64) -> Fraction {
    let mut share = Fraction::default();
    events.iter().for_each(|&(score, weight)| share.add(score >= cut, weight));
    share
}

#[cfg(test)]
mod tests {
    use caloscope_core::Seed;
    use rand::Rng;

    use super::*;

    #[test]
    fn the_cut_is_the_tightest_that_keeps_the_efficiency() {
        let mut random = Seed::from(1).stream("scores", 0);
        // Coarse scores, so that many tie.
        let mut event = || (f64::from(random.random_range(0..500)) / 500.0, random.random_range(0.0..2.0));
        let signal: Vec<(f64, f64)> = (0..2000).map(|_| event()).collect();
        let kept = |cut: f64| signal.iter().filter(|event| event.0 >= cut).map(|event| event.1).sum::<f64>();
        let separation = Separation::new(signal.clone(), signal.clone());
        for efficiency in [0.5, 0.9, 0.97, 0.995] {
            let CutResult { cut, passing_background } = separation.cut_at(efficiency);
            assert!(kept(cut) / kept(0.0) >= efficiency && kept(cut + 1e-6) / kept(0.0) < efficiency);
            assert!((passing_background.value() - kept(cut) / kept(0.0)).abs() < 1e-12);
        }
    }

    #[test]
    fn scores_that_are_probabilities_lie_on_the_diagonal() {
        let mut random = Seed::from(1).stream("scores", 0);
        let events: Vec<(f64, f64)> = (0..50_000).map(|_| (random.random(), random.random())).collect();
        let (signal, background) = events.into_iter().partition(|&(score, _)| random.random_bool(score));
        let bins = Separation::new(signal, background).calibration(10);
        assert!(bins.len() == 10 && bins.iter().all(|(score, share)| (score - share.value()).abs() < 0.03));
    }

    #[test]
    fn one_percent_of_a_hundred_events_is_one_event() {
        let events: Vec<_> = (0..100).map(|step| (f64::from(step) / 100.0, 0.01)).collect();
        assert_eq!(Separation::new(events.clone(), events).cut_at(0.99).passing_background.passed, 99);
    }
}
