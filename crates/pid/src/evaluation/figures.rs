//! The figures of an evaluation, as its JSON has them.

use std::collections::BTreeMap;

use caloscope_core::Result;
use caloscope_report::{Estimate, Report, Table};
use serde::Serialize;

use super::{EnergyBinResult, MAX_PLOTTED_CLASSES, ModelScores, PairedTest, ScoredSample, StoredCut};
use crate::metrics::{EFFICIENCIES, ScoreTable, Separation, WeightedSample, Weighting};

#[derive(Clone, Debug, Serialize)]
pub struct Identification {
    /// How much each event counts, in words.
    pub weighting: String,
    pub signal: String,
    pub models: Vec<ClassifierResult>,
    /// Each model against each later one.
    pub paired: Vec<PairedTest>,
}

#[derive(Clone, Debug, Serialize)]
pub struct ClassifierResult {
    pub name: String,
    /// The share of events whose most probable class is their true one.
    pub accuracy: Estimate,
    /// For each true class, the share that is called each class.
    pub confusion: BTreeMap<String, BTreeMap<String, Estimate>>,
    /// The signal against each other true class.
    pub against: Vec<BackgroundResult>,
    /// The working points that the model stores for the signal.
    pub stored_working_points: Vec<StoredCut>,
}

#[derive(Clone, Debug, Serialize)]
pub struct BackgroundResult {
    pub background: String,
    /// The share of signal and this background that is right when only those two classes may be chosen.
    pub two_class_accuracy: Estimate,
    pub working_points: Vec<WorkingPoint>,
    pub by_energy: Vec<EnergyBinResult>,
}

#[derive(Clone, Debug, Serialize)]
pub struct WorkingPoint {
    pub efficiency: f64,
    /// The least score that passes.
    pub cut: f64,
    pub rejection: Estimate,
}

fn confusion(sample: &WeightedSample, scores: &ScoreTable) -> Table {
    let confusion = scores.confusion(sample);
    let shares = confusion.shares.iter().map(|shares| shares.iter().map(Estimate::share).collect());
    Table::new(
        ["True class", "Most probable class"],
        &confusion.predicted_classes,
        sample.classes().into_iter().zip(shares),
    )
}

fn in_words(weighting: &Weighting) -> String {
    match weighting {
        Weighting::EqualGroups(energies) => {
            let energies: Vec<String> = energies.iter().map(|energy| (energy / 1000.0).to_string()).collect();
            format!("Each class counts equally at each beam energy: {} GeV.", energies.join(", "))
        }
        Weighting::AsGiven => {
            "Each event counts by its own weight: the beam energies are a spectrum, or unknown.".into()
        }
    }
}

impl ScoredSample {
    pub fn results(&self) -> Identification {
        let result = |model: &ModelScores| {
            let Table { columns, rows, .. } = confusion(&self.sample, &model.scores);
            let predicted_classes =
                |(class, shares): (String, Vec<_>)| (class, columns.iter().cloned().zip(shares).collect());
            ClassifierResult {
                name: model.name.clone(),
                accuracy: Estimate::share(&model.scores.accuracy(&self.sample)),
                stored_working_points: self.stored_cuts(model),
                confusion: rows.into_iter().map(predicted_classes).collect(),
                against: self.backgrounds().into_iter().map(|background| self.against(model, background)).collect(),
            }
        };
        Identification {
            weighting: in_words(&self.sample.weighting),
            signal: self.signal.clone(),
            models: self.models.iter().map(result).collect(),
            paired: self.pairs(),
        }
    }

    pub(super) fn against(&self, model: &ModelScores, background: String) -> BackgroundResult {
        let separation = self.separation(model, &background);
        BackgroundResult {
            two_class_accuracy: Estimate::share(&separation.accuracy()),
            working_points: EFFICIENCIES.map(|efficiency| WorkingPoint::new(&separation, efficiency)).into(),
            by_energy: self.by_energy(model, &background),
            background,
        }
    }

    pub fn add_confusion(&self, report: &mut Report, stem: &str) -> Result<()> {
        for (ModelScores { name, scores, .. }, number) in self.models.iter().zip(1..) {
            let mut confusion = confusion(&self.sample, scores);
            confusion.rows.iter_mut().flat_map(|(_, shares)| shares).for_each(|share| *share = share.in_percent());
            let caption = "The weighted share of each true class that is called each class, and its number of events.";
            if confusion.rows.len().max(confusion.columns.len()) <= MAX_PLOTTED_CLASSES {
                report.matrix(&format!("{stem}-{number}"), name, &confusion, caption)?;
            } else {
                report.link_table(&format!("{stem}-{number}"), &confusion, &format!("{name}. {caption}"))?;
            }
        }
        Ok(())
    }
}

impl WorkingPoint {
    pub(super) fn new(separation: &Separation, efficiency: f64) -> Self {
        let point = separation.cut_at(efficiency);
        Self { efficiency, cut: point.cut, rejection: Estimate::rejection(&point.passing_background) }
    }
}
