//! How large each model is, how fast it trains and runs here, and whether a device agrees with the CPU.

mod clock;
mod peak;
mod table;

use std::{num::NonZeroUsize, path::PathBuf, time::Duration};

use caloscope_core::{Geometry, Progress, Result, Seed, refuse};
use caloscope_dataset::{Shower, Source};
use caloscope_nn::{Examples, LearnerState, MultiplyAdds, Precision, Weights};
pub use clock::{Clock, Rate};
pub use peak::Peak;
use rand::seq::SliceRandom;
use serde::Serialize;

use crate::{
    ModelChoice, Options, Recipe, Registry,
    device::{Device, Difference},
    train::{MAX_BATCH, UntrainedNetwork},
};

/// As in the identification paper.
pub const INFERENCE_BATCH: usize = 256;
/// The events on which another device is held against the CPU.
const CHECKED_EVENTS: usize = 4;
/// The most events that are taken from a file.
const MAX_EVENTS: usize = 20_000;

#[derive(Clone)]
pub struct BenchSettings {
    /// Empty for all.
    pub models: Vec<ModelChoice>,
    /// Empty for each model's own in training, and 256 in inference.
    pub batches: Vec<NonZeroUsize>,
    /// The least time for each measurement.
    pub duration: Duration,
    /// Events to time the models of their task on, instead of the bundled ones.
    pub showers: Option<PathBuf>,
    pub device: Device,
    /// Of training. `None` stands for the fastest that the device has.
    pub precision: Option<Precision>,
}

#[derive(Debug, Serialize)]
pub struct Benchmark {
    pub device: String,
    pub threads: usize,
    /// Of the networks' training.
    pub precision: Precision,
    pub peak: Option<Peak>,
    pub rows: Vec<Timing>,
}

#[derive(Debug, Serialize)]
pub struct Timing {
    pub model: String,
    pub parameters: usize,
    /// At four bytes a parameter.
    pub megabytes: f64,
    pub training: Rate,
    pub inference: Rate,
    /// From the CPU's default kernels, on any other device.
    pub difference: Option<Difference>,
}

/// Times whole steps on real showers: making the batch, forward, the loss, backward and the optimiser.
/// It is an error if the device disagrees with the CPU.
pub fn bench(registry: &Registry, settings: &BenchSettings, progress: &dyn Progress) -> Result<Benchmark> {
    if let Some(batch) = settings.batches.iter().find(|batch| batch.get() > MAX_BATCH) {
        refuse!("«batch» is {batch}, and the limit is {MAX_BATCH}");
    }
    let recipes = recipes(registry, settings)?;
    let precision = settings.device.training_precision(settings.precision)?;
    let own_events = settings.showers.clone().map(read).transpose()?;
    let peak = Peak::measure(&settings.device);
    let bench = Bench { settings, precision, peak, clock: Clock { duration: settings.duration, progress } };
    let folder = tempfile::tempdir()?;
    let mut rows = Vec::new();
    for bundled in registry.events {
        let recipes: Vec<_> = recipes.iter().filter(|recipe| recipe.task().name() == bundled.task).collect();
        let suits = |(geometry, _): &&(Geometry, _)| registry.usual_task(Some(geometry), false).name() == bundled.task;
        let (geometry, showers) = match own_events.as_ref().filter(suits) {
            _ if recipes.is_empty() => continue,
            Some(events) => events,
            None => &read(bundled.write_into(folder.path())?)?,
        };
        for recipe in recipes {
            progress.start(&format!("Timing {}", recipe.model_name()), None);
            rows.extend(recipe.bench(&bench, geometry, showers)?);
        }
    }
    Ok(Benchmark { device: settings.device.to_string(), threads: rayon::current_num_threads(), precision, peak, rows })
}

