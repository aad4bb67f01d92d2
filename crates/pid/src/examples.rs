//! Labelled showers in memory, and the cross-entropy that a classifier learns by.

use caloscope_core::Deposits;
use caloscope_nn::{Batch, Examples, Loss};
use caloscope_shower::NetworkInput;

use crate::{
    classifier::{argmax, log_sum_exp},
    tagging::Tagging,
};

pub struct LabelledShower {
    pub deposits: Deposits,
    pub class: usize,
    pub weight: f32,
    /// In MeV.
    pub beam_energy: Option<f32>,
}

pub struct LabelledExamples<'a> {
    pub input: &'a NetworkInput,
    pub showers: &'a [LabelledShower],
    pub tagging: &'a Tagging,
}

/// Scales the weights to a mean of 1, so that their unit does not change what is learned.
pub fn normalise_weights(showers: &mut [LabelledShower]) {
    let mean = showers.iter().map(|shower| f64::from(shower.weight)).sum::<f64>() / showers.len() as f64;
    showers.iter_mut().for_each(|shower| shower.weight = (f64::from(shower.weight) / mean) as f32);
}

impl LabelledExamples<'_> {
    pub(crate) fn truth(&self, numbers: &[usize]) -> Vec<(usize, f32)> {
        numbers.iter().map(|&number| (self.showers[number].class, self.showers[number].weight)).collect()
    }
}

impl Examples for LabelledExamples<'_> {
    /// Each event's label and weight.
    type Truth = Vec<(usize, f32)>;

    fn count(&self) -> usize {
        self.showers.len()
    }

    fn batch(&self, numbers: &[usize], _: usize) -> (Batch, Self::Truth) {
        (self.input.batch(numbers.iter().map(|&number| &self.showers[number].deposits)), self.truth(numbers))
    }

    fn loss(&self, outputs: &[f32], truth: &Self::Truth, gradient: &mut [f32]) -> Loss {
        cross_entropy(self.tagging, outputs, truth, gradient)
    }
}

/// −ln of each label's probability, summed over the true classes that can lead to it. The network thus learns the true class
/// from wrong labels too. Classes that are no label take no part.
fn cross_entropy(tagging: &Tagging, outputs: &[f32], truth: &[(usize, f32)], gradient: &mut [f32]) -> Loss {
    let classes = outputs.len() / truth.len();
    let labels: Vec<usize> = tagging.labels().collect();
    let mut sum = 0.0;
    let mut mistakes = 0;
    gradient.fill(0.0);
    for ((logits, gradient), &(label, weight)) in outputs.chunks(classes).zip(gradient.chunks_mut(classes)).zip(truth) {
        let before: Vec<f32> = labels.iter().map(|&class| logits[class]).collect();
        let given_label = |&class: &usize| logits[class] + tagging.probability(class, label).ln() as f32;
        let after: Vec<f32> = labels.iter().map(given_label).collect();
        let [total_before, total_after] = [&before, &after].map(|logits| log_sum_exp(logits));
        sum += f64::from(weight) * (total_before - total_after);
        mistakes += usize::from(argmax(&before).map(|place| labels[place]) != Some(label));
        for ((&class, before), after) in labels.iter().zip(before).zip(after) {
            let difference = (f64::from(before) - total_before).exp() - (f64::from(after) - total_after).exp();
            gradient[class] = weight * difference as f32;
        }
    }
    Loss { sum, mistakes: Some(mistakes) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gradient_matches_finite_differences() {
        let logits = [0.5, -1.0, 2.0, 0.0, 0.25, -0.5];
        let truth = vec![(0, 1.5), (1, 0.5)];
        let classes = ["a", "b", "c"].map(str::to_owned);
        let imperfect = Tagging::stated(&"a=5%,b=20%".parse().unwrap(), &classes, &[true, true, false]).unwrap();
        for (tagging, mistakes) in [(Tagging::exact(&[true; 3]), 1), (imperfect, 0)] {
            let mut gradient = [0.0; 6];
            assert_eq!(cross_entropy(&tagging, &logits, &truth, &mut gradient).mistakes, Some(mistakes));
            for (place, gradient) in gradient.into_iter().enumerate() {
                let loss = |step: f32| {
                    let mut moved = logits;
                    moved[place] += step;
                    cross_entropy(&tagging, &moved, &truth, &mut [0.0; 6]).sum as f32
                };
                assert!(((loss(0.01) - loss(-0.01)) / 0.02 - gradient).abs() < 1e-3);
            }
        }
    }
}
