//! A classifier's working points: for each class, the cuts that keep given shares of it.
//!
//! A cut sets its class against one background. It first vetoes the events that the model calls any third class, and then
//! cuts on the score p(class) / (p(class) + p(background)). Without the veto, keeping the pions that look like muons would
//! open the cut to everything.

use serde::{Deserialize, Serialize};

use crate::{Classifier, LabelledShower, classifier::argmax, metrics::Separation};

/// In percent.
const EFFICIENCIES: [f64; 12] = [50.0, 60.0, 70.0, 80.0, 90.0, 95.0, 96.0, 97.0, 98.0, 99.0, 99.5, 99.9];
const BATCH: usize = 1024;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cut {
    /// The index of the signal among the classifier's classes.
    pub class: usize,
    /// Files of format 1 have none. Their cuts veto nothing, and are on the class's probability.
    #[serde(default)]
    pub background: Option<usize>,
    /// In percent, among the events of the class that pass the veto.
    pub efficiency: f64,
    /// The least score that passes.
    #[serde(alias = "least")]
    pub threshold: f64,
    /// The number of validation events of the class that it was set on.
    pub events: usize,
    /// For each class that has validation events, the share of them that passes both the veto and the cut.
    #[serde(default)]
    pub passing: Vec<Option<f32>>,
}

/// A validation event with the classifier's answer.
struct ScoredEvent {
    class: usize,
    weight: f64,
    probabilities: Vec<f32>,
}

impl Cut {
    /// An efficiency is left out where there are too few events to lose one.
    pub fn all(classifier: &Classifier, validation: &[LabelledShower]) -> Vec<Self> {
        let mut events = Vec::new();
        for showers in validation.chunks(BATCH) {
            let probabilities =
                classifier.probabilities(&showers.iter().map(|shower| &shower.deposits).collect::<Vec<_>>());
            for (shower, probabilities) in showers.iter().zip(probabilities).filter(|(shower, _)| shower.weight > 0.0) {
                events.push(ScoredEvent { class: shower.class, weight: shower.weight.into(), probabilities });
            }
        }
        let classes = classifier.classes();
        (0..classes.len()).flat_map(|class| Self::of_class(class, classes, &events)).collect()
    }

    fn of_class(class: usize, classes: &[String], events: &[ScoredEvent]) -> Vec<Self> {
        let background = Some(background_of(class, classes, events));
        let scores: Vec<_> = events.iter().map(|event| score(&event.probabilities, class, background)).collect();
        let signal = events.iter().zip(&scores).filter(|(event, _)| event.class == class);
        let signal: Vec<_> = signal.filter_map(|(event, &score)| Some((score?, event.weight))).collect();
        let count = signal.len();
        let separation = Separation::new(signal, Vec::new());
        let cut_at = |efficiency: f64| {
            let threshold = separation.cut_at(efficiency / 100.0).cut;
            let mut passed = vec![0.0; classes.len()];
            let mut total = vec![0.0; classes.len()];
            for (event, score) in events.iter().zip(&scores) {
                total[event.class] += event.weight;
                passed[event.class] += if score.is_some_and(|score| score >= threshold) { event.weight } else { 0.0 };
            }
            let share = |(passed, total): (f64, f64)| (total > 0.0).then_some((passed / total) as f32);
            let passing = passed.into_iter().zip(total).map(share).collect();
            Self { class, background, efficiency, threshold, events: count, passing }
        };
        EFFICIENCIES.into_iter().filter(|efficiency| count as f64 * (100.0 - efficiency) > 99.9).map(cut_at).collect()
    }

    /// An event without hits has no probabilities, and never passes.
    pub fn passes(&self, probabilities: &[f32]) -> bool {
        score(probabilities, self.class, self.background).is_some_and(|score| score >= self.threshold)
    }

    /// What an event must have to pass, for a classifier with these classes.
    pub fn in_words(&self, classes: &[String]) -> String {
        let Self { threshold, .. } = self;
        let class = &classes[self.class];
        let Some(background) = self.background.map(|background| &classes[background]) else {
            return format!("p({class}) of at least {threshold:.6}");
        };
        let score = format!("p({class}) / (p({class}) + p({background})) of at least {threshold:.6}");
        if classes.len() > 2 { format!("{class} or {background} as their class, and {score}") } else { score }
    }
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
