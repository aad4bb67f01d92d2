//! From the slots' probabilities to the clusters' scores.
//!
//! A photon between two slots may leave half its probability in each, so that a cut on them would give no cluster, or two.
//! The probabilities around a candidate add up to the number of photons that are expected there. Its score is that
//! number, less one for each likelier candidate.

use caloscope_nn::onnx::{Type, Wire};

use crate::Cluster;

/// The least probability of a candidate.
pub const MIN_PROBABILITY: f32 = 0.05;
/// In crystals. The weight of a neighbour falls to zero here, as one less the fourth power of the distance.
const NEIGHBOURHOOD: f32 = 1.5;

/// For candidates whose `score` is still their slot's probability. Those with times count only within `window` ns of each other.
pub fn scores(candidates: &[Cluster], pitch: f32, window: f32) -> Vec<f32> {
    let reach = NEIGHBOURHOOD * pitch;
    let of = |cluster: &Cluster| Candidate {
        x: cluster.x,
        y: cluster.y,
        time: cluster.time.unwrap_or(0.0),
        probability: cluster.score.unwrap_or(0.0),
    };
    let mut by_y: Vec<Candidate> = candidates.iter().map(of).collect();
    by_y.sort_by(|a, b| a.y.total_cmp(&b.y));
    let score = |own: Candidate| {
        let [first, end] = [own.y - reach, own.y + reach].map(|y| by_y.partition_point(|other| other.y < y));
        // It has no branch, since which candidates are near cannot be guessed.
        let expected_photons = by_y[first..end].iter().map(|other| {
            let squared_distance = ((other.x - own.x).powi(2) + (other.y - own.y).powi(2)) / (reach * reach);
            (1.0 - squared_distance * squared_distance).max(0.0)
                * f32::from((own.time - other.time).abs() <= window)
                * (other.probability - f32::from(other.probability > own.probability))
        });
        expected_photons.sum::<f32>().min(1.0)
    };
    candidates.iter().map(of).map(score).collect()
}

struct Candidate {
    x: f32,
    y: f32,
    /// Zero in an event without times.
    time: f32,
    probability: f32,
}

/// [`scores`] in ONNX's operators. Positions are in crystals, and padding has no probability. `is_in_time` has the axes
/// `[event, candidate, other]`.
pub fn onnx_scores<'a>(probabilities: Wire<'a>, positions: [Wire<'a>; 2], is_in_time: Option<Wire<'a>>) -> Wire<'a> {
    let [dx, dy] = positions.map(|place| (place.widen(1) - place.widen(2)) / NEIGHBOURHOOD);
    let squared_distance = dx * dx + dy * dy;
    let others = probabilities.widen(1);
    let weights = ((squared_distance * squared_distance).apply("Neg") + 1.0).at_least(0.0);
    let weights = is_in_time.map_or(weights, |is_in_time| is_in_time.choose(weights, 0.0));
    let photons = (weights * (others - others.above(probabilities.widen(2)).cast(Type::Float))).sum(2);
    probabilities.above(0.0).choose(photons.at_most(1.0), 0.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scored(candidates: &[(f32, f32)]) -> Vec<f32> {
        let candidate =
            |&(y, probability): &(f32, f32)| Cluster { score: Some(probability), ..Cluster::new(0.0, y, 100.0) };
        scores(&candidates.iter().map(candidate).collect::<Vec<_>>(), 20.0, 0.0)
            .iter()
            .map(|s| (s * 100.0).round())
            .collect()
    }

    #[test]
    fn a_photon_that_two_slots_share_is_one_cluster() {
        assert_eq!(scored(&[(0.0, 0.48), (2.0, 0.5)]), [-2.0, 98.0]);
    }

    #[test]
    fn two_likely_photons_stay_two_and_distant_ones_keep_their_probabilities() {
        assert_eq!(scored(&[(0.0, 0.95), (8.0, 0.9), (-40.0, 0.3)]), [100.0, 85.0, 30.0]);
    }
}
