//! Trains a classifier on labelled files.

use caloscope_core::{Geometry, Result, Scale, refuse};
use caloscope_nn::Weights;
use caloscope_pid::{
    Architecture, Blueprint, Booster, Classifier, Cut, Labelled, MAX_CLASSES, Sample, Scorer, Varied,
    normalise_weights, variables_named,
};

use super::{
    BDT, Trained,
    fit::{Job, Untrained},
    splits::Splits,
};
use crate::{
    model::{Body, Description, Meaning, Stored},
    reading::Showers,
};

pub fn train(architecture: &Architecture, job: &Job) -> Result<Trained> {
    let (Architecture { name, init, training: defaults, .. }, settings) = (*architecture, job.settings);
    let showers = job.source.showers(job.start.as_ref().map(|start| &start.detector))?;
    let geometry = showers.geometry().clone();
    // So that a misfit is refused before the files are read.
    let design = settings.completed(&geometry)?.design;
    let (classes, Splits { examples, record }) = read(job, showers)?;
    let showers: Vec<_> = examples[0].iter().map(|shower| &shower.deposits).collect();
    let graph =
        architecture.graph(&Blueprint { geometry: &geometry, classes: classes.len(), design, showers: &showers })?;
    let detector = match &geometry {
        Geometry::Points(_) => Geometry::Points(Scale::of(showers.iter().flat_map(|shower| shower.points()))),
        grid => grid.clone(),
    };
    let (grid, output) = (geometry.detector().map(|detector| detector.grid()), Meaning::Classes(classes.clone()));
    let samples = examples.each_ref().map(|showers| Sample { grid, showers });
    let network = Untrained { name, detector, graph, output, init, defaults, accept: &|_, _| Ok(()) };
    let mut stored = match geometry.detector().filter(|_| settings.vary) {
        Some(detector) => {
            job.learn(network, samples.map(|sample| Varied { sample, detector, seed: settings.seed }), record)
        }
        None => job.learn(network, samples, record),
    }?;
    if let Body::Network { graph, .. } = &stored.description.body {
        let scorer = Scorer::Network(grid, settings.device.predictor(graph, &stored.weights));
        stored.description.working_points = Cut::all(&Classifier::new(classes, scorer), &examples[1]);
    }
    job.store(stored)
}

pub fn grow_trees(job: &Job) -> Result<Trained> {
    let (variables, showers) = (variables_named(&job.settings.variables)?, job.source.showers(None)?);
    let (detector, boosting) = (showers.geometry().clone(), job.settings.boosting());
    let grid = detector.grid_for(BDT)?.grid();
    let (classes, Splits { examples: [training, validation], record }) = read(job, showers)?;
    let booster = Booster { grid, variables, classes: classes.len(), settings: boosting };
    let (trees, history) = booster.grow(&training, &validation, job.progress)?;
    let trees = Box::new(trees);
    let working_points = Cut::all(&Classifier::new(classes.clone(), Scorer::Trees(grid, trees.clone())), &validation);
    let (name, body, output) = (BDT.to_owned(), Body::Trees { trees, boosting }, Meaning::Classes(classes));
    let description =
        Description { name, detector, body, output, trained_on: record.provenance, history, working_points };
    job.store(Stored { description, weights: Weights::default(), seen: record.seen })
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
    let classes = job.start.as_ref().map_or(Ok(classes), |start| start.classes(&found))?;
    for shower in examples.iter_mut().flatten() {
        shower.class = classes.partition_point(|class| *class < found[shower.class]);
    }
    let counts =
        |showers: &[Labelled], class| showers.iter().any(|shower| shower.class == class && shower.weight > 0.0);
    if let Some(class) =
        (0..classes.len()).find(|&class| found.contains(&classes[class]) && !counts(&examples[0], class))
    {
        refuse!("no training event with a weight is of the class {:?}. Give more of them", classes[class]);
    }
    if examples[1].iter().all(|shower| shower.weight == 0.0) {
        refuse!("all validation events have a weight of zero. Give more events, or another --split");
    }
    examples.iter_mut().for_each(|showers| normalise_weights(showers));
    Ok((classes, Splits { examples, record }))
}
