//! A classifier's working points: for each class, the cuts that keep given shares of it.
//!
//! A cut sets its class against one background. It first vetoes the events that the model calls any third class, and then
//! cuts on the score p(class) / (p(class) + p(background)). Without the veto, keeping the pions that look like muons would
//! open the cut to everything.
//!
//! Classes are harder to tell apart at low energies. Where the validation events have a wide spectrum, the cut therefore
//! follows the event's energy sum, so that its efficiency holds at each beam energy and not only on average.

use serde::{Deserialize, Serialize};

use crate::{
    classifier::argmax,
    metrics::Separation,
    validation::{ScoredEvent, sums_follow_beam},
};

/// In percent.
const EFFICIENCIES: [f64; 12] = [50.0, 60.0, 70.0, 80.0, 90.0, 95.0, 96.0, 97.0, 98.0, 99.0, 99.5, 99.9];
/// A band of energy sums spans at least this factor. Within one beam energy, the high sums are the pions that look like
/// electrons, and narrower bands would open the cut for those.
const BAND_FACTOR: f32 = 2.5;
/// A band has enough events to lose so many.
const LOST_IN_BAND: f64 = 20.0;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cut {
    /// The index of the signal among the classifier's classes.
    pub class: usize,
    /// Files of format 1 have none. Their cuts veto nothing, and are on the class's probability.
    #[serde(default)]
    pub background: Option<usize>,
    /// In percent, among the events of the class that pass the veto.
    pub efficiency: f64,
    /// The least score that passes, at any energy.
    #[serde(alias = "least")]
    pub threshold: f64,
    /// Rising energy sums in MeV, each with its threshold. It is empty where one threshold serves all.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub by_energy: Vec<(f32, f64)>,
    /// The number of validation events of the class that it was set on.
    pub events: usize,
    /// For each class that has validation events, the share of them that passes both the veto and the cut.
    #[serde(default)]
    pub passing: Vec<Option<f32>>,
}

/// An event of a cut's class that passes its veto, and its score.
type SignalEvent<'a> = (&'a ScoredEvent, f64);

impl Cut {
    /// An efficiency is left out where there are too few events to lose one.
    pub(crate) fn all(classes: &[String], events: &[ScoredEvent]) -> Vec<Self> {
        (0..classes.len()).flat_map(|class| Self::of_class(class, classes, events)).collect()
    }

    fn of_class(class: usize, classes: &[String], events: &[ScoredEvent]) -> Vec<Self> {
        let background = Some(background_of(class, classes, events));
        let own = events.iter().filter(|event| event.class == class);
        let mut signal: Vec<SignalEvent> =
            own.filter_map(|event| Some((event, score(&event.probabilities, class, background)?))).collect();
        signal.sort_by(|a, b| a.0.energy_sum.total_cmp(&b.0.energy_sum));
        let has_spectrum = sums_follow_beam(signal.iter().map(|&(event, _)| event));
        let cut_at = |efficiency: f64| {
            let by_energy = if has_spectrum { thresholds_by_energy(&signal, efficiency) } else { Vec::new() };
            let lowest = by_energy.iter().map(|&(_, threshold)| threshold).reduce(f64::min);
            let threshold = lowest.unwrap_or_else(|| threshold_of(&signal, efficiency));
            let cut =
                Self { class, background, efficiency, threshold, by_energy, events: signal.len(), passing: Vec::new() };
            Self { passing: cut.passing_shares(classes.len(), events), ..cut }
        };
        let can_lose_one = |efficiency: &f64| signal.len() as f64 * (100.0 - efficiency) > 99.9;
        EFFICIENCIES.into_iter().filter(can_lose_one).map(cut_at).collect()
    }

    fn passing_shares(&self, classes: usize, events: &[ScoredEvent]) -> Vec<Option<f32>> {
        let mut passed = vec![0.0; classes];
        let mut total = vec![0.0; classes];
        for event in events {
            total[event.class] += event.weight;
            passed[event.class] += if self.passes(&event.probabilities, event.energy_sum) { event.weight } else { 0.0 };
        }
        passed.into_iter().zip(total).map(|(passed, total)| (total > 0.0).then_some((passed / total) as f32)).collect()
    }

    /// An event without hits has no probabilities, and never passes.
    pub fn passes(&self, probabilities: &[f32], energy_sum: f32) -> bool {
        let threshold = interpolated(&self.by_energy, energy_sum).unwrap_or(self.threshold);
        score(probabilities, self.class, self.background).is_some_and(|score| score >= threshold)
    }

