//! Writes each event's class and probabilities.

use std::{collections::BTreeMap, fmt};

use caloscope_core::{Progress, Result};
use caloscope_io::{Shape, Sheet, Target, Value};
use serde::Serialize;

use crate::{model::Model, reading::Source, results::Results};

#[derive(Debug, Serialize)]
pub struct Identified {
    pub output: String,
    pub events: u64,
    /// How many events were given each class.
    pub classes: BTreeMap<String, u64>,
}

/// A row for each event, in order. One without hits has the class `empty` and no probabilities.
///
/// ```
/// # let _folder = include!(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/example_folder.in"));
/// use caloscope::{Silent, Target, device::Device, identify::identify, model::{Job, Model}, reading::Source};
///
/// let showers = Source::of(["showers.parquet"]);
/// let model = Model::built_in(Job::Identify, &showers, &Device::default())?;
/// let identified = identify(&showers, &model, &Target::new("scores.csv"), &Silent)?;
/// assert!(identified.classes["electron"].abs_diff(600) < 20);
/// # Ok::<(), caloscope::Error>(())
/// ```
pub fn identify(source: &Source, model: &Model, target: &Target, progress: &dyn Progress) -> Result<Identified> {
    let classifier = model.classifier()?;
    let scores = classifier.classes().iter().map(|class| format!("p_{class}"));
    let mut classes = BTreeMap::new();
    let events = Results { source, showers: source.showers(Some(model.detector()))?, target, progress }.write(
        &Sheet {
            name: "scores",
            columns: ["class".to_owned()].into_iter().chain(scores).collect(),
            shape: Shape::Single,
        },
        |showers| classifier.probabilities(&showers.iter().map(|shower| &shower.deposits).collect::<Vec<_>>()),
        |probabilities, row| {
            let class = classifier.verdict(&probabilities);
            *classes.entry(class.to_owned()).or_default() += 1;
            let score = |class| probabilities.get(class).map_or(Value::Missing, |&score| Value::Float(score));
            row(&[Value::Text(class)].into_iter().chain((0..classifier.classes().len()).map(score)).collect::<Vec<_>>())
        },
    )?;
    Ok(Identified { output: target.path.display().to_string(), events, classes })
}

impl fmt::Display for Identified {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let classes: Vec<String> = self.classes.iter().map(|(class, events)| format!("{events} {class}")).collect();
        writeln!(f, "Identified {} events: {}", self.events, classes.join(", "))?;
        writeln!(f, "Wrote {}", self.output)
    }
}
