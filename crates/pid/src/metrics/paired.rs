//! Whether one classifier is right more often than another on the same events: McNemar's test, with weights.

use super::{ScoreTable, WeightedSample};

/// Only the events on which the two disagree count, so the error is far below that of either accuracy.
#[derive(Clone, Copy, Debug)]
pub struct AccuracyLead {
    /// The first one's accuracy less the second's.
    pub accuracy: f64,
    /// Its standard deviation if each disagreement were as likely to go either way.
    pub error: f64,
    /// The events that only the first gets right, and only the second.
    pub only_right: [u64; 2],
}

impl ScoreTable {
    pub fn lead_over(&self, other: &Self, sample: &WeightedSample) -> AccuracyLead {
        let mut total = 0.0;
        let mut lead = 0.0;
        let mut variance = 0.0;
        let mut only_right = [0; 2];
        for (((_, weight), own), theirs) in sample.events().zip(self.is_correct(sample)).zip(other.is_correct(sample)) {
            total += weight;
            if own != theirs {
                lead += if own { weight } else { -weight };
                variance += weight * weight;
                only_right[usize::from(theirs)] += 1;
            }
        }
        AccuracyLead { accuracy: lead / total, error: variance.sqrt() / total, only_right }
    }
}
