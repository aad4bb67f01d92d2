//! Energy closure: the energy of all clusters over that of all photons.

/// Sums over events of the energy in clusters, the true energy, and their products.
#[derive(Clone, Copy, Debug, Default)]
pub struct Closure {
    found: f64,
    truth: f64,
    found_squared: f64,
    found_times_truth: f64,
    truth_squared: f64,
}

impl Closure {
    pub(super) fn add(&mut self, found: f64, truth: f64) {
        self.found += found;
        self.truth += truth;
        self.found_squared += found * found;
        self.found_times_truth += found * truth;
        self.truth_squared += truth * truth;
    }

    pub fn value(&self) -> f64 {
        self.found / self.truth
    }

    /// The error of a ratio R of sums over independent events: √Σ(found − R·truth)² / Σtruth.
    pub fn error(&self) -> f64 {
        let ratio = self.value();
        let variance = self.found_squared - 2.0 * ratio * self.found_times_truth + ratio * ratio * self.truth_squared;
        variance.max(0.0).sqrt() / self.truth
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn closure_is_as_uncertain_as_events_scatter() {
        let mut closure = Closure::default();
        [90.0, 110.0, 90.0, 110.0].into_iter().for_each(|found| closure.add(found, 100.0));
        assert!((closure.error() - 0.1 / 4_f64.sqrt()).abs() < 1e-12);
    }
}
