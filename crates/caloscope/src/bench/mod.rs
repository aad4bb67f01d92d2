//! How large each model is, how fast it trains and runs here, and whether a device agrees with the CPU.

mod clock;

use std::{fmt, num::NonZeroUsize, path::PathBuf, time::Duration};

use caloscope_core::{Geometry, Progress, Result, Seed, Silent, choices, refuse};
use caloscope_nn::{Examples, Graph, Init, State, Training, Weights};
use caloscope_pid::{Blueprint, Booster, Boosting, Classifier, Design, Labelled, Scorer, VARIABLES};
use clock::Clock;
pub use clock::Rate;
use rand::seq::SliceRandom;
use serde::Serialize;

use crate::{
    bundled::{self, Bundled},
    device::{Device, Difference},
    reading::{Shower, Source},
    train::{BDT, MAX_BATCH, model_names},
};

/// As in the identification paper.
const INFERENCE_BATCH: usize = 256;
/// The events on which another device is held against the CPU.
const CHECKED_EVENTS: usize = 4;
/// The most events that are taken from a file.
const MAX_EVENTS: usize = 20_000;

#[derive(Clone, Debug)]
pub struct Settings {
    /// Empty for all.
    pub models: Vec<String>,
    /// Empty for each model's own in training, and 256 in inference.
    pub batches: Vec<NonZeroUsize>,
    /// The least time for each measurement.
    pub duration: Duration,
    /// Events to time the classifiers on, instead of the bundled ones.
    pub showers: Option<PathBuf>,
    pub device: Device,
}

#[derive(Debug, Serialize)]
pub struct Benchmark {
    pub device: String,
    pub threads: usize,
    pub rows: Vec<Timing>,
}

#[derive(Debug, Serialize)]
pub struct Timing {
    pub model: &'static str,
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
pub fn bench(settings: &Settings, progress: &dyn Progress) -> Result<Benchmark> {
    if let Some(unknown) =
        settings.models.iter().find(|asked| model_names().all(|name| !name.eq_ignore_ascii_case(asked)))
    {
        refuse!("unknown model {unknown:?}. {}", choices(unknown, model_names()));
    }
    if let Some(method) = settings.models.iter().find(|asked| caloscope_cluster::ClassicalMethod::named(asked).is_ok())
    {
        refuse!("{method} does not train, so it has no benchmark. A clustering study reports its time");
    }
    if let Some(batch) = settings.batches.iter().find(|batch| batch.get() > MAX_BATCH) {
        refuse!("--batch is {batch}, and the limit is {MAX_BATCH}");
    }
    if !settings.device.is_default() && settings.models.iter().any(|asked| asked.eq_ignore_ascii_case(BDT)) {
        refuse!("--device does not apply to bdt. Leave out one or the other");
    }
    let bench = Bench { settings, clock: Clock { duration: settings.duration, progress } };
    let rows = bench.classifiers()?.into_iter().chain(bench.finders()?).collect();
    Ok(Benchmark { device: settings.device.to_string(), threads: rayon::current_num_threads(), rows })
}

fn read(path: Option<PathBuf>, bundled: &Bundled) -> Result<(Geometry, Vec<Shower>)> {
    let folder = tempfile::tempdir()?;
    let mut batches = Source::of([path.map_or_else(|| bundled.write_into(folder.path()), Ok)?]).showers(None)?;
    let mut showers = Vec::new();
    while let Some(batch) = batches.next().filter(|_| showers.len() < MAX_EVENTS) {
        showers.extend(batch?.into_iter().filter(|shower| !shower.deposits.is_empty()));
    }
    if showers.is_empty() {
        refuse!("--showers has no event with hits");
    }
    // A short timing sees only the first events, and a file may be sorted by energy.
    showers.shuffle(&mut Seed::default().stream("bench", 0));
    Ok((batches.geometry().clone(), showers))
}

struct Network {
    name: &'static str,
    graph: Graph,
    init: Init,
    training: Training,
}

struct Bench<'a> {
    settings: &'a Settings,
    clock: Clock<'a>,
}

