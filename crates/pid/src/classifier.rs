//! A trained model that gives each class's probability.

use caloscope_core::{Deposits, Result};
use caloscope_nn::{
    Predictor,
    onnx::{
        Length::{Fixed, Free},
        Type,
    },
};
use caloscope_report::{Estimate, Report, Table};
use caloscope_shower::{BoostingSettings, NetworkInput, Trees, VariableSet, variable_titles};
use caloscope_task::{
    Runner,
    device::Device,
    export::{CheckedOutput, Export, OnnxOutputs, export_network},
    model::{Depiction, ModelFile, ModelHeader},
    results::ResultTable,
    train::TrainingDetails,
};
use serde::{Deserialize, Serialize};

use crate::Cut;

/// A column with more distinct values than this holds something other than classes.
pub const MAX_CLASSES: usize = 256;
/// The class of an event without hits.
pub const EMPTY: &str = "empty";
/// Keys of a model file's header.
pub const OUTPUT: &str = "output";
pub const WORKING_POINTS: &str = "working_points";

pub struct Classifier {
    classes: Vec<String>,
    backend: ClassifierBackend,
    cuts: Vec<Cut>,
}

pub enum ClassifierBackend {
    Network { input: NetworkInput, predictor: Box<dyn Predictor> },
    Trees { variables: VariableSet, trees: Box<Trees> },
}

/// What a classifier makes of one event.
#[derive(Clone, Debug, PartialEq)]
pub struct Scores<'a> {
    /// The most probable class, or `empty` for an event without hits.
    pub class: &'a str,
    /// In the order of [`Classifier::classes`]; none for an event without hits.
    pub probabilities: Vec<f32>,
}

/// What a model's outputs mean, as its file stores it.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OutputKind {
    Classes(Vec<String>),
}

/// The body of a model file without a network.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TreeBody {
    Trees { trees: Box<Trees>, boosting: BoostingSettings },
}

pub fn stored_classes(header: &ModelHeader) -> Option<Vec<String>> {
    header.task_key(OUTPUT).map(|OutputKind::Classes(classes)| classes)
}

impl Classifier {
    pub(crate) fn new(classes: Vec<String>, backend: ClassifierBackend) -> Self {
        Self { classes, backend, cuts: Vec::new() }
    }

    pub(crate) fn open(file: &ModelFile, device: &Device) -> Result<Self> {
        let header = &file.header;
        let classes = stored_classes(header).ok_or_else(|| file.misfit())?;
        let backend = match (header.graph(), header.other_body()) {
            (Some(graph), _) if graph.output() == [1, 1, classes.len()] => ClassifierBackend::Network {
                input: NetworkInput::new(&header.detector, graph).map_err(|_| file.misfit())?,
                predictor: device.predictor(graph, &file.weights),
            },
            (_, Some(TreeBody::Trees { trees, .. })) if trees.outputs().max(2) == classes.len() => {
                ClassifierBackend::Trees { variables: VariableSet::new(&header.detector, trees.variables()), trees }
            }
            _ => return Err(file.misfit()),
        };
        let cuts: Vec<Cut> = header.task_key(WORKING_POINTS).unwrap_or_default();
        if cuts.iter().any(|cut| cut.class.max(cut.background.unwrap_or(0)) >= classes.len()) {
            return Err(file.misfit());
        }
        Ok(Self { classes, backend, cuts })
    }

    pub fn cuts(&self) -> &[Cut] {
        &self.cuts
    }

    /// In alphabetical order.
    pub fn classes(&self) -> &[String] {
        &self.classes
    }

    /// For each event, the probability of each class; none for an empty event.
    pub fn probabilities(&self, events: &[&Deposits]) -> Vec<Vec<f32>> {
        let with_hits = events.iter().copied().filter(|deposits| !deposits.is_empty());
        let logits = match &self.backend {
            ClassifierBackend::Network { input, predictor } => predictor.predict(&input.batch(with_hits)),
            ClassifierBackend::Trees { variables, trees } => {
                let margins = trees.margins(&variables.matrix(&with_hits.collect::<Vec<_>>()));
                // For two classes, the trees give only the second logit less the first, so the first is zero.
                if trees.outputs() == 1 {
                    margins.into_iter().flat_map(|margin| [0.0, margin]).collect()
                } else {
                    margins
                }
            }
        };
        let mut probabilities = logits.chunks(self.classes.len()).map(softmax);
        events
            .iter()
            .map(|deposits| if deposits.is_empty() { Vec::new() } else { probabilities.next().unwrap_or_default() })
            .collect()
    }