    /// What an event must have to pass, for a classifier with these classes.
    pub fn in_words(&self, classes: &[String]) -> String {
        let Self { threshold, .. } = self;
        let class = &classes[self.class];
        let Some(background) = self.background.map(|background| &classes[background]) else {
            return format!("p({class}) of at least {threshold:.6}");
        };
        let mut score = format!("p({class}) / (p({class}) + p({background})) of at least {threshold:.6}");
        if let Some(highest) = self.by_energy.iter().map(|&(_, threshold)| threshold).reduce(f64::max) {
            score += &format!(" to {highest:.6}, by their energy sum");
        }
        if classes.len() > 2 { format!("{class} or {background} as their class, and {score}") } else { score }
    }
}

fn threshold_of(signal: &[SignalEvent], efficiency: f64) -> f64 {
    let scores = signal.iter().map(|&(event, score)| (score, event.weight)).collect();
    Separation::new(scores, Vec::new()).cut_at(efficiency / 100.0).cut
}

/// `signal` is sorted by energy sum. The result is empty unless it fills two bands.
fn thresholds_by_energy(signal: &[SignalEvent], efficiency: f64) -> Vec<(f32, f64)> {
    let least_events = (LOST_IN_BAND * 100.0 / (100.0 - efficiency)) as usize;
    let is_band = |events: &[SignalEvent]| {
        events.len() >= least_events && events[events.len() - 1].0.energy_sum >= BAND_FACTOR * events[0].0.energy_sum
    };
    let mut thresholds = Vec::new();
    let mut rest = signal;
    while !rest.is_empty() {
        let end = (1..rest.len()).find(|&end| is_band(&rest[..end])).filter(|&end| is_band(&rest[end..]));
        let band;
        (band, rest) = rest.split_at(end.unwrap_or(rest.len()));
        thresholds.push((band[band.len() / 2].0.energy_sum, threshold_of(band, efficiency)));
    }
    if thresholds.len() < 2 {
        return Vec::new();
    }
    // Between the bands' middles the cut is a little off, so all move together until the whole sample has the efficiency.
    let threshold_at = |event: &ScoredEvent| interpolated(&thresholds, event.energy_sum).map_or(0.0, log_odds);
    let margins: Vec<_> = signal.iter().map(|&(event, score)| (event, log_odds(score) - threshold_at(event))).collect();
    let shift = threshold_of(&margins, efficiency) - 1e-6;
    thresholds.iter().map(|&(energy, threshold)| (energy, from_log_odds(log_odds(threshold) + shift))).collect()
}

/// A straight line in the logarithms of the odds and of the energy, which is flat beyond the ends.
fn interpolated(thresholds: &[(f32, f64)], energy_sum: f32) -> Option<f64> {
    let above = thresholds.partition_point(|&(energy, _)| energy < energy_sum);
    let (low, first) = *thresholds.get(above.saturating_sub(1))?;
    let Some(&(high, second)) = thresholds.get(above).filter(|_| above > 0) else { return Some(first) };
    let along = f64::from((energy_sum / low).ln() / (high / low).ln());
    Some(from_log_odds((1.0 - along) * log_odds(first) + along * log_odds(second)))
}

fn log_odds(score: f64) -> f64 {
    (score / (1.0 - score)).ln().clamp(-30.0, 30.0)
}

fn from_log_odds(log_odds: f64) -> f64 {
    1.0 / (1.0 + (-log_odds).exp())
}

/// Pions and electrons are each other's. Any other class has the one that its events look most like.
fn background_of(class: usize, classes: &[String], events: &[ScoredEvent]) -> usize {
    let usual = [("pion", "electron"), ("electron", "pion")].into_iter().find(|(signal, _)| classes[class] == *signal);
    if let Some(background) = usual.and_then(|(_, name)| classes.iter().position(|known| known == name)) {
        return background;
    }
    let mut summed_probabilities = vec![0.0; classes.len()];
    for event in events.iter().filter(|event| event.class == class) {
        summed_probabilities.iter_mut().zip(&event.probabilities).for_each(|(sum, p)| *sum += event.weight as f32 * p);
    }
    summed_probabilities[class] = f32::MIN;
    argmax(&summed_probabilities).unwrap_or(0)
}

/// `None` for an event that is vetoed or has no hits.
fn score(probabilities: &[f32], class: usize, background: Option<usize>) -> Option<f64> {
    let predicted = argmax(probabilities).filter(|&predicted| probabilities[predicted] > 0.0)?;
    // Single precision rounds many probabilities to 1. Their ratio in double precision still tells such events apart.
    let probability = |class: usize| f64::from(probabilities[class]);
    match background {
        Some(background) => [class, background]
            .contains(&predicted)
            .then(|| probability(class) / (probability(class) + probability(background))),
        None => Some(probability(class) / (0..probabilities.len()).map(probability).sum::<f64>()),
    }
}
