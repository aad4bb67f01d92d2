//! Writes each event's class and probabilities, and gives the beam's composition.

use std::{collections::BTreeMap, fmt};

use caloscope_core::{Progress, Result};
use caloscope_dataset::Source;
use caloscope_io::{Destination, Shape, Sheet, Value};
use caloscope_task::{Runner, TrainedModel, results::ResultWriter};
use serde::Serialize;

use super::Selection;
use crate::{
    Classifier, Cut, Identify, Scores,
    classifier::EMPTY,
    composition::{Composition, MAX_OUT_OF_RANGE, ScoreCounts},
};

#[derive(Debug, Serialize)]
pub struct Identified {
    pub output: String,
    pub events: u64,
    /// How many events were given each class.
    pub classes: BTreeMap<String, u64>,
    /// How many events have the flag `pass`, where there is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub passed: Option<u64>,
    /// How many events with hits are unlike those that the model learned from, if it knows those.
    pub out_of_range: Option<u64>,
    /// `None` without events, and for a model that lacks validation events of some class.
    #[serde(flatten)]
    pub composition: Option<Composition>,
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
    let mut columns = vec!["class".to_owned()];
    columns.extend(classifier.columns());
    columns.extend(classifier.has_range().then(|| "out_of_range".to_owned()));
    columns.extend(cut.map(|_| "pass".to_owned()));
    let mut passed = 0;
    let mut classes = BTreeMap::new();
    let mut counts = ScoreCounts::default();
    let events = ResultWriter { source, showers: source.showers(Some(model.detector()))?, target, progress }.write(
        &Sheet { name: "scores", columns, shape: Shape::Single },
        |showers| model.checked_results(showers, |events| classifier.scores(events)),
        |scores: Result<Scores>, row| {
            let scores = scores?;
            *classes.entry(scores.class).or_default() += 1;
            counts.add(&scores);
            let score = |class| scores.probabilities.get(class).map_or(Value::Missing, |&score| Value::Float(score));
            let mut values = vec![Value::Text(scores.class)];
            values.extend((0..classifier.classes().len()).map(score));
            let passes = cut.map(|cut| cut.passes(&scores.probabilities, scores.energy_sum));
            passed += u64::from(passes == Some(true));
            values.extend([scores.out_of_range, passes].into_iter().flatten().map(|flag| Value::Integer(flag.into())));
            row(&values)
        },
    )?;
    Ok(Identified {
        output: target.to_string(),
        events,
        classes: classes.into_iter().map(|(class, events)| (class.to_owned(), events)).collect(),
        passed: cut.map(|_| passed),
        out_of_range: classifier.has_range().then(|| counts.out_of_range()),
        composition: classifier.templates().and_then(|templates| counts.fit(classifier.classes(), templates)),
    })
}

/// What to say of so many events out of range, among those with hits.
pub(super) fn out_of_range_in_words(flagged: u64, events: u64) -> String {
    let count = format!("{flagged} of {events} events are out of range: unlike those that the model learned from.");
    if flagged as f64 <= MAX_OUT_OF_RANGE * events as f64 + 1.0 {
        return count;
    }
    format!(
        "{count}\nThat is many, and their classes may be wrong. Check the energy scale and the direction of z with \
         `caloscope inspect`, or train on such events."
    )
}

impl fmt::Display for Identified {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let classes: Vec<String> = self.classes.iter().map(|(class, events)| format!("{events} {class}")).collect();
        writeln!(f, "Identified {} events: {}", self.events, classes.join(", "))?;
        self.passed.iter().try_for_each(|passed| writeln!(f, "{passed} of them pass the cut"))?;
        let with_hits = self.events - self.classes.get(EMPTY).unwrap_or(&0);
        if let Some(flagged) = self.out_of_range.filter(|&flagged| flagged > 0) {
            writeln!(f, "{}", out_of_range_in_words(flagged, with_hits))?;
        }
        match &self.composition {
            Some(composition) => write!(f, "{composition}")?,
            None if with_hits == 0 => {}
            None => {
                writeln!(f, "The model gives no composition: that needs true labels of each class to validate on.")?
            }
        }
        writeln!(f, "Wrote {}", self.output)
    }
}
