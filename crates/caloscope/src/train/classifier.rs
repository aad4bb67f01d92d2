//! Trains a classifier on labelled files.

use caloscope_core::{Result, refuse};
use caloscope_pid::{Architecture, Blueprint, Labelled, Sample};

use super::{
    Trained,
    fit::{Job, Untrained},
    splits::Splits,
};
use crate::model::{Meaning, from_network};

/// More than this, and the column holds something else than classes.
const MAX_CLASSES: usize = 256;

pub fn train(architecture: &Architecture, job: &Job) -> Result<Trained> {
    let mut found: Vec<String> = Vec::new();
    let Splits { detector, mut examples, record } = job.read(|shower| {
        let Some(label) = shower.event.label() else {
            refuse!("it has no class. Give a `pdg` column, --columns class=NAME, or each file as --class pion=FILE");
        };
        let class = found.iter().position(|known| *known == label).unwrap_or(found.len());
        if class == MAX_CLASSES || label == "empty" {
            refuse!(
                "its class is {label:?}. There can be at most {MAX_CLASSES}, and \"empty\" is for events without hits"
            );
        }
        found.extend((class == found.len()).then_some(label));
        Ok(Labelled { cells: shower.cells.into(), class, weight: shower.event.weight.unwrap_or(1.0) })
    })?;
    let mut classes = found.clone();
    classes.sort();
    if let [only] = &classes[..] {
        refuse!("all events are of the class {only:?}. Add events of another class to tell them from");
    }
    for shower in examples.iter_mut().flatten() {
        shower.class = classes.partition_point(|class| *class < found[shower.class]);
    }
    let counts =
        |showers: &[Labelled], class| showers.iter().any(|shower| shower.class == class && shower.weight > 0.0);
    if let Some(class) = (0..classes.len()).find(|&class| !counts(&examples[0], class)) {
        refuse!("no training event with a weight is of the class {:?}. Give more of them", classes[class]);
    }
    if examples[1].iter().all(|shower| shower.weight == 0.0) {
        refuse!("all validation events have a weight of zero. Give more events, or another --split");
    }
    let graph = architecture.graph(&Blueprint { detector: &detector, classes: classes.len() }).map_err(from_network)?;
    let samples = examples.map(|showers| Sample::new(detector.grid(), showers));
    let Architecture { name, init, training: defaults, .. } = *architecture;
    job.fit(Untrained { name, detector, graph, output: Meaning::Classes(classes), init, defaults }, samples, record)
}
