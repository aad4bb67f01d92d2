//! Reads the events of a training, and numbers their classes.

use caloscope_core::{Progress, Result, refuse};
use caloscope_dataset::{Shower, ShowerBatches};
use caloscope_task::{
    model::ModelFile,
    train::{Splits, TrainingRun},
};

use crate::{
    LabelledShower, MAX_CLASSES,
    classifier::{EMPTY, stored_classes},
    examples::normalise_weights,
    tagging::{MAX_ESTIMATED_RATE, MistagRates, Tagging},
    validation::ScoredEvent,
};

pub struct Labels {
    /// In alphabetical order.
    pub classes: Vec<String>,
    /// For each class, whether any event has it as its label.
    pub is_label: Vec<bool>,
    /// Whether they are all a simulation's truth, from `pdg`.
    pub are_true: bool,
}

impl Labels {
    /// As stated, or else taken as exact.
    pub fn tagging(&self, stated: Option<&MistagRates>) -> Result<Tagging> {
        let exact = || Ok(Tagging::exact(&self.is_label));
        stated.map_or_else(exact, |rates| Tagging::stated(rates, &self.classes, &self.is_label))
    }

    /// As stated, or else as the scores of a model show that has not learned from these labels.
    pub fn estimated_tagging<'a>(
        &self,
        stated: Option<&MistagRates>,
        events: impl Iterator<Item = &'a ScoredEvent>,
        progress: &dyn Progress,
    ) -> Result<Tagging> {
        if stated.is_some() || self.are_true {
            return self.tagging(stated);
        }
        let estimated = Tagging::estimated(events, &self.is_label);
        let rates = estimated.rates(&self.classes);
        if estimated.highest_rate() > MAX_ESTIMATED_RATE {
            progress.note(&format!(
                "The labels contradict many of the events that the model is surest of ({rates}). They are taken as \
                 right, so check that none are swapped."
            ));
            return self.tagging(None);
        }
        if !estimated.is_exact() {
            progress.note(&format!(
                "Allowing for wrong labels, at the rates among the events that the model is surest of: «mistag={rates}»."
            ));
        }
        Ok(estimated)
    }
}

/// The showers are labelled with their classes' numbers. A model to `start` from keeps its own classes, also those that the
/// events lack.
pub fn read(
    run: &TrainingRun,
    showers: ShowerBatches,
    start: Option<&ModelFile>,
) -> Result<(Labels, Splits<LabelledShower>)> {
    let mut seen_classes: Vec<String> = Vec::new();
    let mut are_true = true;
    let mut splits = run.read(showers, |shower| {
        let Some(label) = shower.event.label() else {
            refuse!("it has no class. Give a `pdg` column, «columns=class=NAME», or each file as «class=pion=FILE»");
        };
        let class = seen_classes.iter().position(|known| *known == label).unwrap_or(seen_classes.len());
        if class == MAX_CLASSES || label == EMPTY {
            refuse!(
                "its class is {label:?}. There can be at most {MAX_CLASSES}, and {EMPTY:?} is for events without hits"
            );
        }
        if class == seen_classes.len() {
            seen_classes.push(label);
        }
        let Shower { deposits, event, .. } = shower;
        are_true &= event.class.is_none();
        Ok(LabelledShower { deposits, class, weight: event.weight.unwrap_or(1.0), beam_energy: event.beam_energy })
    })?;
    if let [only] = &seen_classes[..] {
        refuse!("all events are of the class {only:?}. Add events of another class to tell them from");
    }
    let classes = match start {
        Some(start) => classes_of(start, &seen_classes)?,
        None => std::collections::BTreeSet::from_iter(seen_classes.clone()).into_iter().collect(),
    };
    for shower in splits.training.iter_mut().chain(&mut splits.validation) {
        shower.class = classes.partition_point(|class| *class < seen_classes[shower.class]);
    }
    let has_training_events =
        |name: &&String| splits.training.iter().any(|shower| classes[shower.class] == **name && shower.weight > 0.0);
    if let Some(class) = seen_classes.iter().find(|name| !has_training_events(name)) {
        refuse!("no training event with a weight is of the class {class:?}. Give more of them");
    }
    if splits.validation.iter().all(|shower| shower.weight == 0.0) {
        refuse!("all validation events have a weight of zero. Give more events, or another «split»");
    }
    normalise_weights(&mut splits.training);
    normalise_weights(&mut splits.validation);
    let is_label = classes.iter().map(|class| seen_classes.contains(class)).collect();
    Ok((Labels { classes, is_label, are_true }, splits))
}

fn classes_of(start: &ModelFile, seen_classes: &[String]) -> Result<Vec<String>> {
    let classes = stored_classes(&start.header).ok_or_else(|| start.misfit())?;
    if let Some(class) = seen_classes.iter().find(|class| !classes.contains(class)) {
        let known = classes.join(", ");
        refuse!(
            "{} has no class {class:?}, only {known}. Rename it with «class», or train without «from»",
            start.place
        );
    }
    Ok(classes)
}

/// For a benchmark, which needs any two classes: the first event's, and all others.
pub fn in_two_classes(showers: &[Shower]) -> Vec<LabelledShower> {
    let first = showers.first().and_then(|shower| shower.event.label());
    let label = |shower: &Shower| LabelledShower {
        deposits: shower.deposits.clone(),
        class: usize::from(shower.event.label() != first),
        weight: 1.0,
        beam_energy: None,
    };
    showers.iter().map(label).collect()
}
