//! Bins in a classifier's answer: its two likeliest classes, and how far apart they are.
//!
//! The bins are narrow, so that within one the ratio of two classes is the same for any beam spot and angle. A pion passes
//! through more often where its path is short, but such a track also gets other scores.

use serde::{Deserialize, Serialize};

use crate::classifier::argmax;

/// The edges between bins, in the logarithm of the two probabilities' ratio.
const EDGES: [f32; 12] = [0.5, 1.0, 1.5, 2.0, 2.5, 3.0, 3.5, 4.0, 4.5, 5.0, 6.0, 8.0];
/// An answer is sure from this bin on, where the odds are 7 to 1.
const FIRST_SURE: u8 = 4;

/// The likeliest class, the second likeliest, and the bin of their ratio.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ScoreBin(u8, u8, u8);

impl ScoreBin {
    /// `None` for an event without hits.
    pub fn of(probabilities: &[f32]) -> Option<Self> {
        let first = argmax(probabilities)?;
        let others = (0..probabilities.len()).filter(|&class| class != first);
        let second = others.max_by(|&a, &b| probabilities[a].total_cmp(&probabilities[b]))?;
        let gap = (probabilities[first] / probabilities[second]).ln();
        Some(Self(first as u8, second as u8, EDGES.partition_point(|&edge| edge <= gap) as u8))
    }

    pub fn likeliest(self) -> usize {
        self.0.into()
    }

    pub fn is_sure(self) -> bool {
        self.2 >= FIRST_SURE
    }

    /// The class's probability over the likeliest one's, as the classifier roughly has it in this bin.
    pub fn odds(self, class: usize) -> f64 {
        let second = f64::from(EDGES.get(usize::from(self.2)).map_or(-10.0, |edge| 0.25 - edge)).exp();
        match class as u8 {
            class if class == self.0 => 1.0,
            class if class == self.1 => second,
            _ => 0.1 * second,
        }
    }
}
