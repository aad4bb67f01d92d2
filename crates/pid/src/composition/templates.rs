//! What scores each class gets at each beam energy, as counted on a classifier's validation events.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::score_bin::ScoreBin;
use crate::validation::{ScoredEvent, sums_follow_beam};

/// The fit's time grows with the fourth power of the classes.
const MAX_CLASSES: usize = 8;
const LEAST_EVENTS: usize = 20;
/// The width of a step in the logarithm of the beam energy.
const STEP: f64 = 0.2;
/// Each bin starts with so many events of its likeliest class, so that no class is impossible anywhere.
const PRIOR_EVENTS: f64 = 0.05;

/// A slice whose events count for less is too far from the beam to matter.
const NO_WEIGHT: f64 = 1e-10;

/// One for each class.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Templates(pub(super) Vec<Template>);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Template {
    /// Whether its energy sums tell the beam's energy.
    pub tells_energy: bool,
    pub slices: Vec<Slice>,
}

/// The events of one class at about one beam energy.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Slice {
    /// `None` for events without a beam energy, which count at any.
    pub step: Option<i32>,
    /// The median and the width of the logarithm of the energy sum.
    pub log_sum: [f32; 2],
    /// The sums of the events' weights.
    counts: Vec<(ScoreBin, f32)>,
}

/// A class's share of events in one bin.
#[derive(Clone, Copy, Default)]
pub(super) struct Expected {
    pub share: f64,
    /// From the limited number of validation events.
    pub variance: f64,
}

/// In MeV.
pub(super) fn energy_of(step: i32) -> f64 {
    (STEP * f64::from(step)).exp()
}

impl Templates {
    /// `None` unless every class has some events.
    pub fn of(classes: usize, events: &[ScoredEvent]) -> Option<Self> {
        let template = |class| {
            let own: Vec<_> = events.iter().filter(|event| event.class == class).collect();
            (own.len() >= LEAST_EVENTS).then(|| Template::of(&own))
        };
        if classes > MAX_CLASSES { None } else { (0..classes).map(template).collect::<Option<_>>().map(Self) }
    }

    pub fn classes(&self) -> usize {
        self.0.len()
    }

    /// For each bin that has any events, here or among those `observed`, what to expect of each class.
    pub(super) fn at(
        &self,
        spectrum: &BTreeMap<i32, f64>,
        observed: impl Iterator<Item = ScoreBin>,
    ) -> BTreeMap<ScoreBin, Vec<Expected>> {
        let known = self.0.iter().flat_map(|template| &template.slices).flat_map(|slice| &slice.counts);
        let bins = known.map(|&(bin, _)| bin).chain(observed);
        let mut expected: BTreeMap<_, _> = bins.map(|bin| (bin, vec![Expected::default(); self.classes()])).collect();
        for (class, template) in self.0.iter().enumerate() {
            let weights = template.weights(spectrum);
            let mut total = Expected::default();
            for (slice, weight) in template.slices.iter().zip(weights).filter(|&(_, weight)| weight > NO_WEIGHT) {
                for &(bin, count) in &slice.counts {
                    for sum in expected.get_mut(&bin).map(|row| &mut row[class]).into_iter().chain([&mut total]) {
                        sum.share += weight * f64::from(count);
                        sum.variance += weight * weight * f64::from(count);
                    }
                }
            }
            // The total share is one, so its variance is the share of one event.
            for (bin, row) in &mut expected {
                let prior = PRIOR_EVENTS * bin.odds(class);
                row[class].share += prior * total.variance;
                row[class].variance += prior * total.variance.powi(2);
            }
        }
        expected
    }
}

impl Template {
    fn of(events: &[&ScoredEvent]) -> Self {
        let mut by_step = BTreeMap::<Option<i32>, Vec<&ScoredEvent>>::new();
        for &event in events {
            let step = event.beam_energy.map(|energy| (f64::from(energy).ln() / STEP).round() as i32);
            by_step.entry(step).or_default().push(event);
        }
        let slices = by_step.into_iter().map(|(step, events)| Slice::of(step, &events)).collect();
        Self { tells_energy: sums_follow_beam(events.iter().copied()), slices }
    }

    /// What one event of each slice counts in a beam with this spectrum. All events add up to one.
    fn weights(&self, spectrum: &BTreeMap<i32, f64>) -> Vec<f64> {
        let normalised = |weights: Vec<f64>| {
            let total: f64 = self.slices.iter().zip(&weights).map(|(slice, weight)| weight * slice.events()).sum();
            weights.into_iter().map(move |weight| weight / total)
        };
        let mut weights = vec![if spectrum.is_empty() { 1.0 } else { 0.0 }; self.slices.len()];
        for (&beam, share) in spectrum {
            // Scores change quickly around 1 GeV and slowly above, where neighbouring energies can add their events.
            let width = 0.1 + 0.1 * (energy_of(beam) / 1e3).ln_1p();
            let distance = |slice: &Slice| slice.step.map_or(0.0, |step| STEP * f64::from(step - beam) / width).powi(2);
            let nearest = self.slices.iter().map(distance).fold(f64::MAX, f64::min);
            let nearness = self.slices.iter().map(|slice| (0.5 * (nearest - distance(slice))).exp()).collect();
            weights.iter_mut().zip(normalised(nearness)).for_each(|(sum, weight)| *sum += share * weight);
        }
        normalised(weights).collect()
    }
}

impl Slice {
    fn of(step: Option<i32>, events: &[&ScoredEvent]) -> Self {
        let mut counts = BTreeMap::<ScoreBin, f32>::new();
        for (bin, weight) in events.iter().filter_map(|event| Some((ScoreBin::of(&event.probabilities)?, event.weight)))
        {
            *counts.entry(bin).or_default() += weight as f32;
        }
        let mut log_sums: Vec<f32> = events.iter().map(|event| event.energy_sum.ln()).collect();
        log_sums.sort_by(f32::total_cmp);
        let [low, median, high] = [1, 2, 3].map(|quarters| log_sums[quarters * log_sums.len() / 4]);
        let width = ((high - low) / 1.35).max(STEP as f32 / 2.0);
        Self { step, log_sum: [median, width], counts: counts.into_iter().collect() }
    }

    fn events(&self) -> f64 {
        self.counts.iter().map(|&(_, count)| f64::from(count)).sum()
    }
}
