//! Trains a cluster finder on files with true photons, or on freshly mixed events.

use caloscope_cluster::{Architecture, Coding, Finder, Sample, TrueEvent};
use caloscope_core::{Detector, Result, Split, refuse};
use caloscope_nn::{Graph, Weights};
use caloscope_sim::Mixer;

use super::{
    Trained,
    fit::{Job, Untrained},
    splits::{Record, Splits, digest},
};
use crate::model::{Meaning, Provenance};

const MIXED_EVENTS: usize = 20_000;
const MAX_MIXED_EVENTS: usize = 100_000_000;
/// There is one for every ten training events, up to this many.
const MIXED_VALIDATION_EVENTS: usize = 2_000;

type Events<'a> = &'a (dyn Fn(usize, usize) -> TrueEvent + Sync);

pub fn train(architecture: &Architecture, job: &Job) -> Result<Trained> {
    job.settings.refuse_design()?;
    let architecture =
        &job.settings.upsample.map_or(Ok(*architecture), |factor| architecture.with_upsampling(factor))?;
    if let (Some(geometry), []) = (&job.source.detector, &job.source.files[..]) {
        return train_on_mixed(architecture, job, geometry.grid_for(architecture.name)?);
    }
    let showers = job.source.showers(None)?;
    let detector = showers.geometry().grid_for(architecture.name)?.clone();
    // Built and dropped, so that a misfit is refused before the files are read.
    architecture.graph(detector.grid())?;
    let Splits { examples: [training, validation], record } =
        job.read(showers, |shower| match shower.event.photons {
            Some(photons) => Ok((shower.deposits.cells().to_vec(), photons)),
            None => refuse!("it has no true photons. Give simulated events, or their photons as --truth FILE"),
        })?;
    fit(
        architecture,
        job,
        detector,
        [&|number, _| training[number].clone(), &|number, _| validation[number].clone()],
        record,
    )
}

fn train_on_mixed(architecture: &Architecture, job: &Job, detector: &Detector) -> Result<Trained> {
    let events = job.settings.events.map_or(MIXED_EVENTS, usize::from);
    if events > MAX_MIXED_EVENTS {
        refuse!(
            "--events is {events}, and the limit for an epoch is {MAX_MIXED_EVENTS}. Train for more --epochs instead"
        );
    }
    let mixer = Mixer::open(detector, job.settings.seed, job.progress)?;
    let provenance = Provenance {
        files: Vec::new(),
        origins: vec![mixer.origin()],
        training_events: events,
        validation_events: events.div_ceil(10).min(MIXED_VALIDATION_EVENTS),
    };
    let record = Record { provenance, seen: Vec::new(), id: digest((mixer.origin(), detector, events)) };
    let training = |number: usize, epoch: usize| mixer.event(Split::Train, (epoch * events + number) as u64);
    fit(
        architecture,
        job,
        detector.clone(),
        [&training, &|number, _| mixer.event(Split::Validation, number as u64)],
        record,
    )
}

fn fit(
    architecture: &Architecture,
    job: &Job,
    detector: Detector,
    events: [Events; 2],
    record: Record,
) -> Result<Trained> {
    let (Architecture { name, init, training: defaults, coding, .. }, grid) = (*architecture, detector.grid());
    let counts = [record.provenance.training_events, record.provenance.validation_events];
    let samples = [0, 1].map(|split| Sample { grid, coding, count: counts[split], event: events[split] });
    let (graph, output) = (architecture.graph(grid)?, Meaning::Clusters(samples[1].calibrated()));
    // An autoencoder's labels are so sparse that too large a step can leave it answering zero for good.
    let accept = &|graph: &Graph, weights: &Weights| {
        let events: Vec<TrueEvent> = (0..counts[0].min(64)).map(|number| events[0](number, 0)).collect();
        let cells: Vec<_> = events.iter().map(|(cells, _)| &cells[..]).collect();
        let finder = Finder::new(grid, coding, job.settings.device.predictor(graph, weights));
        if matches!(coding, Coding::Energies(_)) && finder.find(&cells).iter().all(Vec::is_empty) {
            refuse!(
                "{name} has learned to answer zero, and finds no cluster. Train it with a lower --rate, or on more events"
            );
        }
        Ok(())
    };
    job.fit(Untrained { name, detector: detector.into(), graph, output, init, defaults, accept }, samples, record)
}
