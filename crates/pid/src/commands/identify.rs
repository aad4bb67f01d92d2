//! Writes each event's class and probabilities.

use std::{collections::BTreeMap, fmt};

use caloscope_core::{Progress, Result};
use caloscope_dataset::Source;
use caloscope_io::{Destination, Shape, Sheet, Value};
use caloscope_task::{Runner, TrainedModel, results::ResultWriter};
use serde::Serialize;

use super::Selection;
use crate::{Classifier, Cut, Identify, Scores};

#[derive(Debug, Serialize)]
pub struct Identified {
    pub output: String,
    pub events: u64,
    /// How many events were given each class.
    pub classes: BTreeMap<String, u64>,
    /// How many events have the flag `pass`, where there is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub passed: Option<u64>,
}

/// A row for each event, in order. One without hits has the class `empty` and no probabilities.
pub fn identify<'a>(
    source: &Source,
    model: &TrainedModel,
    target: impl Into<Destination<'a>>,
    progress: &dyn Progress,
) -> Result<Identified> {
    write_scores(source, model, None, target.into(), progress)
}

/// As [`identify`], with a last column `pass` that is 1 for the events which [`keep`](super::keep) would write.
pub fn flag<'a>(
    source: &Source,
    selection: &Selection,
    target: impl Into<Destination<'a>>,
    progress: &dyn Progress,
) -> Result<Identified> {
    let cut = selection.cut(selection.model.runner_of(&Identify)?)?;
    write_scores(source, selection.model, Some(cut), target.into(), progress)
}

fn write_scores(
    source: &Source,
    model: &TrainedModel,
    cut: Option<&Cut>,
    target: Destination,
    progress: &dyn Progress,
) -> Result<Identified> {
    let classifier: &Classifier = model.runner_of(&Identify)?;
    let mut classes = BTreeMap::new();
    let mut passed = 0;
    let events = ResultWriter { source, showers: source.showers(Some(model.detector()))?, target, progress }.write(
        &Sheet {
            name: "scores",
            columns: ["class".to_owned()]
                .into_iter()
                .chain(classifier.columns())
                .chain(cut.map(|_| "pass".to_owned()))
                .collect(),
            shape: Shape::Single,
        },
        |showers| model.checked_results(showers, |events| classifier.scores(events)),
        |scores: Result<Scores>, row| {
            let Scores { class, probabilities } = scores?;
            *classes.entry(class.to_owned()).or_default() += 1;
            let score = |class| probabilities.get(class).map_or(Value::Missing, |&score| Value::Float(score));
            let passes = cut.map(|cut| cut.passes(&probabilities));
            passed += u64::from(passes == Some(true));
            let scores = (0..classifier.classes().len()).map(score);
            let flag = passes.map(|passes| Value::Integer(passes.into()));
            row(&[Value::Text(class)].into_iter().chain(scores).chain(flag).collect::<Vec<_>>())
        },
    )?;
    Ok(Identified { output: target.to_string(), events, classes, passed: cut.map(|_| passed) })
}

impl fmt::Display for Identified {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let classes: Vec<String> = self.classes.iter().map(|(class, events)| format!("{events} {class}")).collect();
        writeln!(f, "Identified {} events: {}", self.events, classes.join(", "))?;
        self.passed.iter().try_for_each(|passed| writeln!(f, "{passed} of them pass the cut"))?;
        writeln!(f, "Wrote {}", self.output)
    }
}
