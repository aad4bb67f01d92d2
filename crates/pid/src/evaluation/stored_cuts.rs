//! What each model's stored working points keep: the very events that `keep` writes.

use std::collections::BTreeMap;

use crate::Cut;
use caloscope_core::Fraction;
use caloscope_report::Estimate;
use serde::Serialize;

use super::{ModelScores, ScoredSample};

#[derive(Clone, Debug, Serialize)]
pub struct StoredCut {
    /// What it was set to keep of the validation events that pass its veto.
    pub efficiency: f64,
    /// What an event needs to pass, in words.
    pub rule: String,
    /// The share of each true class that passes in all.
    pub passing: BTreeMap<String, Estimate>,
}

impl ScoredSample {
    pub(super) fn stored_cuts(&self, model: &ModelScores) -> Vec<StoredCut> {
        let classes = model.scores.classes();
        let measure_cut = |cut: &Cut| {
            let mut shares = BTreeMap::<&str, Fraction>::new();
            for ((class, weight), passes) in self.sample.events().zip(self.passing(model, cut)) {
                shares.entry(class).or_default().add(passes, weight);
            }
            StoredCut {
                efficiency: cut.efficiency / 100.0,
                rule: cut.in_words(classes),
                passing: shares.into_iter().map(|(class, share)| (class.to_owned(), Estimate::share(&share))).collect(),
            }
        };
        model.cuts.iter().filter(|cut| classes[cut.class] == self.signal).map(measure_cut).collect()
    }
}