    pub fn scores(&self, events: &[&Deposits]) -> Vec<Scores<'_>> {
        let scores = |probabilities: Vec<f32>| Scores {
            class: argmax(&probabilities).map_or(EMPTY, |class| &self.classes[class]),
            probabilities,
        };
        self.probabilities(events).into_iter().map(scores).collect()
    }

    fn trees(&self) -> Option<&Trees> {
        match &self.backend {
            ClassifierBackend::Network { .. } => None,
            ClassifierBackend::Trees { trees, .. } => Some(trees),
        }
    }
}

impl Runner for Classifier {
    fn columns(&self) -> Vec<String> {
        self.classes.iter().map(|class| format!("p_{class}")).collect()
    }

    fn results(&self, events: &[&Deposits]) -> ResultTable {
        let mut table = ResultTable::new(self.columns());
        self.probabilities(events).into_iter().for_each(|probabilities| table.push_event(probabilities));
        table
    }

    fn parameters(&self) -> usize {
        self.trees().map_or(0, Trees::parameters)
    }

    fn details(&self) -> TrainingDetails {
        TrainingDetails { importance: self.trees().map(Trees::importance), settings: None }
    }

    fn describe(&self, name: &str, number: usize, report: &mut Report) -> Result<()> {
        let Some(trees) = self.trees() else { return Ok(()) };
        let row = |(variable, share): (&str, f64)| (variable.to_owned(), vec![Estimate::exactly(share)]);
        let table = Table::new(["Variable", name], ["Importance"], trees.importance().into_iter().map(row))
            .with_row_titles(variable_titles());
        let caption = "Each variable's mean gain where the trees cut on it, as a share of all.";
        report.table(&format!("importance-{number}"), &table, caption)
    }

    /// The three most probable classes.
    fn depict(&self, deposits: &Deposits) -> Depiction {
        if matches!(&self.backend, ClassifierBackend::Network { input, .. } if input.check(deposits).is_err()) {
            return Depiction { words: Some("needs the hits' times".to_owned()), reconstruction: None };
        }
        let mut ranked: Vec<_> = self.classes.iter().zip(self.probabilities(&[deposits]).concat()).collect();
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
        let likeliest: Vec<_> = ranked.iter().take(3).map(|(class, p)| format!("p({class}) = {p:.3}")).collect();
        Depiction {
            words: (!ranked.is_empty()).then(|| format!("gives {}", likeliest.join(", "))),
            reconstruction: None,
        }
    }

    fn export(&self, file: &ModelFile) -> Result<Export> {
        let classes = &self.classes;
        if let Some(trees) = self.trees() {
            let answer = if let [_, second] = &classes[..] { second.clone() } else { classes.join(", ") };
            let attribute = ("classes", serde_json::Value::from(&classes[..]).to_string());
            return trees.export(&[attribute], &format!("the probability of {answer}"));
        }
        export_network(file, |input, logits| {
            let probabilities =
                input.has_hits.choose(logits.reshape(&[-1, classes.len() as i64]).apply("Softmax"), 0.0);
            logits.onnx.output("probabilities", probabilities, Type::Float, &[Free("event"), Fixed(classes.len())]);
            OnnxOutputs {
                words: format!(
                    "probabilities [event, class], of {}; zeros for an event without hits.",
                    classes.join(", ")
                ),
                names: ("classes", classes.clone()),
                checked: CheckedOutput { name: "probabilities", columns: classes.len(), has_rows: false },
            }
        })
    }
}

/// The index of the largest value, and of equal ones the first.
pub fn argmax(values: &[f32]) -> Option<usize> {
    (0..values.len()).rev().max_by(|&a, &b| values[a].total_cmp(&values[b]))
}

/// ln Σ exp, without overflow.
pub fn log_sum_exp(logits: &[f32]) -> f64 {
    let highest = f64::from(logits.iter().copied().fold(f32::MIN, f32::max));
    highest + logits.iter().map(|&logit| (f64::from(logit) - highest).exp()).sum::<f64>().ln()
}

fn softmax(logits: &[f32]) -> Vec<f32> {
    let total = log_sum_exp(logits);
    logits.iter().map(|&logit| (f64::from(logit) - total).exp() as f32).collect()
}
