//! The quantiles of many residuals, in bounded memory.

use caloscope_report::Estimate;
use caloscope_task::evaluate::ONE_SIGMA;

/// Bins are even in asinh(value / `FINEST`): as fine as that near zero, and 4% wide far from it.
const FINEST: f64 = 1e-3;
const BIN_WIDTH: f64 = 0.04;
/// To each side of zero, which reaches beyond a thousand.
const BINS: usize = 375;
/// The error of a Gaussian's core is this many σ over the root of the count.
const CORE_ERROR: f64 = 0.96;

#[derive(Clone, Debug, Default)]
pub struct Distribution {
    /// Empty until it is filled.
    counts: Vec<u64>,
}

impl Distribution {
    pub fn add(&mut self, value: f64) {
        self.counts.resize(2 * BINS, 0);
        self.counts[(((value / FINEST).asinh() / BIN_WIDTH + BINS as f64) as usize).min(2 * BINS - 1)] += 1;
    }

    pub fn count(&self) -> u64 {
        self.counts.iter().sum()
    }

    /// The value below which this share lies. It is not a number without any.
    pub fn quantile(&self, share: f64) -> f64 {
        let mut left = share * self.count() as f64;
        for (bin, &count) in self.counts.iter().enumerate() {
            if left < count as f64 {
                return FINEST * ((bin as f64 + left / count as f64 - BINS as f64) * BIN_WIDTH).sinh();
            }
            left -= count as f64;
        }
        f64::NAN
    }

    /// Half the width of the central 68%. It is σ for a Gaussian, and a few far values cannot move it.
    pub fn core(&self) -> Estimate {
        let core = (self.quantile(0.5 + ONE_SIGMA / 2.0) - self.quantile(0.5 - ONE_SIGMA / 2.0)) / 2.0;
        Estimate::with_error(core, CORE_ERROR * core / (self.count() as f64).sqrt())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_core_of_an_even_spread_is_right_at_any_scale_and_ignores_far_values() {
        for scale in [0.005, 1.0, 30.0] {
            let mut distribution = Distribution::default();
            (-5000..5000).for_each(|step| distribution.add(scale * f64::from(step) / 5000.0));
            [-1e9, 1e9].into_iter().for_each(|far| distribution.add(far));
            assert!((distribution.core().value.unwrap() / scale - ONE_SIGMA).abs() < 0.002);
        }
    }
}
