//! A trained model that gives each class's probability.

use caloscope_core::{Deposits, Geometry, Result};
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

use crate::{
    Cut,
    blend::Blend,
    composition::Templates,
    training_range::{TrainingRange, summaries},
};

/// A column with more distinct values than this holds something other than classes.
pub const MAX_CLASSES: usize = 256;
/// The class of an event without hits.
pub const EMPTY: &str = "empty";
/// Keys of a model file's header.
pub const OUTPUT: &str = "output";
pub const BLEND: &str = "blend";
pub const WORKING_POINTS: &str = "working_points";
pub const TRAINING_RANGE: &str = "training_range";
pub const TEMPLATES: &str = "templates";

pub struct Classifier {
    classes: Vec<String>,
    geometry: Geometry,
    input: NetworkInput,
    backend: ClassifierBackend,
    cuts: Vec<Cut>,
    /// Files of format 1 have none.
    range: Option<TrainingRange>,
    templates: Option<Templates>,
}

pub enum ClassifierBackend {
    Network { predictor: Box<dyn Predictor>, blend: Option<Blend> },
    Trees { variables: VariableSet, trees: Box<Trees> },
}

/// What a classifier makes of one event.
#[derive(Clone, Debug, PartialEq)]
pub struct Scores<'a> {
    /// The most probable class, or `empty` for an event without hits.
    pub class: &'a str,
    /// In the order of [`Classifier::classes`]; none for an event without hits.
    pub probabilities: Vec<f32>,
    /// Whether it is unlike the events that the model learned from. `None` for a model that does not know those.
    pub out_of_range: Option<bool>,
    /// In MeV. A working point's threshold may depend on it.
    pub energy_sum: f32,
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
    /// Of trees that have no file.
    pub(crate) fn of_trees(classes: Vec<String>, geometry: &Geometry, trees: Box<Trees>) -> Self {
        let backend = ClassifierBackend::Trees { variables: VariableSet::new(geometry, trees.variables()), trees };
        Self::new(classes, geometry, NetworkInput::of_hits(geometry), backend)
    }

    fn new(classes: Vec<String>, geometry: &Geometry, input: NetworkInput, backend: ClassifierBackend) -> Self {
        Self { classes, geometry: geometry.clone(), input, backend, cuts: Vec::new(), range: None, templates: None }
    }

    pub(crate) fn open(file: &ModelFile, device: &Device) -> Result<Self> {
        let header = &file.header;
        let classes = stored_classes(header).ok_or_else(|| file.misfit())?;
        let count = classes.len();
        let blend = header.task_key(BLEND).filter(|blend: &Blend| blend.is_tuned.len() == count);
        let classifier = match (header.graph(), header.other_body()) {
            (Some(graph), _) if graph.output() == [1, 1, if blend.is_some() { 2 * count } else { count }] => {
                let input = NetworkInput::new(&header.detector, graph).map_err(|_| file.misfit())?;
                let backend = ClassifierBackend::Network { predictor: device.predictor(graph, &file.weights), blend };
                Self::new(classes, &header.detector, input, backend)
            }
            (_, Some(TreeBody::Trees { trees, .. })) if trees.outputs().max(2) == count => {
                Self::of_trees(classes, &header.detector, trees)
            }
            _ => return Err(file.misfit()),
        };
        let cuts: Vec<Cut> = header.task_key(WORKING_POINTS).unwrap_or_default();
        let templates: Option<Templates> = header.task_key(TEMPLATES);
        if cuts.iter().any(|cut| cut.class.max(cut.background.unwrap_or(0)) >= count)
            || templates.as_ref().is_some_and(|templates| templates.classes() != count)
        {
            return Err(file.misfit());
        }
        Ok(Self { cuts, templates, range: header.task_key(TRAINING_RANGE), ..classifier })
    }

    pub fn cuts(&self) -> &[Cut] {
        &self.cuts
    }

    /// In alphabetical order.
    pub fn classes(&self) -> &[String] {
        &self.classes
    }

    /// Whether its scores say if an event is out of range.
    pub fn has_range(&self) -> bool {
        self.range.is_some()
    }

    pub(crate) fn templates(&self) -> Option<&Templates> {
        self.templates.as_ref()
    }

    pub(crate) fn input(&self) -> &NetworkInput {
        &self.input
    }

    /// For each event, the probability of each class; none for an empty event.
    pub fn probabilities(&self, events: &[&Deposits]) -> Vec<Vec<f32>> {
        self.scores(events).into_iter().map(|scores| scores.probabilities).collect()
    }

    pub fn scores(&self, events: &[&Deposits]) -> Vec<Scores<'_>> {
        let with_hits: Vec<_> = events.iter().copied().filter(|deposits| !deposits.is_empty()).collect();
        let batch = self.input.batch(with_hits.iter().copied());
        let classes = self.classes.len();
        let probabilities: Vec<Vec<f32>> = match &self.backend {
            ClassifierBackend::Network { predictor, blend: None } => {
                predictor.predict(&batch).chunks(classes).map(softmax).collect()
            }
            ClassifierBackend::Network { predictor, blend: Some(blend) } => {
                predictor.predict(&batch).chunks(2 * classes).map(|logits| blend.probabilities(logits)).collect()
            }
            ClassifierBackend::Trees { variables, trees } => {
                let margins = trees.margins(&variables.matrix(&with_hits));
                // For two classes, the trees give only the second logit less the first, so the first is zero.
                if trees.outputs() == 1 {
                    margins.into_iter().map(|margin| softmax(&[0.0, margin])).collect()
                } else {
                    margins.chunks(classes).map(softmax).collect()
                }
            }
        };
        let mut answers = probabilities.into_iter().zip(summaries(&batch));
        let scores = |deposits: &&Deposits| {
            let (probabilities, summary) = if deposits.is_empty() { None } else { answers.next() }.unzip();
            let probabilities = probabilities.unwrap_or_default();
            let likeliest = argmax(&probabilities);
            let is_outside = |range: &TrainingRange| {
                summary.zip(likeliest).is_none_or(|(summary, class)| !range.holds(&summary, class))
            };
            Scores {
                class: likeliest.map_or(EMPTY, |class| &self.classes[class]),
                probabilities,
                out_of_range: self.range.as_ref().map(is_outside),
                energy_sum: self.geometry.energy_sum(deposits) as f32,
            }
        };
        events.iter().map(scores).collect()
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
        if self.input.check(deposits).is_err() {
            return Depiction { words: Some("needs the hits' times".to_owned()), reconstruction: None };
        }
        let Scores { probabilities, out_of_range, .. } = self.scores(&[deposits]).remove(0);
        let flag = if out_of_range == Some(true) { ", out of its range" } else { "" };
        let mut ranked: Vec<_> = self.classes.iter().zip(probabilities).collect();
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
        let likeliest: Vec<_> = ranked.iter().take(3).map(|(class, p)| format!("p({class}) = {p:.3}")).collect();
        Depiction {
            words: (!ranked.is_empty()).then(|| format!("gives {}{flag}", likeliest.join(", "))),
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
            let of_networks = |networks: i64| logits.reshape(&[-1, networks * classes.len() as i64]);
            let probabilities = match &self.backend {
                ClassifierBackend::Network { blend: Some(blend), .. } => blend.exported(of_networks(2)),
                _ => of_networks(1).apply("Softmax"),
            };
            let probabilities = input.has_hits.choose(probabilities, 0.0);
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

pub fn softmax(logits: &[f32]) -> Vec<f32> {
    let total = log_sum_exp(logits);
    logits.iter().map(|&logit| (f64::from(logit) - total).exp() as f32).collect()
}
