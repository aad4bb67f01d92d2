//! The mass of two photons that come from a target on the axis.

use caloscope_core::Histogram;

use crate::Cluster;

/// Masses are counted in bins of their logarithm, from 1 MeV to 1 TeV.
const BIN_WIDTH: f64 = 5e-4;
const BINS: usize = 27_631;
/// Half of a Gaussian lies within so many σ of its mean.
const HALF_WITHIN: f64 = 0.6745;
/// The peak is the mean within so many σ of itself. Its error is then so many σ over the root of the count there.
const PEAK_SIGMAS: f64 = 1.5;
const PEAK_ERROR: f64 = 1.35;
const PEAK_ROUNDS: usize = 30;
/// Fewer pairs make no peak.
const MIN_PAIRS: f64 = 20.0;

/// Of the events that have exactly two clusters.
#[derive(Clone, Debug)]
pub struct PairMasses {
    /// From the face, in mm.
    target_distance: f64,
    logarithms: Histogram,
}

/// In MeV.
#[derive(Clone, Copy, Debug)]
pub struct MassPeak {
    pub mass: f64,
    pub error: f64,
    /// The σ of a Gaussian whose narrowest half is as wide.
    pub width: f64,
}

impl PairMasses {
    pub fn new(target_distance: f64) -> Self {
        Self { target_distance, logarithms: Histogram::new(BINS, 0.0, BINS as f64 * BIN_WIDTH) }
    }

    pub fn add(&mut self, clusters: &[Cluster]) {
        let [first, second] = clusters else { return };
        let [a, b] = [first, second].map(|cluster| {
            let ray = [cluster.x.into(), cluster.y.into(), self.target_distance];
            ray.map(|part| part / ray.iter().map(|part| part * part).sum::<f64>().sqrt())
        });
        // The square of the chord between the two directions is 2 (1 − cos θ).
        let squared_chord: f64 = a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum();
        self.logarithms.fill(0.5 * (f64::from(first.energy) * f64::from(second.energy) * squared_chord).ln(), 1.0);
    }

    pub fn count(&self) -> f64 {
        self.logarithms.counts.iter().sum::<f64>() + self.logarithms.outside
    }

    /// Each mass that occurs, rising, with its count.
    fn masses(&self) -> impl Iterator<Item = (f64, f64)> {
        let filled = self.logarithms.counts.iter().enumerate().filter(|&(_, &count)| count > 0.0);
        filled.map(|(bin, &count)| (self.logarithms.centre(bin).exp(), count))
    }

    /// From 0 to `highest` MeV.
    pub fn histogram(&self, bins: usize, highest: f64) -> Histogram {
        let mut histogram = Histogram::new(bins, 0.0, highest);
        self.masses().for_each(|(mass, count)| histogram.fill(mass, count));
        histogram.outside += self.logarithms.outside;
        histogram.variances.clone_from(&histogram.counts);
        histogram
    }

    /// It starts from the narrowest interval that holds half of the pairs, and knows no particle's mass.
    pub fn peak(&self) -> Option<MassPeak> {
        let masses: Vec<(f64, f64)> = self.masses().collect();
        let so_far = masses.iter().scan(0.0, |sum, (_, count)| Some(std::mem::replace(sum, *sum + count) + count));
        let so_far: Vec<f64> = so_far.collect();
        let total = so_far.last().copied().filter(|&total| total >= MIN_PAIRS)?;
        let half_from = |first: usize| {
            let last = so_far.partition_point(|&sum| sum < so_far[first] - masses[first].1 + total / 2.0);
            Some([masses[first].0, masses.get(last)?.0])
        };
        let [low, high] =
            (0..masses.len()).filter_map(half_from).min_by(|a, b| (a[1] - a[0]).total_cmp(&(b[1] - b[0])))?;
        let width = (high - low).max(BIN_WIDTH * high) / (2.0 * HALF_WITHIN);
        let mut peak = MassPeak { mass: low.midpoint(high), error: 0.0, width };
        for _ in 0..PEAK_ROUNDS {
            let near = masses.iter().filter(|(mass, _)| (mass - peak.mass).abs() <= PEAK_SIGMAS * width);
            let (moment, count) =
                near.fold((0.0, 0.0), |(moment, sum), (mass, count)| (moment + mass * count, sum + count));
            peak = MassPeak { mass: moment / count, error: PEAK_ERROR * width / count.sqrt(), width };
        }
        Some(peak)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_peak_is_at_the_mass_of_the_pairs_whatever_lies_beside_it() {
        let mut masses = PairMasses::new(1000.0);
        // Two photons of E each, at a right angle, have the mass √2 E.
        let pair = |mass: f32| [-1000.0, 1000.0].map(|x| Cluster::new(x, 0.0, mass / 2_f32.sqrt()));
        (-50..=50).for_each(|step| masses.add(&pair(548.0 + step as f32 / 5.0)));
        (1..40).for_each(|step| masses.add(&pair(10.0 * step as f32)));
        masses.add(&pair(135.0)[..1]);
        assert!((masses.peak().unwrap().mass - 548.0).abs() < 0.3 && masses.count() == 140.0, "{:?}", masses.peak());
    }
}
