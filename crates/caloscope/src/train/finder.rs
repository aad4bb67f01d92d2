//! Trains or tunes a cluster finder on files with true photons, or on freshly mixed events.

use std::sync::Arc;

use caloscope_cluster::{Architecture, ClassicalMethod, Finder, FinderExamples, OutputDecoder, TrueEvent};
use caloscope_core::{Detector, Grid, Result, Split, refuse};
use caloscope_nn::{Graph, Weights};
use caloscope_sim::Mixer;

use super::{
    Trained,
    fit::{Job, Untrained},
    splits::{Record, Splits, digest},
};
use crate::model::{Description, Meaning, Provenance, Stored};

const MIXED_EVENTS: usize = 20_000;
const MAX_MIXED_EVENTS: usize = 100_000_000;
/// There is one for every ten training events, up to this many.
const MIXED_VALIDATION_EVENTS: usize = 2_000;
/// Tuning takes no more, since it runs a hundred times over them.
const TUNING_EVENTS: usize = 2_000;

/// The training and the validation events, by their number and the epoch.
struct Events {
    detector: Detector,
    splits: [Box<dyn Fn(usize, usize) -> TrueEvent + Sync>; 2],
    record: Record,
}

/// `check` refuses a grid before any event is read or mixed.
fn events(job: &Job, check: impl Fn(Grid) -> Result<()>) -> Result<Events> {
    let name = &job.settings.model;
    if let (Some(geometry), []) = (&job.source.detector, &job.source.files[..]) {
        let detector = geometry.grid_for(name)?;
        check(detector.grid())?;
        return mixed_events(job, detector);
    }
    if job.settings.vary {
        refuse!("--vary makes a finder's mixed events differ, so it cannot go with files. Leave out one or the other");
    }
    let showers = job.source.showers(None)?;
    let detector = showers.geometry().grid_for(name)?.clone();
    check(detector.grid())?;
    let Splits { examples, record } = job.read(showers, |shower| match shower.event.photons {
        Some(photons) => Ok((shower.deposits.cells().to_vec(), photons)),
        None => refuse!("it has no true photons. Give simulated events, or their photons as --truth FILE"),
    })?;
    let splits = examples.map(|events| Box::new(move |number: usize, _| events[number].clone()) as _);
    Ok(Events { detector, splits, record })
}

fn mixed_events(job: &Job, detector: &Detector) -> Result<Events> {
    let events = job.settings.events.map_or(MIXED_EVENTS, usize::from);
    if events > MAX_MIXED_EVENTS {
        refuse!(
            "--events is {events}, and the limit for an epoch is {MAX_MIXED_EVENTS}. Train for more --epochs instead"
        );
    }
    let mixer = Mixer::open(detector, job.settings.seed, job.progress)?;
    let mixer = Arc::new(if job.settings.vary { mixer.varied(job.progress)? } else { mixer });
    let provenance = Provenance {
        files: Vec::new(),
        origins: vec![mixer.origin()],
        has_unnamed_library: false,
        training_events: events,
        validation_events: events.div_ceil(10).min(MIXED_VALIDATION_EVENTS),
    };
    let record = Record { provenance, seen: Vec::new(), id: digest((mixer.origin(), detector, events)) };
    let splits = [Split::Train, Split::Validation].map(|split| {
        let mixer = Arc::clone(&mixer);
        Box::new(move |number: usize, epoch: usize| mixer.event(split, (epoch * events + number) as u64)) as _
    });
    Ok(Events { detector: detector.clone(), splits, record })
}

/// Chooses a classical method's settings on the validation events.
pub fn tune(method: &'static ClassicalMethod, job: &Job) -> Result<Trained> {
    let Events { detector, splits: [_, validation], mut record } = events(job, |grid| method.check_grid(grid))?;
    let count = &mut record.provenance.validation_events;
    *count = TUNING_EVENTS.min(*count);
    let events: Vec<TrueEvent> = (0..*count).map(|number| validation(number, 0)).collect();
    job.progress.start(&format!("Tuning {}", method.name), None);
    let tuned = method.tune(&detector, &events, job.progress)?;
    let description = Description::classical(tuned, detector.into(), record.provenance);
    job.store(Stored { description, weights: Weights::default(), seen: record.seen })
}

pub fn train(architecture: &Architecture, job: &Job) -> Result<Trained> {
    job.settings.refuse_design()?;
    let mut architecture =
        job.settings.upsample.map_or(Ok(*architecture), |factor| architecture.with_upsampling(factor))?;
    if let Some(&Meaning::Clusters { coding, .. }) = job.start.as_ref().map(|start| &start.output) {
        architecture.decoder = coding;
    }
    let Events { detector, splits: events, record } = events(job, |grid| architecture.graph(grid).map(drop))?;
    let (Architecture { name, init, training: defaults, decoder: coding, .. }, grid) = (architecture, detector.grid());
    let counts = [record.provenance.training_events, record.provenance.validation_events];
    let samples =
        [0, 1].map(|split| FinderExamples { grid, decoder: coding, count: counts[split], event: &*events[split] });
    let (graph, output) = (architecture.graph(grid)?, Meaning::Clusters { coding, range: samples[0].range() });
    // An autoencoder's labels are so sparse that too large a step can leave it answering zero for good.
    let accept = &|graph: &Graph, weights: &Weights| {
        let events: Vec<TrueEvent> = (0..counts[0].min(64)).map(|number| events[0](number, 0)).collect();
        let cells: Vec<_> = events.iter().map(|(cells, _)| &cells[..]).collect();
        let finder = Finder::new(grid, coding, job.settings.device.predictor(graph, weights));
        if finder.find(&cells).iter().all(Vec::is_empty) {
            if matches!(coding, OutputDecoder::Energies(_)) {
                refuse!(
                    "{name} has learned to answer zero, and finds no cluster. Train it with a lower --rate, or on more events"
                );
            }
            job.progress.note(&format!("{name} finds no cluster yet. Train it on more events, or for more --epochs."));
        }
        Ok(())
    };
    job.fit(Untrained { name, detector: detector.into(), graph, output, init, defaults, accept }, samples, record)
}
