//! A classifier's working points: for each class, the cuts on its probability that keep given shares of it.

use serde::{Deserialize, Serialize};

use crate::{Classifier, Labelled, metrics::Separation};

/// In percent.
const EFFICIENCIES: [f64; 12] = [50.0, 60.0, 70.0, 80.0, 90.0, 95.0, 96.0, 97.0, 98.0, 99.0, 99.5, 99.9];
const BATCH: usize = 1024;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cut {
    /// Its place among the classifier's.
    pub class: usize,
    /// In percent.
    pub efficiency: f64,
    /// The least probability that passes.
    pub least: f64,
    /// The validation events of the class that it was set on.
    pub events: usize,
}

impl Cut {
    /// An efficiency is left out where there are too few events to lose one.
    pub fn all(classifier: &Classifier, validation: &[Labelled]) -> Vec<Self> {
        let mut scores = vec![Vec::new(); classifier.classes().len()];
        for showers in validation.chunks(BATCH) {
            let found = classifier.probabilities(&showers.iter().map(|shower| &shower.deposits).collect::<Vec<_>>());
            for (shower, probabilities) in showers.iter().zip(found).filter(|(shower, _)| shower.weight > 0.0) {
                scores[shower.class].push((probability(&probabilities, shower.class), f64::from(shower.weight)));
            }
        }
        let of_class = |(class, scores): (usize, Vec<_>)| {
            let (events, separation) = (scores.len(), Separation::new(scores, Vec::new()));
            let known = EFFICIENCIES.into_iter().filter(move |efficiency| events as f64 * (100.0 - efficiency) > 99.9);
            known.map(move |efficiency| Self {
                class,
                efficiency,
                least: separation.at(efficiency / 100.0).cut,
                events,
            })
        };
        scores.into_iter().enumerate().flat_map(of_class).collect()
    }

    /// An event without hits has no probabilities, and never passes.
    pub fn passes(&self, probabilities: &[f32]) -> bool {
        probability(probabilities, self.class) >= self.least
    }
}

/// Single precision rounds many probabilities to 1. Those of the other classes still tell such events apart.
fn probability(probabilities: &[f32], class: usize) -> f64 {
    let own = probabilities.get(class).map_or(f64::NAN, |&own| own.into());
    own / probabilities.iter().map(|&each| f64::from(each)).sum::<f64>()
}