/// Those that were asked for, or else all that can be timed on the device.
fn recipes(registry: &Registry, settings: &BenchSettings) -> Result<Vec<Box<dyn Recipe>>> {
    let all: Vec<_> = registry.model_names().into_iter().map(|name| ModelChoice::Named(name.to_owned())).collect();
    let is_asked = !settings.models.is_empty();
    let mut recipes = Vec::new();
    for model in if is_asked { &settings.models } else { &all } {
        let recipe = registry.recipe(model, Options::default())?;
        let name = recipe.model_name();
        let fits_device = recipe.uses_device() || settings.device.is_default();
        let is_timed = recipe.learns() && registry.events.iter().any(|events| events.task == recipe.task().name());
        if is_timed && fits_device {
            recipes.push(recipe);
        } else if is_asked && is_timed {
            refuse!("«device» does not apply to {name}. Leave out one or the other");
        } else if is_asked {
            refuse!("{name} is no network and no trees, so it has no benchmark. A study reports its time");
        }
    }
    Ok(recipes)
}

fn read(path: PathBuf) -> Result<(Geometry, Vec<Shower>)> {
    let mut batches = Source::of([path]).showers(None)?;
    let mut showers = Vec::new();
    while let Some(batch) = batches.next().filter(|_| showers.len() < MAX_EVENTS) {
        showers.extend(batch?.into_iter().filter(|shower| !shower.deposits.is_empty()));
    }
    if showers.is_empty() {
        refuse!("«showers» has no event with hits");
    }
    // A short timing sees only the first events, and a file may be sorted by energy.
    showers.shuffle(&mut Seed::default().stream("bench", 0));
    Ok((batches.geometry().clone(), showers))
}

/// What a [`Recipe`] times itself with.
pub struct Bench<'a> {
    settings: &'a BenchSettings,
    precision: Precision,
    peak: Option<Peak>,
    pub clock: Clock<'a>,
}

impl Bench<'_> {
    /// A row for each batch size.
    pub fn network(&self, network: UntrainedNetwork, examples: &impl Examples) -> Result<Vec<Timing>> {
        let UntrainedNetwork { name, graph, init, training, .. } = network;
        let device = &self.settings.device;
        let weights = Weights::random(&graph, init, 1);
        let difference = (!device.is_default())
            .then(|| Difference::checked(device, name, &graph, examples, CHECKED_EVENTS))
            .transpose()?;
        let mut batches: Vec<[usize; 2]> = self.settings.batches.iter().map(|batch| [batch.get(); 2]).collect();
        if batches.is_empty() {
            batches.push([training.batch, INFERENCE_BATCH]);
        }
        let at_peak = |work: Option<MultiplyAdds>| Some(self.peak?.seconds_for(work?));
        let timing = |[training_batch, inference_batch]: [usize; 2]| {
            let moments = vec![Weights::zeros(&graph); training.rule(0, 1).moments()];
            let mut learner = device.learner(
                &graph,
                LearnerState { weights: weights.clone(), moments },
                training_batch,
                self.precision,
            );
            let training = self.clock.median(training_batch, examples.count(), |step, numbers| {
                examples.train_step(&mut *learner, numbers, 0, step, training.rule(step % 1000, 1000));
                Ok(())
            })?;
            let training = training.rate(at_peak(learner.multiply_adds(&examples.batch(&training.numbers, 0).0)));
            drop(learner);
            let predictor = device.predictor(&graph, &weights);
            let inference = self.clock.median(inference_batch, examples.count(), |_, numbers| {
                predictor.predict(&examples.batch(numbers, 0).0);
                Ok(())
            })?;
            let inference = inference.rate(at_peak(predictor.multiply_adds(&examples.batch(&inference.numbers, 0).0)));
            Ok(Timing { difference, ..Timing::new(name, graph.parameters(), [training, inference]) })
        };
        batches.into_iter().map(timing).collect()
    }
}

impl Timing {
    pub fn new(model: &str, parameters: usize, [training, inference]: [Rate; 2]) -> Self {
        Self {
            model: model.to_owned(),
            parameters,
            megabytes: 4e-6 * parameters as f64,
            training,
            inference,
            difference: None,
        }
    }
}
