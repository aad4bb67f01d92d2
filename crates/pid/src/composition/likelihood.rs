//! The shares of the classes that make a run's scores the likeliest, and how far each can move.

const MAX_ROUNDS: usize = 500;
/// A fit ends when no class moves by this many events in a round.
const SETTLED: f64 = 1e-2;
/// A 68% interval ends where the logarithm of the likelihood has fallen by this.
const DROP: f64 = 0.5;
/// An end is sought to this share of its distance from the best.
const PRECISION: f64 = 0.002;

/// For each bin with events: their number, and each class's probability to fall there.
pub struct Likelihood(pub Vec<(f64, Vec<f64>)>);

impl Likelihood {
    pub fn best(&self, classes: usize) -> Vec<f64> {
        self.climb(vec![1.0 / classes as f64; classes], None)
    }

    /// The lowest and the highest share of a class, by the profile likelihood.
    pub fn interval(&self, best: &[f64], class: usize) -> [f64; 2] {
        let least = self.log_of(best) - DROP;
        let is_inside = |share: f64| {
            // A share that is exactly zero could never grow.
            let start = best.iter().map(|best| best.max(1e-4)).collect();
            self.log_of(&self.climb(start, Some((class, share)))) >= least
        };
        [0.0, 1.0].map(|mut outside| {
            if is_inside(outside) {
                return outside;
            }
            let mut inside = best[class];
            while (outside - inside).abs() > (PRECISION * (inside - best[class]).abs()).max(1e-7) {
                let middle = (inside + outside) / 2.0;
                *if is_inside(middle) { &mut inside } else { &mut outside } = middle;
            }
            inside
        })
    }

    fn log_of(&self, shares: &[f64]) -> f64 {
        self.0.iter().map(|(count, probabilities)| count * mixed(shares, probabilities).ln()).sum()
    }

    /// Expectation maximisation, perhaps with one class held at a share.
    fn climb(&self, mut shares: Vec<f64>, held: Option<(usize, f64)>) -> Vec<f64> {
        let events: f64 = self.0.iter().map(|(count, _)| count).sum();
        normalise(&mut shares, held);
        for _ in 0..MAX_ROUNDS {
            let mut next = vec![0.0; shares.len()];
            for (count, probabilities) in &self.0 {
                let scale = count / mixed(&shares, probabilities);
                for class in 0..shares.len() {
                    next[class] += scale * shares[class] * probabilities[class];
                }
            }
            normalise(&mut next, held);
            let has_settled = next.iter().zip(&shares).all(|(next, share)| (next - share).abs() * events < SETTLED);
            shares = next;
            if has_settled {
                break;
            }
        }
        shares
    }
}

pub fn mixed(shares: &[f64], probabilities: &[f64]) -> f64 {
    shares.iter().zip(probabilities).map(|(share, probability)| share * probability).sum()
}

fn normalise(shares: &mut [f64], held: Option<(usize, f64)>) {
    if let Some((class, _)) = held {
        shares[class] = 0.0;
    }
    let scale = (1.0 - held.map_or(0.0, |(_, share)| share)) / shares.iter().sum::<f64>().max(f64::MIN_POSITIVE);
    shares.iter_mut().for_each(|share| *share *= scale);
    if let Some((class, share)) = held {
        shares[class] = share;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn confusion_is_undone_and_widens_the_binomial_interval() {
        // Of 10,000 events, 30% are of the first class, and a tenth of each class is taken for the other.
        let likelihood = Likelihood(vec![(3400.0, vec![0.9, 0.1]), (6600.0, vec![0.1, 0.9])]);
        let best = likelihood.best(2);
        assert!((best[0] - 0.3).abs() < 1e-5);
        let [low, high] = likelihood.interval(&best, 0);
        let error = (0.34_f64 * 0.66 / 1e4).sqrt() / 0.8;
        assert!(((high - low) / 2.0 / error - 1.0).abs() < 0.01, "{low} {high}");
    }

    #[test]
    fn a_class_without_events_has_an_interval_from_zero() {
        let likelihood = Likelihood(vec![(980.0, vec![0.98, 0.01]), (20.0, vec![0.02, 0.99])]);
        let [low, high] = likelihood.interval(&likelihood.best(2), 1);
        assert!(low == 0.0 && (0.004..0.006).contains(&high), "{low} {high}");
    }
}