impl Bench<'_> {
    fn is_asked(&self, name: &str) -> bool {
        self.settings.models.is_empty() || self.settings.models.iter().any(|asked| asked.eq_ignore_ascii_case(name))
    }

    fn classifiers(&self) -> Result<Vec<Timing>> {
        let (geometry, showers) = read(self.settings.showers.clone(), &bundled::SHOWERS)?;
        let first = showers[0].event.label();
        let label = |Shower { event, deposits, .. }| Labelled {
            deposits,
            class: usize::from(event.label() != first),
            weight: 1.0,
        };
        let showers: Vec<Labelled> = showers.into_iter().map(label).collect();
        let sample =
            caloscope_pid::Sample { grid: geometry.detector().map(|detector| detector.grid()), showers: &showers };
        let mut rows = Vec::new();
        if self.is_asked(BDT) && self.settings.device.is_default() {
            rows.push(self.trees(&geometry, &showers)?);
        }
        for model in caloscope_pid::ARCHITECTURES.iter().filter(|model| self.is_asked(model.name)) {
            let graph =
                model.graph(&Blueprint { geometry: &geometry, classes: 2, design: Design::default(), showers: &[] })?;
            rows.extend(
                self.network(Network { name: model.name, graph, init: model.init, training: model.training }, &sample)?,
            );
        }
        Ok(rows)
    }

    fn finders(&self) -> Result<Vec<Timing>> {
        let (geometry, showers) = read(None, &bundled::CRYSTALS)?;
        let grid = geometry.grid_for("clustering")?.grid();
        let event = &|number: usize, _| {
            (showers[number].deposits.cells().to_vec(), showers[number].event.photons.clone().unwrap_or_default())
        };
        let mut rows = Vec::new();
        for model in caloscope_cluster::ARCHITECTURES.iter().filter(|model| self.is_asked(model.name)) {
            let sample =
                caloscope_cluster::FinderExamples { grid, decoder: model.decoder, count: showers.len(), event };
            let network =
                Network { name: model.name, graph: model.graph(grid)?, init: model.init, training: model.training };
            rows.extend(self.network(network, &sample)?);
        }
        Ok(rows)
    }

    fn network(&self, network: Network, sample: &impl Examples) -> Result<Vec<Timing>> {
        let (Network { name, graph, init, training }, device) = (network, &self.settings.device);
        let weights = Weights::random(&graph, init, 1);
        self.clock.progress.start(&format!("Timing {name}"), None);
        let difference = (!device.is_default())
            .then(|| Difference::checked(device, (name, &graph), sample, CHECKED_EVENTS))
            .transpose()?;
        let mut batches: Vec<[usize; 2]> = self.settings.batches.iter().map(|batch| [batch.get(); 2]).collect();
        batches.extend(batches.is_empty().then_some([training.batch, INFERENCE_BATCH]));
        let timing = |[training_batch, inference_batch]: [usize; 2]| {
            let moments = vec![Weights::zeros(&graph); training.rule(0, 1).moments()];
            let mut learner = device.learner(&graph, State { weights: weights.clone(), moments }, training_batch);
            let training = self.clock.rate(training_batch, sample.count(), |step, numbers| {
                sample.teach(&mut *learner, numbers, 0, step, training.rule(step % 1000, 1000));
                Ok(())
            })?;
            drop(learner);
            let predictor = device.predictor(&graph, &weights);
            let inference = self.clock.rate(inference_batch, sample.count(), |_, numbers| {
                predictor.predict(&sample.batch(numbers, 0).0);
                Ok(())
            })?;
            Ok(Timing { difference, ..Timing::new(name, graph.parameters(), [training, inference]) })
        };
        batches.into_iter().map(timing).collect()
    }

    /// An epoch is a round, and both rates include the variables.
    fn trees(&self, geometry: &Geometry, showers: &[Labelled]) -> Result<Timing> {
        let (grid, settings) = (geometry.grid_for(BDT)?.grid(), Boosting::default());
        let booster = Booster { grid, variables: VARIABLES.to_vec(), classes: 2, settings };
        let grow = || booster.grow(showers, &showers[..showers.len().div_ceil(8)], &Silent).map(|(trees, _)| trees);
        self.clock.progress.start("Timing bdt", None);
        let mut training = self.clock.rate(showers.len(), showers.len(), |_, _| grow().map(drop))?;
        training.events_per_second *= settings.rounds as f64;
        let trees = grow()?;
        let (parameters, classifier) =
            (trees.parameters(), Classifier::new(vec![String::new(); 2], Scorer::Trees(grid, Box::new(trees))));
        let inference = self.clock.rate(INFERENCE_BATCH, showers.len(), |_, numbers| {
            classifier.probabilities(&numbers.iter().map(|&number| &showers[number].deposits).collect::<Vec<_>>());
            Ok(())
        })?;
        Ok(Timing::new(BDT, parameters, [training, inference]))
    }
}

impl Timing {
    fn new(model: &'static str, parameters: usize, [training, inference]: [Rate; 2]) -> Self {
        Self { model, parameters, megabytes: 4e-6 * parameters as f64, training, inference, difference: None }
    }
}

impl fmt::Display for Benchmark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let compared = self.rows.iter().any(|row| row.difference.is_some());
        let [above, below] = if compared { ["  Difference from CPU", "   Outputs  Gradients"] } else { [""; 2] };
        let place = format!("{}, --threads {}", self.device, self.threads);
        writeln!(f, "{place:36}{:>18}{:>18}{above}", "Training", "Inference")?;
        writeln!(f, "Model           Parameters Size [MB]   Batch  Events/s   Batch  Events/s{below}")?;
        for Timing { model, parameters, megabytes, training, inference, difference } in &self.rows {
            write!(f, "{model:14}{parameters:12}{megabytes:10.2}")?;
            for Rate { batch, events_per_second } in [training, inference] {
                write!(f, "{batch:8}{events_per_second:10.*}", usize::from(*events_per_second < 100.0))?;
            }
            difference
                .iter()
                .try_for_each(|Difference { outputs, gradients }| write!(f, "{outputs:10.0e}{gradients:11.0e}"))?;
            writeln!(f)?;
        }
        Ok(())
    }
}
