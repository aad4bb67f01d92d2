//! Gradient-boosted trees on shower variables: the identification paper's BDT.

use std::ops::ControlFlow;

use caloscope_core::{Cell, Error, Grid, Progress, Result, invalid, refuse};
use caloscope_nn::Epoch;
use caloscope_task::export::Export;
use hessboost::{
    model::ImportanceType,
    objective::{Multiclass, RegLoss},
    prelude::*,
};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::{
    LabelledShower,
    variables::{Variable, measure, variables_named},
};

/// How trees are grown. Each is at most 6 deep, and sees 80% of the events and of the variables.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct BoostingSettings {
    pub rounds: usize,
    pub rate: f32,
    pub seed: u64,
}

/// Trained trees. They are stored as XGBoost's JSON, beside their variables' names.
#[derive(Clone, Serialize, Deserialize)]
#[serde(try_from = "StoredTrees", into = "StoredTrees")]
pub struct Trees {
    variables: Vec<Variable>,
    model: BoostedModel,
    xgboost: String,
}

#[derive(Serialize, Deserialize)]
struct StoredTrees {
    variables: Vec<String>,
    xgboost: String,
}

pub(crate) fn boosting_error(error: HessboostError) -> Error {
    invalid!("the boosted trees failed: {error}")
}

pub struct TreeTrainer {
    pub grid: Grid,
    pub variables: Vec<Variable>,
    pub classes: usize,
    pub settings: BoostingSettings,
}

impl TreeTrainer {
    /// Keeps the trees up to the round that does best on the validation showers. Returns each round's losses too.
    pub fn grow(
        &self,
        training: &[LabelledShower],
        validation: &[LabelledShower],
        progress: &dyn Progress,
    ) -> Result<(Trees, Vec<Epoch>)> {
        let objective = match self.classes {
            2 => Objective::BinaryLogistic(RegLoss::default()),
            classes => Objective::Softprob(Multiclass::new(classes).map_err(boosting_error)?),
        };
        let BoostingSettings { rounds, rate, seed } = self.settings;
        let settings = TrainingParams::builder().objective(objective).eta(rate.into()).seed(seed);
        let settings = settings.max_depth(6).subsample(0.8).colsample_bytree(0.8).build().map_err(boosting_error)?;
        let events = training.len() as u64;
        let training = self.matrix(training)?;
        let validation = self.matrix(validation)?;
        progress.start("Training bdt", Some(events.saturating_mul(rounds as u64)));
        let mut history = Vec::new();
        let trainer =
            Trainer::new(&settings, &training, rounds).eval(&training, "training").eval(&validation, "validation");
        let grown = trainer.on_round(|round| {
            if let [training_loss, validation_loss] = *round.values() {
                history.push(Epoch { training_loss, validation_loss, training_error: None, validation_error: None });
            }
            progress.reach(history.len() as u64 * events).map_or(ControlFlow::Break(()), ControlFlow::Continue)
        });
        let model = grown.train().map_err(boosting_error)?.model;
        progress.reach(history.len() as u64 * events)?;
        let model = model.slice(..=Epoch::best(&history), 1).map_err(boosting_error)?;
        let xgboost =
            String::from_utf8_lossy(&model.encode(ModelFormat::XgboostJson).map_err(boosting_error)?).into_owned();
        Ok((Trees { variables: self.variables.clone(), model, xgboost }, history))
    }

    fn matrix(&self, showers: &[LabelledShower]) -> Result<DMatrix> {
        let values: Vec<f32> = showers
            .par_iter()
            .flat_map_iter(|shower| measure(&self.variables, self.grid, shower.deposits.cells()))
            .collect();
        let (labels, weights): (Vec<f32>, Vec<f32>) =
            showers.iter().map(|shower| (shower.class as f32, shower.weight)).unzip();
        let table = DMatrix::from_dense(&values, showers.len(), self.variables.len());
        table.and_then(|table| table.with_labels(&labels)?.with_weights(&weights)).map_err(boosting_error)
    }
}

impl Trees {
    pub fn classes(&self) -> usize {
        self.model.n_outputs().max(2)
    }

    /// The number of their nodes, each of which holds one cut or one answer.
    pub fn parameters(&self) -> usize {
        self.model.trees().iter().map(|tree| tree.nodes().len()).sum()
    }

    /// Each variable's mean gain where it is cut on, as a share of all; the largest first.
    pub fn importance(&self) -> Vec<(&'static str, f64)> {
        let gains = self.model.feature_importance(ImportanceType::Gain);
        let total = gains.values().sum::<f64>();
        let share = |(number, variable): (usize, &Variable)| {
            (variable.name, gains.get(&number).map_or(0.0, |gain| gain / total))
        };
        let mut shares: Vec<_> = self.variables.iter().enumerate().map(share).collect();
        shares.sort_by(|a, b| b.1.total_cmp(&a.1));
        shares
    }

    /// Writes XGBoost's JSON, with the variables as the names of its features, and the classes as an attribute.
    pub fn export(&self, classes: &[String]) -> Result<Export> {
        let mut json: serde_json::Value = serde_json::from_str(&self.xgboost).map_err(std::io::Error::from)?;
        let learner = &mut json["learner"];
        learner["feature_names"] = self.variables.iter().map(|variable| variable.name).collect();
        learner["feature_types"] = self.variables.iter().map(|_| "float").collect();
        learner["attributes"]["classes"] = serde_json::Value::from(classes).to_string().into();
        let answer = if let [_, second] = classes { second.clone() } else { classes.join(", ") };
        let features = self.variables.iter().map(|variable| variable.name).collect::<Vec<_>>().join(", ");
        let layout = format!(
            "Input: these columns of `caloscope variables`, in this order: {features}.\nOutput: the probability of {answer}."
        );
        let bytes = json.to_string().into_bytes();
        Ok(Export { format: "XGBoost's JSON", extension: "json", bytes, layout, checked_output: None })
    }

    /// The logits with axes `[event, class]`, for events with cells.
    pub(crate) fn logits(&self, grid: Grid, events: &[&[Cell]]) -> Vec<f32> {
        let values: Vec<f32> = events.par_iter().flat_map_iter(|cells| measure(&self.variables, grid, cells)).collect();
        let Ok(margins) = self.model.predict_margin_rows(&values, Iterations::Best) else {
            return vec![f32::NAN; events.len() * self.classes()];
        };
        // For two classes, the trees give only the second logit less the first, so the first is zero.
        let first = (self.classes() == 2).then_some(0.0);
        margins
            .as_slice()
            .chunks(margins.width())
            .flat_map(|row| first.into_iter().chain(row.iter().copied()))
            .collect()
    }
}

impl TryFrom<StoredTrees> for Trees {
    type Error = Error;
    fn try_from(StoredTrees { variables, xgboost }: StoredTrees) -> Result<Self> {
        let variables =
            variables.into_iter().map(|name| variables_named(&[name])).collect::<Result<Vec<_>>>()?.concat();
        let model = BoostedModel::decode(&xgboost, ModelFormat::XgboostJson).map_err(boosting_error)?;
        if model.n_features() != variables.len() {
            refuse!("the trees take {} variables, but name {}", model.n_features(), variables.len());
        }
        Ok(Self { variables, model, xgboost })
    }
}

impl From<Trees> for StoredTrees {
    fn from(Trees { variables, xgboost, .. }: Trees) -> Self {
        Self { variables: variables.iter().map(|variable| variable.name.to_owned()).collect(), xgboost }
    }
}
