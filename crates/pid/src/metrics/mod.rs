//! How well a classifier tells classes apart.
//!
//! A [`TrueClasses`] gathers what the events are, and a [`ScoreTable`] what one classifier makes of them. Cuts at a given
//! efficiency need every score, so both keep a few numbers for each event.

mod energies;
mod paired;
mod separation;
mod truth;

use caloscope_core::{Fraction, Result, refuse};
pub use energies::EnergyBins;
pub use paired::AccuracyLead;
pub use separation::{CutResult, Separation};
pub use truth::{TrueClasses, WeightedSample, Weighting};

use crate::{Cut, classifier::EMPTY};

/// The signal efficiencies at which rejection is quoted.
pub const EFFICIENCIES: [f64; 4] = [0.97, 0.98, 0.99, 0.995];

/// One classifier's probabilities for the events of a [`WeightedSample`], in the same order.
pub struct ScoreTable {
    classes: Vec<String>,
    /// `[event, class]`, all zero for an event without hits.
    probabilities: Vec<f32>,
}

/// The share of each true class that is called each class.
pub struct Confusion {
    /// The classifier's classes, and `empty` if an event has no hits.
    pub predicted_classes: Vec<String>,
    /// `[true class, predicted_classes class]`, with the true classes of [`WeightedSample::classes`].
    pub shares: Vec<Vec<Fraction>>,
}

impl ScoreTable {
    pub fn new(classes: &[String]) -> Self {
        Self { classes: classes.to_vec(), probabilities: Vec::new() }
    }

    /// Adds the next event: a probability for each class, or none if it has no hits.
    pub fn add(&mut self, probabilities: &[f32]) -> Result<()> {
        if !probabilities.iter().all(|p| p.is_finite()) {
            refuse!("its energies are so large that the model overflows. Check them, and «units»");
        }
        self.probabilities.extend((0..self.classes.len()).map(|class| probabilities.get(class).unwrap_or(&0.0)));
        Ok(())
    }

    pub fn classes(&self) -> &[String] {
        &self.classes
    }

    /// Gives a class the name that the events have for it, where the two differ only in letter case.
    pub fn respell(&mut self, true_classes: &[String]) {
        for name in true_classes {
            let is_unknown = !self.classes.contains(name);
            let is_same = |class: &&mut String| class.eq_ignore_ascii_case(name) && !true_classes.contains(class);
            if let Some(class) = self.classes.iter_mut().find(is_same).filter(|_| is_unknown) {
                class.clone_from(name);
            }
        }
    }

    /// Gives a table of a single class the rest of each probability, as that of the `other`.
    pub fn complete(&mut self, other: &str) {
        self.classes.push(other.to_owned());
        self.probabilities = self.probabilities.iter().flat_map(|&own| [own, 1.0 - own]).collect();
    }

    /// An event's probabilities; none past the last.
    pub fn event(&self, number: usize) -> &[f32] {
        self.events().nth(number).unwrap_or_default()
    }

    /// The scores of the events with these numbers.
    pub fn subset(&self, numbers: &[usize]) -> Self {
        let probabilities = numbers.iter().flat_map(|&number| self.event(number)).copied().collect();
        Self { classes: self.classes.clone(), probabilities }
    }

    /// Whether each event passes.
    pub fn passing(&self, cut: &Cut, energy_sums: impl Iterator<Item = f32>) -> Vec<bool> {
        self.events().zip(energy_sums).map(|(event, energy_sum)| cut.passes(event, energy_sum)).collect()
    }

    fn events(&self) -> impl Iterator<Item = &[f32]> {
        self.probabilities.chunks_exact(self.classes.len())
    }

    /// Each event's most probable class, the first of equals. An event without hits has none.
    fn predicted_classes(&self) -> impl Iterator<Item = Option<usize>> {
        self.events().map(|event| {
            let highest = event.iter().copied().fold(0.0, f32::max);
            event.iter().position(|&p| p == highest && p > 0.0)
        })
    }

    /// Whether each event's most probable class is its true one.
    fn is_correct(&self, sample: &WeightedSample) -> impl Iterator<Item = bool> {
        sample
            .events()
            .zip(self.predicted_classes())
            .map(|((class, _), predicted)| predicted.is_some_and(|predicted| self.classes[predicted] == class))
    }

    /// The share of events whose most probable class is their true one.
    pub fn accuracy(&self, sample: &WeightedSample) -> Fraction {
        let mut right = Fraction::default();
        sample.events().zip(self.is_correct(sample)).for_each(|((_, weight), correct)| right.add(correct, weight));
        right
    }

