//! How large each model is, and how fast it trains and runs here.

use std::{
    fmt,
    num::NonZeroUsize,
    time::{Duration, Instant},
};

use caloscope_core::{Progress, Result, choices, refuse};
use caloscope_nn::{Device, Examples, Graph, Init, State, Training, Weights};
use caloscope_pid::{Blueprint, Labelled};
use serde::Serialize;

use crate::{
    bundled::{self, Bundled},
    model::from_network,
    reading::{Shower, Source},
    train::{MAX_BATCH, model_names},
};

/// As in the identification paper.
const INFERENCE_BATCH: usize = 256;
const LEAST_REPEATS: usize = 3;

#[derive(Clone, Debug)]
pub struct Settings {
    /// Empty for all.
    pub models: Vec<String>,
    /// Empty for each model's own in training, and 256 in inference.
    pub batches: Vec<NonZeroUsize>,
    /// The least time for each measurement.
    pub duration: Duration,
}

#[derive(Debug, Serialize)]
pub struct Benchmark {
    pub threads: usize,
    pub rows: Vec<Timing>,
}

#[derive(Debug, Serialize)]
pub struct Timing {
    pub model: &'static str,
    pub parameters: usize,
    pub megabytes: f64,
    pub training: Rate,
    pub inference: Rate,
}

#[derive(Debug, Serialize)]
pub struct Rate {
    pub batch: usize,
    /// From the median time of a batch.
    pub events_per_second: f64,
}

/// Times whole steps on the bundled showers: making the batch, forward, the loss, backward and the optimiser.
pub fn bench(settings: &Settings, device: &dyn Device, progress: &dyn Progress) -> Result<Benchmark> {
    if let Some(unknown) = settings.models.iter().find(|asked| model_names().all(|name| name != *asked)) {
        refuse!("unknown model {unknown:?}. {}", choices(unknown, model_names()));
    }
    if let Some(batch) = settings.batches.iter().find(|batch| batch.get() > MAX_BATCH) {
        refuse!("--batch is {batch}, and the limit is {MAX_BATCH}");
    }
    let is_asked = |name: &str| settings.models.is_empty() || settings.models.iter().any(|asked| asked == name);
    let (clock, mut rows) = (Clock { settings, device, progress }, Vec::new());

    let (detector, showers) = read(&bundled::SHOWERS)?;
    let label = |shower: Shower| Labelled {
        cells: shower.cells.into(),
        class: usize::from(shower.event.pdg != Some(11)),
        weight: 1.0,
    };
    let sample = caloscope_pid::Sample::new(detector.grid(), showers.into_iter().map(label).collect());
    for model in caloscope_pid::ARCHITECTURES.iter().filter(|model| is_asked(model.name)) {
        let graph = model.graph(&Blueprint { detector: &detector, classes: 2 }).map_err(from_network)?;
        rows.extend(
            clock.time(Subject { name: model.name, graph, init: model.init, training: model.training }, &sample)?,
        );
    }

    let (detector, showers) = read(&bundled::CRYSTALS)?;
    let event =
        &|number: usize, _| (showers[number].cells.clone(), showers[number].event.photons.clone().unwrap_or_default());
    for model in caloscope_cluster::ARCHITECTURES.iter().filter(|model| is_asked(model.name)) {
        let graph = model.graph(detector.grid()).map_err(from_network)?;
        let sample =
            caloscope_cluster::Sample { grid: detector.grid(), coding: model.coding, count: showers.len(), event };
        rows.extend(
            clock.time(Subject { name: model.name, graph, init: model.init, training: model.training }, &sample)?,
        );
    }
    Ok(Benchmark { threads: rayon::current_num_threads(), rows })
}

fn read(bundled: &Bundled) -> Result<(caloscope_core::Detector, Vec<Shower>)> {
    let folder = tempfile::tempdir()?;
    let showers = Source::of([bundled.write_into(folder.path())?]).showers(None)?;
    let detector = showers.detector().clone();
    Ok((detector, showers.collect::<Result<Vec<_>>>()?.concat()))
}

struct Subject {
    name: &'static str,
    graph: Graph,
    init: Init,
    training: Training,
}

struct Clock<'a> {
    settings: &'a Settings,
    device: &'a dyn Device,
    progress: &'a dyn Progress,
}

impl Clock<'_> {
    fn time(&self, Subject { name, graph, init, training }: Subject, sample: &impl Examples) -> Result<Vec<Timing>> {
        let mut batches: Vec<[usize; 2]> = self.settings.batches.iter().map(|batch| [batch.get(); 2]).collect();
        batches.extend(batches.is_empty().then_some([training.batch, INFERENCE_BATCH]));
        let weights = Weights::random(&graph, init, 1);
        let timing = |[training_batch, inference_batch]: [usize; 2]| {
            self.progress.start(&format!("Timing {name}"), None);
            let moments = vec![Weights::zeros(&graph); training.rule(0, 1).moments()];
            let mut learner = self.device.learner(&graph, State { weights: weights.clone(), moments }, training_batch);
            let training = self.rate(training_batch, sample.count(), |step, numbers| {
                let (batch, truth) = sample.batch(numbers, 0);
                learner.step(&batch, step, training.rule(step, 1000), &mut |outputs, gradient| {
                    sample.loss(outputs, &truth, gradient);
                    gradient.iter_mut().for_each(|value| *value /= numbers.len() as f32);
                });
            })?;
            drop(learner);
            let predictor = self.device.predictor(&graph, &weights);
            let inference = self.rate(inference_batch, sample.count(), |_, numbers| {
                drop(predictor.predict(&sample.batch(numbers, 0).0))
            })?;
            let (parameters, bytes) = (graph.parameters(), 4 * weights.0.iter().map(Vec::len).sum::<usize>());
            Ok(Timing { model: name, parameters, megabytes: bytes as f64 / 1e6, training, inference })
        };
        batches.into_iter().map(timing).collect()
    }

    fn rate(&self, batch: usize, events: usize, mut run: impl FnMut(u64, &[usize])) -> Result<Rate> {
        let mut times: Vec<Duration> = Vec::new();
        // The first step claims the memory, so it does not count.
        while times.len() <= LEAST_REPEATS || times[1..].iter().sum::<Duration>() < self.settings.duration {
            let first = times.len() * batch;
            self.progress.reach(first as u64)?;
            let numbers: Vec<usize> = (first..first + batch).map(|number| number % events).collect();
            let start = Instant::now();
            run(times.len() as u64, &numbers);
            times.push(start.elapsed());
        }
        times[1..].sort_unstable();
        Ok(Rate { batch, events_per_second: batch as f64 / times[times.len().div_ceil(2)].as_secs_f64() })
    }
}

impl fmt::Display for Benchmark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{:38}{:>18}{:>20}", format!("On {} threads", self.threads), "Training", "Inference")?;
        writeln!(
            f,
            "{:14}{:>12}{:>12}{:>8}{:>10}{:>10}{:>10}",
            "Model", "Parameters", "Size [MB]", "Batch", "Events/s", "Batch", "Events/s"
        )?;
        for Timing { model, parameters, megabytes, training, inference } in &self.rows {
            write!(
                f,
                "{model:14}{parameters:12}{megabytes:12.2}{:8}{:10.0}",
                training.batch, training.events_per_second
            )?;
            writeln!(f, "{:10}{:10.0}", inference.batch, inference.events_per_second)?;
        }
        Ok(())
    }
}
