//! Writes the events that pass one of a classifier's working points.

use std::{collections::BTreeMap, fmt};

use caloscope_core::{Context, Progress, Result, choices, refuse};
use caloscope_dataset::{EventCopier, Shower, Source};
use caloscope_io::Destination;
use caloscope_task::TrainedModel;
use serde::Serialize;

use super::identify::out_of_range_in_words;
use crate::{Classifier, Cut, Identify, Scores};

pub struct Selection<'a> {
    pub model: &'a TrainedModel,
    pub class: String,
    /// The share of that class to keep, in percent.
    pub efficiency: f64,
}

#[derive(Debug, Serialize)]
pub struct Kept {
    pub output: String,
    pub events: u64,
    pub kept: u64,
    /// How many of those are unlike the events that the model learned from.
    pub out_of_range: u64,
    pub class: String,
    /// In percent.
    pub efficiency: f64,
    /// The least score that passes.
    pub least_probability: f64,
    /// What an event needs to pass, in words.
    pub rule: String,
    /// The share of each class that passes in all, among the model's validation events.
    pub passing: BTreeMap<String, f32>,
    /// How many events of each true class were kept, and how many were read, where they are labelled.
    pub by_class: BTreeMap<String, [u64; 2]>,
    /// How many events of the class the cut was set on.
    pub validation_events: usize,
}

/// The events stay as they are, in their order, with the user's own branches.
pub fn keep<'a>(
    source: &Source,
    selection: &Selection,
    target: impl Into<Destination<'a>>,
    progress: &dyn Progress,
) -> Result<Kept> {
    let target = target.into();
    let classifier: &Classifier = selection.model.runner_of(&Identify)?;
    let cut = selection.cut(classifier)?;
    let output = target.open(&source.paths())?;
    let batches = source.events_to_copy(Some(selection.model.detector()))?;
    // What is left is no longer what a simulation was asked for, so it has no origin.
    let mut copier = EventCopier::create(source, &batches, output, None)?;
    let mut events = 0;
    let mut kept = 0;
    let mut out_of_range = 0;
    let mut by_class = BTreeMap::<String, [u64; 2]>::new();
    progress.start(&format!("Writing {target}"), batches.total());
    for showers in batches {
        let showers = showers?;
        for (shower, scores) in showers.iter().zip(selection.scores(source, &showers)?) {
            let passes = cut.passes(&scores.probabilities, scores.energy_sum);
            if let Some(class) = shower.event.label() {
                let [kept, read] = by_class.entry(class).or_default();
                *kept += u64::from(passes);
                *read += 1;
            }
            if passes {
                copier.write(shower)?;
                kept += 1;
                out_of_range += u64::from(scores.out_of_range == Some(true));
            }
        }
        events += showers.len() as u64;
        progress.reach(events)?;
    }
    copier.finish(progress)?;
    Ok(Kept {
        output: target.to_string(),
        events,
        kept,
        out_of_range,
        class: selection.class.clone(),
        efficiency: cut.efficiency,
        least_probability: cut.threshold,
        rule: cut.in_words(classifier.classes()),
        passing: classifier
            .classes()
            .iter()
            .cloned()
            .zip(&cut.passing)
            .filter_map(|(class, &share)| Some((class, share?)))
            .collect(),
        by_class,
        validation_events: cut.events,
    })
}

impl Selection<'_> {
    /// Whether each of a source's showers passes.
    pub(crate) fn passing(&self, source: &Source, showers: &[Shower]) -> Result<Vec<bool>> {
        let cut = self.cut(self.model.runner_of(&Identify)?)?;
        Ok(self
            .scores(source, showers)?
            .iter()
            .map(|scores| cut.passes(&scores.probabilities, scores.energy_sum))
            .collect())
    }

    fn scores(&self, source: &Source, showers: &[Shower]) -> Result<Vec<Scores<'_>>> {
        let classifier: &Classifier = self.model.runner_of(&Identify)?;
        for shower in showers {
            let path = source.files[shower.file].path.display();
            self.model.check_times(&shower.deposits).at(format_args!("{path}: event {}", shower.event.number))?;
        }
        Ok(classifier.scores(&showers.iter().map(|shower| &shower.deposits).collect::<Vec<_>>()))
    }

    pub(crate) fn cut<'a>(&self, classifier: &'a Classifier) -> Result<&'a Cut> {
        let Self { class, efficiency, .. } = self;
        let Some(number) = classifier.classes().iter().position(|known| known == class) else {
            refuse!("the model has no class {class:?} to «keep». {}", choices(class, classifier.classes()));
        };
        let cuts = classifier.cuts().iter().filter(|cut| cut.class == number);
        if let Some(cut) = cuts.clone().find(|cut| cut.efficiency == *efficiency) {
            return Ok(cut);
        }
        let known = cuts.map(|cut| format!("{}%", cut.efficiency)).collect::<Vec<_>>().join(", ");
        if classifier.cuts().is_empty() {
            refuse!("the model stores no working points. Give a «model» from `caloscope train`, which sets them");
        }
        refuse!(
            "the model has no working point for {class} at {efficiency}%, only at [{known}]. \
             A higher one needs a training with more validation events"
        )
    }
}

impl fmt::Display for Kept {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { output, events, kept, class, efficiency, rule, passing, by_class, validation_events, .. } = self;
        writeln!(f, "Kept {kept} of {events} events: those with {rule}.")?;
        writeln!(
            f,
            "The cut was set to keep {efficiency}% of {validation_events} validation events of the class {class}."
        )?;
        if !passing.is_empty() {
            let shares: Vec<_> =
                passing.iter().map(|(class, share)| format!("{:.2}% of {class}", 100.0 * share)).collect();
            writeln!(f, "Of all validation events, it passes {}.", shares.join(", "))?;
        }
        if !by_class.is_empty() {
            let counts: Vec<_> =
                by_class.iter().map(|(class, [kept, read])| format!("{kept} of {read} {class}")).collect();
            writeln!(f, "By their labels, it kept {}.", counts.join(", "))?;
        }
        if self.out_of_range > 0 {
            writeln!(f, "Among those kept, {}", out_of_range_in_words(self.out_of_range, *kept))?;
        }
        writeln!(f, "Wrote {output}")
    }
}
