//! Gradient-boosted trees on shower variables: the identification paper's BDT.

use std::ops::ControlFlow;

use caloscope_core::{Error, Progress, Result, invalid, refuse};
use caloscope_nn::{
    Epoch,
    onnx::{Type, Wire},
};
use caloscope_task::export::Export;
use hessboost::{model::ImportanceType, prelude::*, tree::Node};
use serde::{Deserialize, Serialize};

use crate::{Variable, variables_named};

const MAX_DEPTH: usize = 6;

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

pub fn boosting_error(error: HessboostError) -> Error {
    invalid!("the boosted trees failed: {error}")
}

/// The events that trees learn from.
pub struct TreeExamples {
    /// `[event, variable]`
    pub values: Vec<f32>,
    /// What the objective takes as an event's answer, such as its class's number.
    pub targets: Vec<f32>,
    pub weights: Vec<f32>,
}

pub struct TreeTrainer {
    pub variables: Vec<Variable>,
    pub objective: Objective,
    pub settings: BoostingSettings,
}

impl TreeTrainer {
    /// Keeps the trees up to the round that does best on the validation events. Returns each round's losses too.
    pub fn grow(
        &self,
        training: &TreeExamples,
        validation: &TreeExamples,
        progress: &dyn Progress,
    ) -> Result<(Trees, Vec<Epoch>)> {
        let BoostingSettings { rounds, rate, seed } = self.settings;
        let settings = TrainingParams::builder().objective(self.objective.clone()).eta(rate.into()).seed(seed);
        let settings =
            settings.max_depth(MAX_DEPTH).subsample(0.8).colsample_bytree(0.8).build().map_err(boosting_error)?;
        let events = training.targets.len() as u64;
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

    fn matrix(&self, TreeExamples { values, targets, weights }: &TreeExamples) -> Result<DMatrix> {
        let table = DMatrix::from_dense(values, targets.len(), self.variables.len());
        table.and_then(|table| table.with_labels(targets)?.with_weights(weights)).map_err(boosting_error)
    }
}

impl Trees {
    pub fn variables(&self) -> &[Variable] {
        &self.variables
    }

    /// How many numbers they give for an event.
    pub fn outputs(&self) -> usize {
        self.model.n_outputs()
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

    /// Writes XGBoost's JSON, with the variables as the names of its features. `output` says in words what it gives.
    pub fn export(&self, attributes: &[(&str, String)], output: &str) -> Result<Export> {
        let mut json: serde_json::Value = serde_json::from_str(&self.xgboost).map_err(std::io::Error::from)?;
        let learner = &mut json["learner"];
        learner["feature_names"] = self.variables.iter().map(|variable| variable.name).collect();
        learner["feature_types"] = self.variables.iter().map(|_| "float").collect();
        attributes.iter().for_each(|(key, value)| learner["attributes"][key] = value.as_str().into());
        let features = self.variables.iter().map(|variable| variable.name).collect::<Vec<_>>().join(", ");
        let layout =
            format!("Input: these columns of `caloscope variables`, in this order: {features}.\nOutput: {output}.");
        let bytes = json.to_string().into_bytes();
        Ok(Export { format: "XGBoost's JSON", extension: "json", bytes, layout, checked_output: None })
    }

    /// [`Self::margins`] of trees with one output, in ONNX's standard operators: `[event, variable]` gives `[event, 1]`.
    pub fn onnx<'a>(&self, values: Wire<'a>) -> Wire<'a> {
        let onnx = values.onnx;
        let mut roots = Vec::new();
        // Each node with the number of its tree's root, among the nodes of all trees.
        let mut nodes = Vec::new();
        for tree in self.model.trees() {
            let root = nodes.len() as i64;
            roots.push(root);
            nodes.extend(tree.nodes().iter().map(|node| (root, node)));
        }
        let floats = |of: fn(&Node) -> f32| {
            onnx.floats(&nodes.iter().map(|(_, node)| of(node)).collect::<Vec<_>>(), &[nodes.len()])
        };
        // A leaf leads to itself, so every tree can take as many steps as the deepest.
        let children = |of: fn(&Node) -> i32| {
            let child = |(own, &(root, node)): (i64, &(i64, &Node))| {
                if node.is_leaf() { own } else { root + i64::from(of(node)) }
            };
            onnx.list(&(0..).zip(&nodes).map(child).collect::<Vec<_>>())
        };
        let [left, right] = [children(|node| node.left), children(|node| node.right)];
        let variables = floats(|node| if node.is_leaf() { 0.0 } else { node.split_feature as f32 }).cast(Type::Integer);
        let cuts = floats(|node| node.split_cond);
        let mut at = values.slice(1, 0..1).above(f32::INFINITY).cast(Type::Integer) + onnx.list(&roots);
        for _ in 0..MAX_DEPTH {
            let goes_left = values.take(variables.with("Gather", at)).below(cuts.with("Gather", at));
            at = goes_left.choose(left.with("Gather", at), right.with("Gather", at));
        }
        floats(|node| node.leaf_value).with("Gather", at).sum(1).widen(1) + self.model.base_score()
    }

    /// The trees' sums with axes `[event, output]`, before any softmax, from values with axes `[event, variable]`.
    pub fn margins(&self, values: &[f32]) -> Vec<f32> {
        let failed = |_| vec![f32::NAN; values.len() / self.variables.len().max(1) * self.outputs()];
        self.model.predict_margin_rows(values, Iterations::Best).map_or_else(failed, |found| found.as_slice().to_vec())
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
