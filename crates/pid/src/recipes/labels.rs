//! Reads the events of a training, and numbers their classes.

use caloscope_core::{Result, refuse};
use caloscope_dataset::{Shower, ShowerBatches};
use caloscope_task::{
    model::ModelFile,
    train::{Splits, TrainingRun},
};

use crate::{
    LabelledShower, MAX_CLASSES,
    classifier::{EMPTY, stored_classes},
    examples::normalise_weights,
};

/// The classes in alphabetical order, and the showers that are labelled with their numbers. A model to `start` from keeps
/// its own classes, also those that the events lack.
pub fn read(
    run: &TrainingRun,
    showers: ShowerBatches,
    start: Option<&ModelFile>,
) -> Result<(Vec<String>, Splits<LabelledShower>)> {
    let mut seen_classes: Vec<String> = Vec::new();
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
        Ok(LabelledShower { deposits: shower.deposits, class, weight: shower.event.weight.unwrap_or(1.0) })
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
    Ok((classes, splits))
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
    };
    showers.iter().map(label).collect()
}
