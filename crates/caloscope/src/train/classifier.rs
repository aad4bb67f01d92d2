//! Trains a classifier on labelled files.

use caloscope_core::{Geometry, Result, Scale, refuse};
use caloscope_nn::Weights;
use caloscope_pid::{Architecture, Blueprint, Booster, Boosting, Labelled, Sample, normalise_weights, variables_named};

use super::{
    BDT, Trained,
    fit::{Job, Untrained},
    splits::Splits,
};
use crate::{
    model::{Body, Description, Meaning},
    reading::Showers,
};

/// More than this, and the column holds something else than classes.
const MAX_CLASSES: usize = 256;

pub fn train(architecture: &Architecture, job: &Job) -> Result<Trained> {
    let (Architecture { name, init, training: defaults, .. }, design) = (*architecture, job.settings.design);
    job.settings.refuse_any(&[("--upsample", job.settings.upsample.is_some())])?;
    let showers = job.source.showers(None)?;
    let mut detector = showers.geometry().clone();
    // Built and dropped, so that a misfit is refused before the files are read.
    architecture.graph(&Blueprint { geometry: &detector, classes: 2, design, showers: &[] })?;
    let (classes, Splits { examples, record }) = read(job, showers)?;
    let showers: Vec<_> = examples[0].iter().map(|shower| &shower.deposits).collect();
    let graph =
        architecture.graph(&Blueprint { geometry: &detector, classes: classes.len(), design, showers: &showers })?;
    if let Geometry::Points(scale) = &mut detector {
        *scale = Scale::of(showers.iter().flat_map(|shower| shower.points()));
    }
    let grid = detector.detector().map(|detector| detector.grid());
    let samples = examples.each_ref().map(|showers| Sample { grid, showers });
    job.fit(
        Untrained { name, detector, graph, output: Meaning::Classes(classes), init, defaults, accept: &|_, _| Ok(()) },
        samples,
        record,
    )
}

pub fn grow_trees(job: &Job) -> Result<Trained> {
    let (settings, defaults) = (job.settings, Boosting::default());
    settings.refuse_design()?;
    settings.refuse_any(&[
        ("--batch", settings.batch.is_some()),
        ("--optimiser", settings.optimiser.is_some()),
        ("--schedule", settings.schedule.is_some()),
        ("--upsample", settings.upsample.is_some()),
        ("--device", !settings.device.is_default()),
    ])?;
    let boosting = Boosting {
        rounds: settings.epochs.map_or(defaults.rounds, usize::from),
        rate: settings.rate.unwrap_or(defaults.rate),
        seed: settings.seed.number,
    };
    let (variables, showers) = (variables_named(&settings.variables)?, job.source.showers(None)?);
    let detector = showers.geometry().clone();
    let grid = detector.grid_for(BDT)?.grid();
    let (classes, Splits { examples: [training, validation], record }) = read(job, showers)?;
    let booster = Booster { grid, variables, classes: classes.len(), settings: boosting };
    let (trees, history) = booster.grow(&training, &validation, job.progress)?;
    let (body, output) = (Body::Trees { trees: Box::new(trees), boosting }, Meaning::Classes(classes));
    let description =
        Description { name: BDT.to_owned(), detector, body, output, trained_on: record.provenance, history };
    job.store(description, Weights::default(), record.seen)
}

/// The classes in alphabetical order, and the showers that are labelled with their numbers.
fn read(job: &Job, showers: Showers) -> Result<(Vec<String>, Splits<Labelled>)> {
    let mut found: Vec<String> = Vec::new();
    let Splits { mut examples, record } = job.read(showers, |shower| {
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
        Ok(Labelled { deposits: shower.deposits, class, weight: shower.event.weight.unwrap_or(1.0) })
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
    examples.iter_mut().for_each(|showers| normalise_weights(showers));
    Ok((classes, Splits { examples, record }))
}