    pub fn confusion(&self, sample: &WeightedSample) -> Confusion {
        let mut predicted_classes = self.classes.clone();
        predicted_classes
            .extend(self.predicted_classes().any(|predicted| predicted.is_none()).then(|| EMPTY.to_owned()));
        let row = |true_class: &String| {
            let mut shares = vec![Fraction::default(); predicted_classes.len()];
            for ((_, weight), predicted) in
                sample.events().zip(self.predicted_classes()).filter(|((class, _), _)| class == true_class)
            {
                let predicted = predicted.unwrap_or(self.classes.len());
                shares.iter_mut().enumerate().for_each(|(column, share)| share.add(column == predicted, weight));
            }
            shares
        };
        Confusion { shares: sample.classes().iter().map(row).collect(), predicted_classes }
    }

    /// The events of two classes, scored by p_signal / (p_signal + p_background). Other classes drop out, so a pion
    /// that looks like a muon still counts as no electron. Against a background that the classifier does not know,
    /// the score is p_signal. An event without hits scores 0.
    pub fn separation(&self, sample: &WeightedSample, signal: &str, background: &str) -> Separation {
        let [signal_at, background_at] = [signal, background].map(|name| self.classes.iter().position(|c| c == name));
        let score = |event: &[f32]| {
            let p_signal = signal_at.map_or(0.0, |at| f64::from(event[at]));
            let both = background_at.map_or(1.0, |at| p_signal + f64::from(event[at]));
            if p_signal > 0.0 { p_signal / both } else { 0.0 }
        };
        let scored = |name: &str| {
            let events = sample.events().zip(self.events()).filter(|((class, _), _)| *class == name);
            events.map(|((_, weight), event)| (score(event), weight)).collect()
        };
        Separation::new(scored(signal), scored(background))
    }
}

#[cfg(test)]
mod tests {
    use caloscope_core::Event;

    use super::*;

    /// Events as their PDG code, and their probabilities of being an electron, a muon and a pion.
    fn scored(events: &[(i32, Option<[f32; 3]>)]) -> (WeightedSample, ScoreTable) {
        let mut truth = TrueClasses::default();
        let mut scores = ScoreTable::new(&["electron", "muon", "pion"].map(String::from));
        for (pdg, probabilities) in events {
            truth.add(&Event { pdg: Some(*pdg), ..Event::default() }).unwrap();
            scores.add(probabilities.as_slice().as_flattened()).unwrap();
        }
        (truth.into_weighted(), scores)
    }

    #[test]
    fn a_pion_called_muon_is_wrong_but_no_electron() {
        let (sample, scores) = scored(&[(211, Some([0.1, 0.7, 0.2])), (11, Some([0.8, 0.1, 0.1]))]);
        assert_eq!(scores.accuracy(&sample).value(), 0.5);
        assert_eq!(scores.separation(&sample, "pion", "electron").accuracy().value(), 1.0);
        let confusion = scores.confusion(&sample);
        assert_eq!(confusion.shares[1].iter().map(Fraction::value).collect::<Vec<_>>(), [0.0, 1.0, 0.0]);
    }

    #[test]
    fn only_disagreements_count_in_a_paired_test() {
        let right = (211, Some([0.0, 0.0, 1.0]));
        let wrong = (211, Some([1.0, 0.0, 0.0]));
        let (sample, first) = scored(&[[right; 9].as_slice(), &[wrong; 4], &[right; 7]].concat());
        let (_, second) = scored(&[[wrong; 10].as_slice(), &[right; 10]].concat());
        let lead = first.lead_over(&second, &sample);
        assert_eq!((lead.only_right, lead.accuracy, lead.error), ([9, 3], 0.3, 12_f64.sqrt() / 20.0));
    }

    #[test]
    fn an_event_without_hits_is_empty_and_never_signal() {
        let (sample, scores) = scored(&[(211, None), (11, None), (11, None)]);
        assert_eq!(scores.accuracy(&sample).passed, 0);
        assert_eq!(scores.separation(&sample, "pion", "electron").accuracy().passed, 2);
        let confusion = scores.confusion(&sample);
        assert_eq!((confusion.predicted_classes[3].as_str(), confusion.shares[0][3].passed), (EMPTY, 2));
    }

    #[test]
    fn a_background_unknown_to_the_classifier_is_cut_on_the_signal_probability() {
        let (sample, scores) = scored(&[(211, Some([0.0, 0.1, 0.9])), (2212, Some([0.0, 0.6, 0.4]))]);
        assert_eq!(scores.separation(&sample, "pion", "proton").cut_at(0.99).passing_background.passed, 0);
    }
}
