//! Writes each event's class and probabilities.

use std::{collections::BTreeMap, fmt};

use caloscope_core::{Progress, Result};
use caloscope_dataset::Source;
use caloscope_io::{Destination, Shape, Sheet, Value};
use caloscope_task::{Runner, TrainedModel, results::ResultWriter};
use serde::Serialize;

use crate::{Classifier, Identify, Scores};

#[derive(Debug, Serialize)]
pub struct Identified {
    pub output: String,
    pub events: u64,
    /// How many events were given each class.
    pub classes: BTreeMap<String, u64>,
}

/// A row for each event, in order. One without hits has the class `empty` and no probabilities.
pub fn identify<'a>(
    source: &Source,
    model: &TrainedModel,
    target: impl Into<Destination<'a>>,
    progress: &dyn Progress,
) -> Result<Identified> {
    let target = target.into();
    let classifier: &Classifier = model.runner_of(&Identify)?;
    let mut classes = BTreeMap::new();
    let events = ResultWriter { source, showers: source.showers(Some(model.detector()))?, target, progress }.write(
        &Sheet {
            name: "scores",
            columns: ["class".to_owned()].into_iter().chain(classifier.columns()).collect(),
            shape: Shape::Single,
        },
        |showers| model.checked_results(showers, |events| classifier.scores(events)),
        |scores: Result<Scores>, row| {
            let Scores { class, probabilities } = scores?;
            *classes.entry(class.to_owned()).or_default() += 1;
            let score = |class| probabilities.get(class).map_or(Value::Missing, |&score| Value::Float(score));
            row(&[Value::Text(class)].into_iter().chain((0..classifier.classes().len()).map(score)).collect::<Vec<_>>())
        },
    )?;
    Ok(Identified { output: target.to_string(), events, classes })
}

impl fmt::Display for Identified {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let classes: Vec<String> = self.classes.iter().map(|(class, events)| format!("{events} {class}")).collect();
        writeln!(f, "Identified {} events: {}", self.events, classes.join(", "))?;
        writeln!(f, "Wrote {}", self.output)
    }
}
