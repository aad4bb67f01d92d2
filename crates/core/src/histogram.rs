//! Weighted counts in bins of equal width.

#[derive(Clone, Debug, PartialEq)]
pub struct Histogram {
    pub low: f64,
    pub high: f64,
    /// The sum of weights in each bin.
    pub counts: Vec<f64>,
    /// The sum of squared weights in each bin.
    pub variances: Vec<f64>,
    /// The sum of weights below `low` or above `high`.
    pub outside: f64,
}

impl Histogram {
    pub fn new(bins: usize, low: f64, high: f64) -> Self {
        Self { low, high, counts: vec![0.0; bins], variances: vec![0.0; bins], outside: 0.0 }
    }

    /// The last bin includes `high`, so that a probability of exactly 1 is counted.
    pub fn fill(&mut self, value: f64, weight: f64) {
        if (self.low..=self.high).contains(&value) {
            let bin = (((value - self.low) / self.bin_width()) as usize).min(self.counts.len() - 1);
            self.counts[bin] += weight;
            self.variances[bin] += weight * weight;
        } else {
            self.outside += weight;
        }
    }

    pub fn bin_width(&self) -> f64 {
        (self.high - self.low) / self.counts.len() as f64
    }

    pub fn centre(&self, bin: usize) -> f64 {
        self.low + (bin as f64 + 0.5) * self.bin_width()
    }
}
