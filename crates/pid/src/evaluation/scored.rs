//! Each entry's probabilities for one set of events, from which all their figures follow.

use caloscope_core::{Context, Result, refuse};
use caloscope_dataset::Shower;
use caloscope_shower::{TOTAL_ENERGY, VariableSet, variables_named};
use caloscope_task::evaluate::{Entry, HeldOutEvents};

use super::mistakes::Mistakes;
use crate::{
    Classifier, Cut, Identify,
    metrics::{ScoreTable, Separation, TrueClasses, WeightedSample},
};

pub struct ScoredSample {
    pub sample: WeightedSample,
    pub shapes: Vec<ShowerShape>,
    pub signal: String,
    pub models: Vec<ModelScores>,
    /// Those of the first model.
    pub mistakes: Mistakes,
}

pub struct ModelScores {
    pub name: String,
    /// Its colour, dash and marker.
    pub style: usize,
    pub scores: ScoreTable,
    pub cuts: Vec<Cut>,
    /// For each class, the place of its probability among the entry's columns.
    columns: Vec<usize>,
}

/// What a cut can bias.
#[derive(Clone, Copy)]
pub struct ShowerShape {
    pub energy: f32,
    /// The layer, for an event with cells in several.
    pub start: Option<f32>,
}

impl ModelScores {
    pub fn new(entry: &Entry) -> Result<Self> {
        let names = entry.columns();
        let class_of = |name: &String| Some(name.strip_prefix("p_").or_else(|| name.strip_prefix("P_"))?.to_owned());
        let (columns, classes): (Vec<_>, Vec<_>) =
            names.iter().enumerate().filter_map(|(column, name)| Some((column, class_of(name)?))).unzip();
        if classes.is_empty() {
            refuse!("{} has no probabilities, only {}. Name their columns as in p_pion", entry.name, names.join(", "));
        }
        let classifier = entry.model.as_ref().map(|model| model.runner_of::<Classifier>(&Identify)).transpose()?;
        let cuts = classifier.map(|classifier| classifier.cuts().to_vec()).unwrap_or_default();
        Ok(Self { name: entry.name.clone(), style: entry.style, scores: ScoreTable::new(&classes), cuts, columns })
    }

    pub fn knows(&self, class: &str) -> bool {
        self.scores.classes().iter().any(|known| known == class)
    }

    /// Picks the probabilities out of an event's rows.
    fn probabilities(&self, shower: &Shower, rows: &[&[f32]], is_ours: bool) -> Result<Vec<f32>> {
        let name = &self.name;
        let probabilities: Vec<f32> = match rows {
            _ if shower.deposits.is_empty() => Vec::new(),
            [row] => self.columns.iter().map(|&column| row[column]).collect(),
            [] => refuse!("{name} has no row for it. Give scores for every event"),
            _ => refuse!("{name} has {} rows for it. Give each event one, or add a column `run` or `file`", rows.len()),
        };
        // Rounding may take a sum of probabilities a little past 1.
        if let Some(value) = probabilities.iter().find(|value| !is_ours && !(0.0..=1.001).contains(*value)) {
            refuse!("{name} gives it a probability of {value}. Give numbers from 0 to 1, as a softmax does");
        }
        Ok(probabilities)
    }
}

impl ScoredSample {
    /// Reads the events to their end. Only then is it known which classes they have, and so which can be the signal.
    pub fn read(
        events: &mut HeldOutEvents,
        mut models: Vec<ModelScores>,
        choose_signal: impl FnOnce(&WeightedSample, &[ModelScores]) -> Result<String>,
    ) -> Result<Self> {
        let names = ["shower_start", TOTAL_ENERGY.name].map(str::to_owned);
        let variables = VariableSet::new(events.geometry(), &variables_named(&names)?);
        let has_depth = events.geometry().detector().is_none_or(|detector| detector.layers() > 1);
        let mut truth = TrueClasses::default();
        let mut shapes = Vec::new();
        let mut mistakes = Mistakes::default();
        while let Some(batch) = events.next_batch()? {
            for shower in &batch.showers {
                truth.add(&shower.event).at(events.place(shower))?;
                shapes.push(match variables.measure(&shower.deposits)[..] {
                    [start, energy] => ShowerShape { energy, start: has_depth.then_some(start) },
                    _ => ShowerShape { energy: 0.0, start: None },
                });
            }
            for (entry, model) in models.iter_mut().enumerate() {
                let results = events.results(entry, &batch);
                let is_ours = events.entries[entry].model.is_some();
                for (number, shower) in batch.showers.iter().enumerate() {
                    let rows: Vec<_> = results.rows(number).collect();
                    let probabilities = model.probabilities(shower, &rows, is_ours).at(events.place(shower))?;
                    model.scores.add(&probabilities).at(events.place(shower))?;
                    if entry == 0 {
                        mistakes.add(shower, model.scores.classes(), &probabilities);
                    }
                }
            }
        }
        let sample = truth.into_weighted();
        for (model, entry) in models.iter_mut().zip(events.entries) {
            if entry.model.is_none() {
                model.scores.respell(&sample.classes());
            }
            complete_lone_class(model, &sample)?;
        }
        Ok(Self { signal: choose_signal(&sample, &models)?, sample, shapes, models, mistakes })
    }

    /// In alphabetical order.
    pub fn backgrounds(&self) -> Vec<String> {
        self.sample.classes().into_iter().filter(|class| *class != self.signal).collect()
    }

    /// Whether each event passes one of a model's working points.
    pub fn passing(&self, model: &ModelScores, cut: &Cut) -> Vec<bool> {
        model.scores.passing(cut, self.shapes.iter().map(|shape| shape.energy))
    }

    pub fn separation(&self, model: &ModelScores, background: &str) -> Separation {
        model.scores.separation(&self.sample, &self.signal, background)
    }
}

/// A classifier of two classes often gives the probability of only one.
fn complete_lone_class(model: &mut ModelScores, sample: &WeightedSample) -> Result<()> {
    if model.scores.classes().len() == 1 {
        let others: Vec<_> = sample.classes().into_iter().filter(|class| !model.knows(class)).collect();
        let [other] = &others[..] else {
            refuse!(
                "{} has the probability of one class, and the events have {} others. Give a column for each",
                model.name,
                others.len()
            );
        };
        model.scores.complete(other);
    }
    Ok(())
}
