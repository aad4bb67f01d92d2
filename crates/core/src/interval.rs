//! Measurements that know their uncertainty. Intervals are central and cover 68.3%, like one standard deviation.

use statrs::function::beta::inv_beta_reg;

/// The probability outside the interval on each side.
const TAIL: f64 = 0.158_655_253_931_457;

/// A share of weighted events, such as an efficiency.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Fraction {
    /// How many events passed, without their weights.
    pub passed: u64,
    pub total: u64,
    passed_weight: f64,
    total_weight: f64,
    total_squared_weight: f64,
}

impl Fraction {
    pub fn add(&mut self, passes: bool, weight: f64) {
        self.total += 1;
        self.total_weight += weight;
        self.total_squared_weight += weight * weight;
        if passes {
            self.passed += 1;
            self.passed_weight += weight;
        }
    }

    /// NaN without events.
    pub fn value(&self) -> f64 {
        self.passed_weight / self.total_weight
    }

    /// The Clopper-Pearson interval, on the effective number of events (Σw)² / Σw².
    pub fn interval(&self) -> (f64, f64) {
        let effective = self.total_weight.powi(2) / self.total_squared_weight;
        (lower_limit(self.value(), effective), 1.0 - lower_limit(1.0 - self.value(), effective))
    }

    /// The rejection of a background of which this share survives.
    pub fn rejection(&self) -> Rejection {
        let (low, high) = self.interval();
        if low > 0.0 {
            Rejection::Measured { value: 1.0 / self.value(), low: 1.0 / high, high: 1.0 / low }
        } else {
            Rejection::AtLeast(1.0 / high)
        }
    }
}

/// The lower end of the interval of a share of so many events.
fn lower_limit(share: f64, events: f64) -> f64 {
    if share <= 0.0 || share.is_nan() {
        return 0.0;
    }
    // An event of little weight is still a whole event. As a fraction of one, it would put the limit near 1e-20.
    let events = events.max(share.recip());
    let passed = share * events;
    inv_beta_reg(passed, (events - passed).max(0.0) + 1.0, TAIL)
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rejection {
    Measured {
        value: f64,
        low: f64,
        high: f64,
    },
    /// No background event is left.
    AtLeast(f64),
}

/// The mean and standard deviation of a sample, with their errors.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Moments {
    pub count: u64,
    /// The sums of the first four powers.
    sums: [f64; 4],
}

impl Moments {
    pub fn add(&mut self, value: f64) {
        self.count += 1;
        for (sum, power) in self.sums.iter_mut().zip(1..) {
            *sum += value.powi(power);
        }
    }

    pub fn mean(&self) -> f64 {
        self.sums[0] / self.count as f64
    }

    pub fn sigma(&self) -> f64 {
        (self.sums[1] / self.count as f64 - self.mean().powi(2)).abs().sqrt()
    }

    pub fn mean_error(&self) -> f64 {
        self.sigma() / (self.count as f64).sqrt()
    }

    /// From the fourth moment, since residuals have tails that a Gaussian lacks.
    pub fn sigma_error(&self) -> f64 {
        let [m1, m2, m3, m4] = self.sums.map(|sum| sum / self.count as f64);
        let fourth = m4 - 4.0 * m1 * m3 + 6.0 * m1 * m1 * m2 - 3.0 * m1.powi(4);
        let variance = self.sigma().powi(2);
        ((fourth - variance * variance) / (4.0 * variance * self.count as f64)).max(0.0).sqrt()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fraction(passed: u32, total: u32, weight: f64) -> Fraction {
        let mut fraction = Fraction::default();
        (0..total).for_each(|event| fraction.add(event < passed, weight));
        fraction
    }

    #[test]
    fn interval_leaves_the_binomial_tails_outside() {
        for (passed, total) in [(3, 10), (10, 336_000), (2_000, 5_000), (671_000, 672_000)] {
            let (low, high) = fraction(passed, total, 0.25).interval();
            let at_most = |k: u32, p| {
                use statrs::distribution::{Binomial, DiscreteCDF};
                Binomial::new(p, total.into()).unwrap().cdf(k.into())
            };
            assert!((at_most(passed, high) - TAIL).abs() < 1e-4, "{passed} of {total}");
            assert!((1.0 - at_most(passed - 1, low) - TAIL).abs() < 1e-4, "{passed} of {total}");
        }
    }

    #[test]
    fn no_survivor_gives_a_lower_limit() {
        let Rejection::AtLeast(limit) = fraction(0, 1000, 1.0).rejection() else { panic!("not a limit") };
        assert!((limit - 1.0 / (1.0 - TAIL.powf(1e-3))).abs() < 1e-3);
    }

    #[test]
    fn one_survivor_of_little_weight_has_the_interval_of_one_event() {
        let mut survivors = fraction(0, 20, 1.0);
        survivors.add(true, 0.04);
        let Rejection::Measured { value, low, high } = survivors.rejection() else { panic!("not measured") };
        assert!((value - 501.0).abs() < 1e-9 && low < 12.0 && (5.7..5.9).contains(&(high / value)), "{low} {high}");
    }

    #[test]
    fn moments_of_a_known_sample() {
        let mut moments = Moments::default();
        [1.0, 2.0, 3.0, 6.0].into_iter().for_each(|value| moments.add(value));
        assert_eq!(moments.mean(), 3.0);
        assert!((moments.sigma() - 3.5_f64.sqrt()).abs() < 1e-12);
        assert!((moments.sigma_error() - ((24.5 - 12.25) / 56.0_f64).sqrt()).abs() < 1e-12);
    }
}
