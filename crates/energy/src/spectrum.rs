//! The true energies of a training. A model that learns inherits their distribution, unless it is made flat.

use std::collections::BTreeMap;

use crate::metrics::quantile;

/// The density at an event is taken from this share of its class's events on either side, or from at least ten.
const NEIGHBOURHOOD: f64 = 0.005;
const MIN_NEIGHBOURS: usize = 10;
/// The largest weight, over the mean one. Larger ones would let a few events in a thin tail decide the model.
const MAX_WEIGHT: f64 = 20.0;
/// In ln E. A gap that is narrower hides in any calorimeter's resolution.
const MIN_GAP: f64 = 0.03;
/// A gap is no accident if it is this many times the median of so many gaps on either side.
const GAP_OVER_SPACING: f64 = 20.0;
const GAPS_AROUND: usize = 5;
/// Energies whose gaps take up more of their range than this are a few fixed ones.
const MAX_SHARE_OF_GAPS: f64 = 0.25;
/// In ln E. A narrower range is one energy with the beam's spread.
const MIN_RANGE: f64 = 0.3;
/// A class with a smaller share of the events teaches a model little.
const MIN_CLASS_SHARE: f64 = 0.05;

/// The ln E of each class's events in rising order, each with the event's number.
pub struct TrainingSpectrum(BTreeMap<usize, Vec<(f64, usize)>>);

impl TrainingSpectrum {
    /// From each event's class and energy.
    pub fn of(events: impl Iterator<Item = (usize, f32)>) -> Self {
        let mut classes: BTreeMap<usize, Vec<(f64, usize)>> = BTreeMap::new();
        for (number, (class, energy)) in events.enumerate() {
            classes.entry(class).or_default().push((f64::from(energy).ln(), number));
        }
        classes.values_mut().for_each(|events| events.sort_by(|a, b| a.0.total_cmp(&b.0)));
        Self(classes)
    }

    fn event_count(&self) -> usize {
        self.0.values().map(Vec::len).sum()
    }

    /// Whether a class has only a few fixed energies. A network or trees would take them for the only answers.
    pub fn has_fixed_energies(&self) -> bool {
        let matters = |events: &&Vec<_>| events.len() as f64 >= MIN_CLASS_SHARE * self.event_count() as f64;
        self.0.values().filter(matters).any(|events| is_a_few_lines(events))
    }

    /// A weight for each event that makes its class's spectrum flat in ln E. Each class keeps its share of the sample.
    ///
    /// Events at a fixed energy on top of a spectrum count for no more than that spectrum has there.
    pub fn flattening_weights(&self) -> Vec<f32> {
        let mut weights = vec![1.0; self.event_count()];
        for events in self.0.values().filter(|events| !is_a_few_lines(events)) {
            let reach = MIN_NEIGHBOURS.max((NEIGHBOURHOOD * events.len() as f64) as usize);
            let spacing = |at: usize| {
                let first = at.saturating_sub(reach);
                let last = (at + reach).min(events.len() - 1);
                (events[last].0 - events[first].0) / (last - first) as f64
            };
            let limit = MAX_WEIGHT * (events[events.len() - 1].0 - events[0].0) / events.len() as f64;
            let spacings: Vec<f64> = (0..events.len()).map(|at| spacing(at).min(limit)).collect();
            let mean = spacings.iter().sum::<f64>() / spacings.len() as f64;
            events.iter().zip(spacings).for_each(|(&(_, number), spacing)| weights[number] = (spacing / mean) as f32);
        }
        weights
    }

    /// How many separate energies there are, counted up to `most`. A spectrum has as many as it is wide.
    pub fn distinct_energies(&self, most: usize) -> usize {
        let mut all: Vec<f64> = self.0.values().flatten().map(|&(energy, _)| energy).collect();
        all.sort_by(f64::total_cmp);
        all.dedup_by(|next, kept| *next - *kept < MIN_RANGE);
        all.len().min(most)
    }
}

fn is_a_few_lines(sorted: &[(f64, usize)]) -> bool {
    // The outermost events of a thin tail are far apart, and are no lines.
    let inner = &sorted[sorted.len() / 100..sorted.len() - sorted.len() / 100];
    let range = inner[inner.len() - 1].0 - inner[0].0;
    let gaps: Vec<f64> = inner.windows(2).map(|pair| pair[1].0 - pair[0].0).collect();
    let usual_near =
        |at: usize| quantile(gaps[at.saturating_sub(GAPS_AROUND)..gaps.len().min(at + GAPS_AROUND + 1)].to_vec(), 0.5);
    let is_between_lines = |&at: &usize| gaps[at] > MIN_GAP && gaps[at] > GAP_OVER_SPACING * usual_near(at);
    let in_gaps: f64 = (0..gaps.len()).filter(is_between_lines).map(|at| gaps[at]).sum();
    range < MIN_RANGE || in_gaps > MAX_SHARE_OF_GAPS * range
}

#[cfg(test)]
mod tests {
    use caloscope_core::Seed;
    use rand::Rng;

    use super::*;

    fn spectrum(count: usize, mut draw: impl FnMut(f32) -> f32) -> (TrainingSpectrum, Vec<f32>) {
        let mut random = Seed::from(1).stream("spectrum", count as u64);
        let energies: Vec<f32> = (0..count).map(|_| draw(random.random())).collect();
        (TrainingSpectrum::of(energies.iter().map(|&energy| (0, energy))), energies)
    }

    #[test]
    fn a_few_energies_are_recognised_even_with_the_spread_of_a_beam() {
        for count in [60, 3000] {
            assert!(spectrum(count, |u| [10.0, 30.0, 50.0][(3.0 * u) as usize]).0.has_fixed_energies());
            assert!(
                spectrum(count, |u| [10.0, 30.0, 50.0][(3.0 * u) as usize] * (1.0 + 0.01 * u)).0.has_fixed_energies()
            );
            assert!(spectrum(count, |_| 10.0).0.has_fixed_energies());
            assert!(!spectrum(count, |u| 100_f32.powf(u)).0.has_fixed_energies());
            assert!(!spectrum(count, |u| 1.0 + 99.0 * u).0.has_fixed_energies());
        }
    }

    #[test]
    fn weights_fill_each_factor_of_three_equally_whatever_the_slope_or_a_line() {
        let sloped = spectrum(20_000, |u| 1.0 + 26.0 * u);
        let with_line = spectrum(20_000, |u| if u < 0.5 { 27_f32.powf(2.0 * u) } else { 5.0 });
        for (spectrum, energies) in [sloped, with_line] {
            let mut sums = [0.0; 3];
            energies
                .iter()
                .zip(spectrum.flattening_weights())
                .for_each(|(energy, weight)| sums[energy.log(3.0) as usize] += weight);
            assert!(sums.iter().all(|sum| (sum / 20_000.0 - 1.0 / 3.0).abs() < 0.01), "{sums:?}");
        }
    }
}
