//! Two widths of a distribution that its tails do not decide.

use statrs::distribution::{Continuous, ContinuousCDF, Normal};

/// The Gaussian is fitted within so many σ of its mean.
const CORE_REACH: f64 = 2.0;
/// The range is chosen anew so many times, from the fit before.
const RANGE_ROUNDS: usize = 4;
const FIT_ROUNDS: usize = 60;

/// The narrowest window that holds 90% of the values.
#[derive(Clone, Copy, Debug)]
pub struct Window90 {
    pub mean: f64,
    pub rms: f64,
}

impl Window90 {
    /// There must be some values.
    pub fn of(sorted: &[f64]) -> Self {
        let windows = sorted.windows((0.9 * sorted.len() as f64).ceil() as usize);
        let span = |window: &[f64]| window[window.len() - 1] - window[0];
        let (mean, rms) = moments(windows.min_by(|a, b| span(a).total_cmp(&span(b))).unwrap_or(sorted));
        Self { mean, rms }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct GaussianCore {
    pub mean: f64,
    pub sigma: f64,
}

impl GaussianCore {
    /// The unbinned fit of highest likelihood; `None` where the values have no peak.
    pub fn of(sorted: &[f64]) -> Option<Self> {
        let window = Window90::of(sorted);
        // That is the RMS of a Gaussian's middle 90%, in σ.
        let mut core = Self { mean: window.mean, sigma: window.rms / 0.789 };
        for _ in 0..RANGE_ROUNDS {
            let range = [-CORE_REACH, CORE_REACH].map(|side| core.mean + side * core.sigma);
            let [start, end] = range.map(|limit| sorted.partition_point(|&value| value < limit));
            core = core.fitted_within(range, moments(&sorted[start..end]))?;
        }
        Some(core)
    }

    /// The likelihood is highest for the Gaussian whose part within the range has the values' mean and RMS.
    fn fitted_within(mut self, range: [f64; 2], (mean, rms): (f64, f64)) -> Option<Self> {
        let normal = Normal::standard();
        for _ in 0..FIT_ROUNDS {
            let [a, b] = range.map(|limit| (limit - self.mean) / self.sigma);
            if !(a.is_finite() && b.is_finite()) {
                return None;
            }
            let inside = normal.cdf(b) - normal.cdf(a);
            let shift = (normal.pdf(a) - normal.pdf(b)) / inside;
            let variance = 1.0 + (a * normal.pdf(a) - b * normal.pdf(b)) / inside - shift * shift;
            self.sigma = rms / variance.sqrt();
            self.mean = mean - shift * self.sigma;
        }
        (self.sigma > 0.0 && self.sigma < range[1] - range[0] && (range[0]..range[1]).contains(&self.mean))
            .then_some(self)
    }
}

/// The mean, and the RMS about it.
fn moments(values: &[f64]) -> (f64, f64) {
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    (mean, (values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / values.len() as f64).sqrt())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_tail_of_leakage_leaves_the_core_alone() {
        let peak = Normal::new(1.0, 0.05).unwrap();
        let peak = (0..9000).map(|at| peak.inverse_cdf((f64::from(at) + 0.5) / 9000.0));
        let mut values: Vec<f64> = peak.chain((0..1500).map(|at| f64::from(at) / 2000.0)).collect();
        values.sort_by(f64::total_cmp);
        let core = GaussianCore::of(&values).unwrap();
        assert!((core.mean - 1.0).abs() < 1e-3 && (core.sigma - 0.05).abs() < 5e-4, "{core:?}");
        assert!(Window90::of(&values).rms > 0.07);
        assert!(GaussianCore::of(&[1.0; 20]).is_none());
    }
}
